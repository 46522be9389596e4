#include "text/cues.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/cancel.h"
#include "core/text.h"
#include "text/text_pieces.h"

namespace pinna {
namespace {

using Pieces = std::span<const TextPiece>;

// The costs have no unit. These are those of ending a cue at each kind of Boundary.
constexpr std::array<double, 7> boundary_costs{0, 0, 3, 12, 16, 20, 32};
// A pause of this length makes any boundary as good as a clause's end, and twice as long as a sentence's.
constexpr double clear_pause_ms = 500;
// A break between lines is this share as bad as one between cues.
constexpr double line_break_share = 0.35;
constexpr double cue_cost = 2;
constexpr double inner_sentence_end_cost = 2.5;
constexpr double inner_pause_cost_per_second = 8;
constexpr double imbalance_cost = 4;
// A line or a cue of one word, or of up to two ideographs, is an orphan unless it is a whole sentence.
constexpr double orphan_cost = 12;
constexpr int orphan_ideographs = 2;
// A cue with too little time gets the first cost, and the second in proportion to the share that it lacks.
constexpr double brief_cost = 12;
constexpr double too_brief_cost = 40;
constexpr double too_fast_cost = 4;
// To last long enough, a cue may come this much before its speech, and make the next one come this much late.
constexpr int64_t longest_shift_ms = 400;
// A word's time beyond this is a pause that the alignment has added to it, and a cue need not cover that.
constexpr int64_t longest_word_ms = 2000;
// Where people talk at once, a phrase of the first length ends with a clause, and one of the second at any space.
constexpr int64_t shortest_phrase_ms = 1000;
constexpr int64_t longest_phrase_ms = 3000;

struct Layout {
  double cost = INFINITY;
  std::vector<size_t> line_starts;  // These are indices of pieces. The first line's is left out.
};

struct Cue {
  size_t from = 0;
  size_t to = 0;
  Layout layout;
};

// Rates the ways to show a range of a passage's pieces.
class Passage {
 public:
  Passage(Pieces pieces, const CueOptions& options) : pieces_(pieces), options_(options) {
    for (const TextPiece& piece : pieces) {
      characters_before_.push_back(characters_before_.back() + piece.characters + (piece.has_space ? 1 : 0));
      ideographic_before_.push_back(ideographic_before_.back() + (piece.has_ideographs ? 1 : 0));
      turns_before_.push_back(turns_before_.back() + (piece.boundary == Boundary::turn ? 1 : 0));
    }
  }

  int64_t characters(size_t from, size_t to) const {
    return characters_before_[to] - characters_before_[from] - (pieces_[from].has_space ? 1 : 0);
  }

  // The cost is infinite if the pieces do not fit one cue. A single piece always does. A cue has one label.
  Layout as_cue(size_t from, size_t to) const {
    Layout layout;
    const int64_t spoken_ms = std::min(pieces_[to - 1].to_ms(), pieces_[to - 1].from_ms() + longest_word_ms);
    if (to - from > 1 && spoken_ms - pieces_[from].from_ms() > options_.max_duration_ms) return layout;
    const auto has_other_speaker = [&](const TextPiece& piece) { return piece.speaker() != pieces_[from].speaker(); };
    if (std::ranges::any_of(pieces_.subspan(from, to - from), has_other_speaker)) return layout;
    const int label = pieces_[from].speaker().empty() ? 0 : options_.label_length;
    for (int lines = 1; lines <= options_.max_lines && std::isinf(layout.cost); ++lines) {
      layout = in_lines(from, to, lines, label, static_cast<double>(label + characters(from, to)) / lines);
    }
    layout.cost += cue_cost + break_cost(to) + inner_cost(from, to) + reading_cost(from, to);
    return layout;
  }

 private:
  bool has_ideographs(size_t from, size_t to) const { return ideographic_before_[to] > ideographic_before_[from]; }

  // In the functions below, `label` is the number of characters that come before the pieces on their first line.
  bool fits_line(size_t from, size_t to, int label) const {
    const int limit = has_ideographs(from, to) ? options_.cjk_line_length : options_.line_length;
    return to - from == 1 || (label + characters(from, to) <= limit && turns_before_[to - 1] == turns_before_[from]);
  }

  bool starts_sentence(size_t index) const { return index == 0 || pieces_[index - 1].boundary <= Boundary::sentence; }

  double pause_before(size_t index) const {
    return static_cast<double>(pieces_[index].from_ms() - pieces_[index - 1].to_ms());
  }

  double break_cost(size_t index) const {
    if (index == pieces_.size()) return 0;
    const double cost = boundary_costs.at(static_cast<size_t>(pieces_[index - 1].boundary));
    const double clause_cost = std::min(cost, boundary_costs.at(static_cast<size_t>(Boundary::clause)));
    const double pauses = pause_before(index) / clear_pause_ms;
    return pauses < 1 ? std::lerp(cost, clause_cost, pauses) : std::max(0.0, clause_cost * (2 - pauses));
  }

  double line_cost(size_t from, size_t to, int label, double even_length) const {
    const bool is_alone = has_ideographs(from, to) ? characters(from, to) <= orphan_ideographs : to - from == 1;
    const bool is_orphan = is_alone && !(starts_sentence(from) && starts_sentence(to));
    const double imbalance = std::abs(static_cast<double>(label + characters(from, to)) - even_length) / even_length;
    return (is_orphan ? orphan_cost : 0) + imbalance_cost * imbalance;
  }

  Layout in_lines(size_t from, size_t to, int lines, int label, double even_length) const {
    if (lines == 1) return fits_line(from, to, label) ? Layout{line_cost(from, to, label, even_length)} : Layout{};
    Layout best;
    for (size_t next = from + 1; next < to && fits_line(from, next, label); ++next) {
      Layout rest = in_lines(next, to, lines - 1, 0, even_length);
      if (std::isinf(rest.cost)) continue;
      rest.cost += line_cost(from, next, label, even_length) + line_break_share * break_cost(next);
      if (rest.cost >= best.cost) continue;
      best = std::move(rest);
      best.line_starts.insert(best.line_starts.begin(), next);
    }
    return best;
  }

  // A cue that spans a pause or a sentence's end shows words before they are spoken.
  double inner_cost(size_t from, size_t to) const {
    double cost = 0;
    for (size_t index = from + 1; index < to; ++index) {
      cost += inner_pause_cost_per_second * std::max(0.0, pause_before(index) - clear_pause_ms) / 1000;
      if (starts_sentence(index)) cost += inner_sentence_end_cost;
    }
    return cost;
  }

  double reading_cost(size_t from, size_t to) const {
    if (to == pieces_.size()) return 0;
    const auto room_ms = static_cast<double>(pieces_[to].from_ms() - pieces_[from].from_ms());
    const auto share_missing = [&](double needed_ms) { return room_ms < needed_ms ? 1 - room_ms / needed_ms : 0; };
    const double briefness = share_missing(static_cast<double>(options_.min_duration_ms));
    return (briefness > 0 ? brief_cost : 0) + too_brief_cost * briefness +
           too_fast_cost *
               share_missing(1000 * static_cast<double>(characters(from, to)) / options_.characters_per_second);
  }

  Pieces pieces_;
  const CueOptions& options_;
  std::vector<int64_t> characters_before_{0};
  std::vector<int64_t> ideographic_before_{0};
  std::vector<int64_t> turns_before_{0};
};

std::vector<Cue> cheapest_cues(const Passage& passage, size_t pieces, const std::stop_token& stop) {
  // Entry n is the first cue of the best way to show the pieces from n on, with the cost of all of that way.
  std::vector<Cue> best(pieces + 1);
  best.back().layout.cost = 0;
  for (size_t from = pieces; from-- > 0;) {
    check_cancelled(stop);
    for (size_t to = from + 1; to <= pieces; ++to) {
      Layout layout = passage.as_cue(from, to);
      if (std::isinf(layout.cost)) break;
      layout.cost += best[to].layout.cost;
      if (layout.cost < best[from].layout.cost) best[from] = {from, to, std::move(layout)};
    }
  }
  std::vector<Cue> cues;
  for (size_t from = 0; from < pieces; from = best[from].to) cues.push_back(best[from]);
  return cues;
}

// The parts of a word are joined again where they are in the same cue.
Segment to_segment(const Cue& cue, Pieces pieces) {
  Segment segment{.from_ms = pieces[cue.from].from_ms(),
                  .to_ms = pieces[cue.to - 1].to_ms(),
                  .speaker = pieces[cue.from].speaker()};
  size_t last_word = SIZE_MAX;
  for (size_t index = cue.from; index < cue.to; ++index) {
    std::vector<WordPart> parts = pieces[index].parts;
    if (std::ranges::count(cue.layout.line_starts, index) > 0) {
      std::string& text = parts.front().timed.text;
      text = concat("\n", trim(text));
    }
    for (const auto& [word, part] : parts) {
      segment.text += part.text;
      if (std::exchange(last_word, word) != word) {
        segment.words.push_back(part);
      } else {
        segment.words.back().text += part.text;
        segment.words.back().to_ms = part.to_ms;
      }
    }
  }
  return segment;
}

// `cue` comes with the times of its speech. The cue before it can end at `free_ms`, and the next one is due at
// `next_ms`.
void hold_for_reading(Segment& cue, int64_t characters, int64_t free_ms, int64_t next_ms, const CueOptions& options) {
  const int64_t early_enough_ms = std::max(next_ms - options.min_duration_ms, cue.from_ms - longest_shift_ms);
  cue.from_ms = std::max(free_ms, std::min(cue.from_ms, early_enough_ms));
  const int64_t reading_ms = std::llround(1000 * static_cast<double>(characters) / options.characters_per_second);
  const int64_t read_ms = std::min(cue.from_ms + reading_ms, next_ms);
  const int64_t long_enough_ms = std::min(cue.from_ms + options.min_duration_ms, next_ms + longest_shift_ms);
  cue.to_ms = std::clamp(std::max({cue.to_ms, read_ms, long_enough_ms}), cue.from_ms + 1,
                         cue.from_ms + options.max_duration_ms);
}

// The words must be one speaker's.
std::vector<std::span<const Word>> phrases_of(std::span<const Word> words) {
  const std::vector<TextPiece> pieces = cut_into_pieces(words);
  std::vector<std::span<const Word>> phrases;
  size_t first = 0;
  for (size_t index = 1; index < pieces.size(); ++index) {
    const TextPiece& before = pieces[index - 1];
    const size_t word = pieces[index].parts.front().word;
    if (word == before.parts.back().word || before.boundary > Boundary::space) continue;
    const int64_t needed_ms = before.boundary <= Boundary::clause ? shortest_phrase_ms : longest_phrase_ms;
    if (words[word].from_ms - words[first].from_ms < needed_ms) continue;
    phrases.push_back(words.subspan(first, word - first));
    first = word;
  }
  phrases.push_back(words.subspan(first));
  return phrases;
}

// The segments of separate channels overlap, and cues cannot. Taking turns by phrases keeps a reply from waiting for
// the end of the other speaker's segment. Each speaker's words keep their order.
std::vector<Word> interleave_speakers(std::span<const Word> words) {
  std::multimap<int64_t, std::span<const Word>> by_start;
  std::map<std::string_view, int64_t> latest_start_ms;
  for (size_t from = 0, to = 0; from < words.size(); from = to) {
    while (to < words.size() && words[to].speaker == words[from].speaker) ++to;
    int64_t& start_ms = latest_start_ms[words[from].speaker];
    for (const std::span<const Word> phrase : phrases_of(words.subspan(from, to - from))) {
      start_ms = std::max(start_ms, phrase.front().from_ms);
      by_start.emplace(start_ms, phrase);
    }
  }
  std::vector<Word> ordered;
  for (const auto& [start_ms, phrase] : by_start) ordered.insert(ordered.end(), phrase.begin(), phrase.end());
  return ordered;
}

}  // namespace

std::vector<Segment> build_cues(std::span<const Word> words, const CueOptions& options, const std::stop_token& stop) {
  constexpr int64_t never_ms = INT64_MAX / 2;
  const std::vector<TextPiece> pieces = cut_into_pieces(interleave_speakers(words));
  const Passage passage(pieces, options);
  std::vector<Segment> segments;
  int64_t free_ms = options.earliest_ms;
  for (const Cue& cue : cheapest_cues(passage, pieces.size(), stop)) {
    const int64_t next_ms = cue.to < pieces.size() ? pieces[cue.to].from_ms() : never_ms;
    Segment segment = to_segment(cue, pieces);
    hold_for_reading(segment, passage.characters(cue.from, cue.to), free_ms, next_ms, options);
    if (!segments.empty()) segments.back().to_ms = std::min(segments.back().to_ms, segment.from_ms);
    free_ms = std::min(segment.to_ms, segment.from_ms + std::max<int64_t>(options.min_duration_ms, 1));
    segments.push_back(std::move(segment));
  }
  return segments;
}

}  // namespace pinna
