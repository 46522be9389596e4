#include "models/whisper/commands.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/edit_distance.h"
#include "core/error.h"
#include "models/whisper/repetition.h"

namespace pinna::whisper {
namespace {

using Spellings = std::vector<std::string>;

constexpr size_t all_spellings = 5;
constexpr int patience = 3;  // short commands that fit badly end early, and must not end the search for a long one
constexpr int tokens_past_longest = 4;  // for free text, which may spell a command less tersely
constexpr size_t shortlist_size = 4;

// All in nats, and chosen on the `game` set of bench/commands.
constexpr float sound_weight = 12;  // for a command that has no sound in common with the free text
// Garbled speech makes the free text so unlikely that any command would come close to it.
constexpr float lowest_baseline = -8;
constexpr float match_shortfall = 12.5F;
// Between these two, the full window often changes the verdict.
constexpr float sure_shortfall = 4;
constexpr float hopeless_shortfall = 23;
constexpr float sure_lead = 2;  // over the second best
// A less likely free text may be the wrong one of a near pair.
constexpr float sure_logprob = -2.5F;

// A key with one letter for each group of Latin letters that noise makes alike.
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

// From 0 to 1.
float sound_distance(const std::string& key, const std::string& other_key) {
  const std::string one = rough_sound(key);
  const std::string other = rough_sound(other_key);
  return EditDistance(one).append(other) / static_cast<float>(std::max<size_t>({one.size(), other.size(), 1}));
}

// The first `most` spellings of each command, bare and with each mark that may end it.
std::vector<TokenIds> tokenise(const Tokenizer& tokenizer, const TextNormaliser& normaliser,
                               std::span<const Spellings> spellings, size_t most) {
  const std::vector<TokenIds> spaced_endings = {{}, tokenizer.encode("."), tokenizer.encode("?")};
  const std::vector<TokenIds> unspaced_endings = {{}, tokenizer.encode("。")};
  std::vector<TokenIds> phrases;
  for (const Spellings& ways : spellings) {
    for (const std::string& spelling : std::span(ways).first(std::min(most, ways.size()))) {
      const bool unspaced = normaliser.is_unspaced(spelling);
      const TokenIds tokens = tokenizer.encode(unspaced ? spelling : " " + spelling);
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

CommandList::CommandList(Session& session, const Tokenizer& tokenizer, const WindowDecoder& decoder,
                         std::span<const std::string> commands, Listener& listener, const JobContext& job_context)
    : session_(session),
      tokenizer_(tokenizer),
      decoder_(decoder),
      job_context_(job_context),
      commands_(commands.begin(), commands.end()) {
  for (const std::string& command : commands) {
    const std::string key = normaliser_.key(command);
    if (key.empty()) fail(ErrorCode::invalid_argument, "the command \"", command, "\" has no words");
    const auto [entry, is_new] = index_by_key_.try_emplace(key, static_cast<int>(spellings_.size()));
    if (!is_new) {
      listener.on_warning(concat("the command \"", command, "\" will be reported as \"", commands_[entry->second],
                                 "\", which is spoken the same"));
    }
    spellings_.push_back(normaliser_.spellings(command));
  }
  // A list too large for all its spellings makes do with the likeliest.
  for (size_t most = all_spellings; !whole_list_; most /= 2) {
    const std::vector<TokenIds> phrases = tokenise(tokenizer, normaliser_, spellings_, most);
    most_tokens_ =
        std::min<int>(std::ranges::max(phrases, {}, &TokenIds::size).size() + tokens_past_longest, max_new_tokens);
    try {
      whole_list_ = automaton_of(phrases);
    } catch (const Error&) {
      if (most == 1) throw;
    }
  }
}

std::shared_ptr<const TokenAutomaton> CommandList::automaton_of(std::span<const TokenIds> phrases) const {
  return std::make_shared<TokenAutomaton>(allow_only_phrases(phrases, tokenizer_.special().end_of_text));
}

// A search of the whole list loses a command whose first token is unlikely, however well the rest of it fits.
std::shared_ptr<const TokenAutomaton> CommandList::shortlist(const std::string& heard) const {
  std::vector<std::pair<float, int>> ranking;
  ranking.reserve(index_by_key_.size());
  for (const auto& [key, index] : index_by_key_) ranking.emplace_back(sound_distance(key, heard), index);
  std::ranges::sort(ranking);
  ranking.resize(std::min(ranking.size(), shortlist_size));
  std::vector<Spellings> nearest(ranking.size());
  std::ranges::transform(ranking, nearest.begin(), [this](const auto& ranked) { return spellings_[ranked.second]; });
  return automaton_of(tokenise(tokenizer_, normaliser_, nearest, all_spellings));
}

std::string CommandList::key_of(const Hypothesis& hypothesis) const {
  return normaliser_.key(tokenizer_.decode(hypothesis.tokens));
}

std::map<std::string, double> CommandList::search_list(const std::shared_ptr<const Window>& window,
                                                       SearchOptions options, const std::string& heard) const {
  options.phase = phase_listed;
  options.width = default_beams;
  options.patience = patience;
  std::set<TokenIds> spellings;
  std::map<std::string, double> probabilities;
  for (const auto& automaton : {whole_list_, shortlist(heard)}) {
    options.automaton = automaton;
    for (const Hypothesis& candidate : session_.search(window, options, job_context_).hypotheses) {
      const std::string key = key_of(candidate);
      if (!candidate.ended || !index_by_key_.contains(key) || !spellings.insert(candidate.tokens).second) continue;
      probabilities[key] += std::exp(double{candidate.logprob});
    }
  }
  return probabilities;
}

CommandList::Evidence CommandList::weigh(const std::shared_ptr<const Window>& window, int language,
                                         float known_baseline) const {
  SearchOptions options{
      .prompt = decoder_.prompt(language, {}), .phase = phase_first_plain, .max_tokens = most_tokens_};
  options.prompt.push_back(tokenizer_.special().no_timestamps);
  const SearchResult result = session_.search(window, options, job_context_);
  const Hypothesis& free = result.hypotheses.front();
  const std::string text = tokenizer_.decode(free.tokens);
  const std::string heard = normaliser_.key(text);
  Evidence evidence{.baseline = std::max({free.logprob, known_baseline, lowest_baseline}),
                    .no_speech_probability = result.no_speech_probability,
                    .whole = free.ended};
  // A fitted window may say a command over and over. Any other text of that length is no command.
  if (!free.ended && !ends_in_repeat(free, tokenizer_)) return evidence;
  const auto exact = free.ended ? index_by_key_.find(heard) : index_by_key_.end();
  if (exact != index_by_key_.end()) {
    evidence.command = exact->second;
    evidence.shortfall = 0;
    if (free.logprob >= sure_logprob) return evidence;
  }

  for (const auto& [key, probability] : search_list(window, options, heard)) {
    const int command = index_by_key_.at(key);
    if (free.ended && key == heard) continue;
    const float shortfall =
        evidence.baseline - static_cast<float>(std::log(probability)) + sound_weight * sound_distance(key, heard);
    evidence.next_shortfall = std::min(evidence.next_shortfall, std::max(shortfall, evidence.shortfall));
    if (shortfall >= evidence.shortfall) continue;
    evidence.command = command;
    evidence.shortfall = shortfall;
    evidence.whole = free.ended && !normaliser_.goes_beyond(text, commands_[command]);
  }
  return evidence;
}

Heard CommandList::verdict(const Evidence& evidence) const {
  const bool sure =
      evidence.whole && evidence.shortfall <= std::min(sure_shortfall, evidence.next_shortfall - sure_lead);
  Heard heard{.score = evidence.whole ? std::exp2(-std::max(evidence.shortfall, 0.0F) / match_shortfall) : 0,
              .doubtful = !sure && evidence.shortfall < hopeless_shortfall};
  if (evidence.matches()) {
    heard.command = evidence.command;
    heard.text.text = commands_[evidence.command];
  }
  return heard;
}

}  // namespace pinna::whisper
