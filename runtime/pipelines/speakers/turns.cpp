#include "pipelines/speakers/turns.h"

#include <algorithm>
#include <utility>

#include "pipelines/speakers/viterbi.h"
#include "text/text_pieces.h"

namespace pinna {
namespace {

// A speaker who is silent for longer than this has ended a turn.
constexpr int64_t longest_pause_ms = 3000;
// The times of words and of turns are both a little off, and speakers mostly change between sentences. So a change
// elsewhere has to be worth this many milliseconds of speech.
constexpr float clause_change_ms = 150;
constexpr float inner_change_ms = 400;
constexpr float inside_word_change_ms = 1e9F;

// Returns the turns that overlap the two times, with the one before and the one after them.
std::span<const Turn> turns_near(std::span<const Turn> turns, int64_t from_ms, int64_t to_ms) {
  auto first = std::ranges::upper_bound(turns, from_ms, {}, &Turn::to_ms);
  auto last = std::ranges::lower_bound(first, turns.end(), to_ms, {}, &Turn::from_ms);
  if (first != turns.begin()) --first;
  if (last != turns.end()) ++last;
  return {first, last};
}

std::vector<std::string> speakers_of(std::span<const Turn> turns) {
  std::vector<std::string> speakers;
  for (const Turn& turn : turns) {
    if (std::ranges::count(speakers, turn.speaker) == 0) speakers.push_back(turn.speaker);
  }
  return speakers;
}

// Returns how long a speaker talks between the two times. Ties, as in a pause, are broken by the nearest turn.
float presence(std::span<const Turn> turns, const std::string& speaker, int64_t from_ms, int64_t to_ms) {
  int64_t spoken_ms = 0;
  int64_t distance_ms = INT64_MAX;
  for (const Turn& turn : turns) {
    if (turn.speaker != speaker) continue;
    const int64_t overlap_ms = std::min(turn.to_ms, to_ms) - std::max(turn.from_ms, from_ms);
    spoken_ms += std::max<int64_t>(overlap_ms, 0);
    distance_ms = std::min(distance_ms, std::max<int64_t>(-overlap_ms, 0));
  }
  const auto distance = static_cast<float>(distance_ms);
  return static_cast<float>(spoken_ms) - clause_change_ms * distance / (distance + longest_pause_ms);
}

// Returns the cost of a change of speaker just before each word. There is none inside a word such as "self-made".
std::vector<float> change_costs(std::span<const Word> words) {
  std::vector<float> costs(words.size(), inside_word_change_ms);
  const std::vector<TextPiece> pieces = cut_into_pieces(words);
  for (size_t index = 1; index < pieces.size(); ++index) {
    const TextPiece& before = pieces[index - 1];
    const size_t word = pieces[index].parts.front().word;
    if (word == before.parts.back().word) continue;
    if (before.boundary <= Boundary::sentence) {
      costs[word] = 1;
    } else {
      costs[word] = before.boundary == Boundary::clause ? clause_change_ms : inner_change_ms;
    }
  }
  return costs;
}

}  // namespace

void append_turn(std::vector<Turn>& turns, Turn turn) {
  if (!turns.empty() && turns.back().speaker == turn.speaker && turn.from_ms - turns.back().to_ms <= longest_pause_ms) {
    turns.back().to_ms = turn.to_ms;
  } else {
    turns.push_back(std::move(turn));
  }
}

Event turn_event(const Turn& turn) {
  return {.type = EventType::turn, .content = {.from_ms = turn.from_ms, .to_ms = turn.to_ms, .speaker = turn.speaker}};
}

std::string main_speaker(std::span<const Turn> turns, int64_t from_ms, int64_t to_ms) {
  if (turns.empty()) return {};
  const std::span<const Turn> nearby = turns_near(turns, from_ms, to_ms);
  return std::ranges::max(speakers_of(nearby), {},
                          [&](const std::string& speaker) { return presence(nearby, speaker, from_ms, to_ms); });
}

std::vector<Segment> split_at_turns(Segment segment, std::span<const Turn> turns) {
  if (turns.empty() || segment.words.empty()) {
    set_speaker(segment, main_speaker(turns, segment.from_ms, segment.to_ms));
    return {std::move(segment)};
  }
  const std::span<const Turn> nearby = turns_near(turns, segment.from_ms, segment.to_ms);
  const std::vector<std::string> speakers = speakers_of(nearby);
  const std::vector<float> costs = change_costs(segment.words);
  Viterbi viterbi(speakers.size());
  std::vector<float> scores(speakers.size());
  for (size_t index = 0; index < costs.size(); ++index) {
    const Word& word = segment.words[index];
    std::ranges::transform(speakers, scores.begin(),
                           [&](const std::string& name) { return presence(nearby, name, word.from_ms, word.to_ms); });
    viterbi.step(scores, costs[index]);
  }

  const std::vector<int> path = viterbi.best_path();
  std::vector<Segment> parts;
  for (size_t from = 0, to = 0; from < path.size(); from = to) {
    while (to < path.size() && path[to] == path[from]) ++to;
    set_speaker(parts.emplace_back(slice_words(segment, from, to)), speakers[path[from]]);
  }
  parts.front().from_ms = segment.from_ms;
  parts.back().to_ms = segment.to_ms;
  return parts;
}

void report_labelled(Event result, std::span<const Turn> turns, bool keeps_words, EventSink& sink) {
  for (Segment& part : split_at_turns(std::exchange(result.content, {}), turns)) {
    if (!keeps_words) drop_word_times(part);
    result.content = std::move(part);
    sink.report(result);
  }
}

}  // namespace pinna
