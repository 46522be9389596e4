#include "decoding/command_list.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/edit_distance.h"
#include "core/error.h"
#include "decoding/repetition.h"

namespace pinna {
namespace {

using Spellings = std::vector<std::string>;

constexpr size_t all_spellings = 5;
constexpr int list_beams = 5;
// Short commands that fit badly end early. With this much patience they do not end the search for a long one.
constexpr int patience = 3;
// The free text may be this many tokens longer than the longest command, since it may spell a command less tersely.
constexpr int tokens_past_longest = 4;
constexpr size_t shortlist_size = 4;

// The following are in nats, and were chosen on the `game` set of bench/commands.
// A command that has no sound in common with the free text gets this penalty.
constexpr float sound_weight = 12;
// The baseline is never taken as lower than this. Garbled speech makes the free text so unlikely that any command would
// come close to it.
constexpr float lowest_baseline = -8;
// A command matches if its shortfall is at most this.
constexpr float match_shortfall = 12.5F;
// For a shortfall between these two, a pass over the full window often changes the verdict.
constexpr float sure_shortfall = 4;
constexpr float hopeless_shortfall = 23;
// A verdict is sure only if the best command leads the runner-up by this much.
constexpr float sure_lead = 2;
// A free text that spells a command and is at least this likely is taken without searching the list.
constexpr float sure_logprob = -2.5F;

// Returns a rough phonetic key, in which Latin letters that sound alike in noise are the same letter.
std::string rough_sound(std::string key) {
  constexpr std::string_view letters = "bdgcqzvmeiouyw";
  constexpr std::string_view sounds = "ptkkksfnaaaaaa";
  std::erase(key, 'h');
  for (char& letter : key) {
    if (const size_t at = letters.find(letter); at != std::string_view::npos) letter = sounds[at];
  }
  const auto doubled = [](char one, char next) { return one == next && !is_digit(one); };
  key.erase(std::unique(key.begin(), key.end(), doubled), key.end());
  return key;
}

// Returns the edit distance between two texts' phonetic keys, scaled to lie from 0 to 1.
float sound_distance(const std::string& key, const std::string& other_key) {
  const std::string one = rough_sound(key);
  const std::string other = rough_sound(other_key);
  return EditDistance(one).append(other) / static_cast<float>(std::max<size_t>({one.size(), other.size(), 1}));
}

// Returns the tokens of the first `most` spellings of each command, bare and with each mark that may end a sentence.
std::vector<TokenIds> tokenise(const TextCodec& codec, const TextNormaliser& normaliser,
                               std::span<const Spellings> spellings, size_t most) {
  const std::vector<TokenIds> spaced_endings = {{}, codec.encode("."), codec.encode("?")};
  const std::vector<TokenIds> unspaced_endings = {{}, codec.encode("。")};
  std::vector<TokenIds> phrases;
  for (const Spellings& ways : spellings) {
    for (const std::string& spelling : std::span(ways).first(std::min(most, ways.size()))) {
      const bool unspaced = normaliser.is_unspaced(spelling);
      const TokenIds tokens = codec.encode(unspaced ? spelling : " " + spelling);
      for (const TokenIds& ending : unspaced ? unspaced_endings : spaced_endings) {
        TokenIds& phrase = phrases.emplace_back(tokens);
        phrase.insert(phrase.end(), ending.begin(), ending.end());
      }
    }
  }
  return phrases;
}

}  // namespace

bool CommandList::Evidence::matches() const { return whole && shortfall <= match_shortfall; }

CommandMatch CommandList::Evidence::verdict() const {
  const bool sure = whole && shortfall <= std::min(sure_shortfall, runner_up_shortfall - sure_lead);
  return {.command = matches() ? command : -1,
          .score = whole ? std::exp2(-std::max(shortfall, 0.0F) / match_shortfall) : 0,
          .doubtful = !sure && shortfall < hopeless_shortfall};
}

CommandList::CommandList(TextCodec codec, int32_t end_token, std::span<const std::string> commands,
                         const std::function<void(std::string)>& warn)
    : codec_(std::move(codec)), end_token_(end_token), commands_(commands.begin(), commands.end()) {
  for (const std::string& command : commands) {
    const std::string key = normaliser_.key(command);
    if (key.empty()) fail(ErrorCode::invalid_argument, "the command \"", command, "\" has no words");
    const auto [entry, is_new] = index_by_key_.try_emplace(key, static_cast<int>(spellings_.size()));
    if (!is_new) {
      warn(concat("the command \"", command, "\" will be reported as \"", commands_[entry->second],
                  "\", which is spoken the same"));
    }
    spellings_.push_back(normaliser_.spellings(command));
  }
  // A list too large for all its spellings makes do with the likeliest.
  for (size_t most = all_spellings; !whole_list_; most /= 2) {
    const std::vector<TokenIds> phrases = tokenise(codec_, normaliser_, spellings_, most);
    most_tokens_ = std::min<int>(std::ranges::max(phrases, {}, &TokenIds::size).size() + tokens_past_longest,
                                 max_decoder_positions / 2);
    try {
      whole_list_ = automaton_of(phrases);
    } catch (const Error&) {
      if (most == 1) throw;
    }
  }
}

std::shared_ptr<const TokenAutomaton> CommandList::automaton_of(std::span<const TokenIds> phrases) const {
  return std::make_shared<TokenAutomaton>(allow_only_phrases(phrases, end_token_));
}

// Returns an automaton of the few commands that sound most like the free text. A search of the whole list loses a
// command whose first token is unlikely, however well the rest of it fits.
std::shared_ptr<const TokenAutomaton> CommandList::shortlist(const std::string& heard) const {
  std::vector<std::pair<float, int>> ranking;
  ranking.reserve(index_by_key_.size());
  for (const auto& [key, index] : index_by_key_) ranking.emplace_back(sound_distance(key, heard), index);
  std::ranges::sort(ranking);
  ranking.resize(std::min(ranking.size(), shortlist_size));
  std::vector<Spellings> nearest(ranking.size());
  std::ranges::transform(ranking, nearest.begin(), [this](const auto& ranked) { return spellings_[ranked.second]; });
  return automaton_of(tokenise(codec_, normaliser_, nearest, all_spellings));
}

std::map<std::string, double> CommandList::search_list(const Searcher& search, const std::string& heard) const {
  SearchOptions options{.width = list_beams, .patience = patience, .max_tokens = most_tokens_};
  std::set<TokenIds> spellings;
  std::map<std::string, double> probabilities;
  for (const auto& automaton : {whole_list_, shortlist(heard)}) {
    options.automaton = automaton;
    for (const Hypothesis& candidate : search(options).hypotheses) {
      const std::string key = normaliser_.key(codec_.decode(candidate.tokens));
      if (!candidate.ended || !index_by_key_.contains(key) || !spellings.insert(candidate.tokens).second) continue;
      probabilities[key] += std::exp(double{candidate.logprob});
    }
  }
  return probabilities;
}

CommandList::Evidence CommandList::weigh(const Searcher& search, float known_baseline) const {
  const SearchResult result = search({.max_tokens = most_tokens_});
  const Hypothesis& free = result.hypotheses.front();
  const std::string text = codec_.decode(free.tokens);
  const std::string heard = normaliser_.key(text);
  Evidence evidence{.baseline = std::max({free.logprob, known_baseline, lowest_baseline}),
                    .no_speech_probability = result.no_speech_probability,
                    .whole = free.ended};
  // A fitted window may say a command over and over. Any other text of that length is no command.
  if (!free.ended && !ends_in_repeat(free, codec_)) return evidence;
  const auto exact = free.ended ? index_by_key_.find(heard) : index_by_key_.end();
  if (exact != index_by_key_.end()) {
    evidence.command = exact->second;
    evidence.shortfall = 0;
    if (free.logprob >= sure_logprob) return evidence;
  }

  for (const auto& [key, probability] : search_list(search, heard)) {
    const int command = index_by_key_.at(key);
    if (free.ended && key == heard) continue;
    const float shortfall =
        evidence.baseline - static_cast<float>(std::log(probability)) + sound_weight * sound_distance(key, heard);
    evidence.runner_up_shortfall = std::min(evidence.runner_up_shortfall, std::max(shortfall, evidence.shortfall));
    if (shortfall >= evidence.shortfall) continue;
    evidence.command = command;
    evidence.shortfall = shortfall;
    evidence.whole = free.ended && !normaliser_.goes_beyond(text, commands_[command]);
  }
  return evidence;
}

}  // namespace pinna
