#include "decoding/command_list.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/edit_distance.h"
#include "core/error.h"
#include "decoding/repetition.h"
#include "text/contradiction.h"
#include "text/phonetic_key.h"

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
constexpr int most_examples = 5;
constexpr size_t most_example_tokens = 96;
// No name of a number has more tokens than this.
constexpr int64_t number_tokens = 16;
// The free text has room for the fastest speech, so that an utterance that is no command is reported whole too.
constexpr int64_t shortest_token_ms = 125;

// The following are in nats, and were chosen on the `game` set of bench/commands.
// A command gets the first penalty for each sound in which it differs from the free text, and the second in proportion
// to the share of its sounds that differ. Without the first, one wrong word would hardly count in a long command.
constexpr float penalty_per_sound = 1.5F;
constexpr float penalty_for_all_sounds = 5;
// The baseline is never taken as lower than this. Garbled speech makes the free text so unlikely that any command would
// come close to it.
constexpr float lowest_baseline = -8;
// A command matches if its shortfall is at most this.
constexpr float match_shortfall = 10;
// For a shortfall between these two, a pass over the full window often changes the verdict.
constexpr float sure_shortfall = 4;
constexpr float hopeless_shortfall = 23;
// A verdict is sure only if the best command leads the runner-up by this much.
constexpr float sure_lead = 2;
// A free text that spells a command and is at least this likely is taken without searching the list.
constexpr float sure_logprob = -2.5F;

// Returns the edit distance between two phonetic keys, scaled to lie from 0 to 1.
float sound_distance(const std::string& one, const std::string& other) {
  return EditDistance(one).append(other) / static_cast<float>(std::max<size_t>({one.size(), other.size(), 1}));
}

float sound_penalty(const std::string& one, const std::string& other) {
  return penalty_per_sound * EditDistance(one).append(other) + penalty_for_all_sounds * sound_distance(one, other);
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

bool CommandList::Evidence::matches() const { return consistent && shortfall <= match_shortfall; }

CommandMatch CommandList::Evidence::verdict() const {
  const bool sure = consistent && shortfall <= std::min(sure_shortfall, runner_up_shortfall - sure_lead);
  return {.phrase = matches() ? best : CommandPhrase{},
          .heard = heard,
          .score = consistent ? std::exp2(-std::max(shortfall, 0.0F) / match_shortfall) : 0,
          .doubtful = !sure && (repeats || shortfall < hopeless_shortfall)};
}

CommandList::CommandList(TextCodec codec, int32_t end_token, const Commands& commands,
                         const std::function<void(std::string)>& warn)
    : codec_(std::move(codec)),
      end_token_(end_token),
      templates_(parse_command_templates(commands.templates)),
      templates_by_letters_(templates_, normaliser_,
                            [this](std::string_view text) { return normaliser_.letters(text); }),
      templates_by_sound_(templates_, normaliser_, [this](std::string_view text) { return sound_of(text); }) {
  if (commands.phrases.empty() && templates_.empty()) {
    fail(ErrorCode::invalid_argument, "the command templates hold only comments: write a template on each line");
  }
  if (!commands.phrases.empty()) index_phrases(commands.phrases, warn);
  const auto tokens = [this](const CommandTemplate::Arc& arc) {
    return arc.numbers ? number_tokens : std::ssize(codec_.encode(arc.text));
  };
  for (const CommandTemplate& each : templates_) most_tokens_ = std::max<int>(most_tokens_, each.longest(tokens));
  most_tokens_ = std::min(most_tokens_ + tokens_past_longest, max_decoder_positions / 2);
}

void CommandList::index_phrases(std::span<const std::string> phrases, const std::function<void(std::string)>& warn) {
  std::vector<Spellings> spellings;
  for (const std::string& phrase : phrases) {
    const std::string key = normaliser_.key(phrase);
    if (key.empty()) fail(ErrorCode::invalid_argument, "the command \"", phrase, "\" has no words");
    const auto [entry, is_new] = index_by_key_.try_emplace(key, static_cast<int>(listed_.size()));
    if (!is_new) {
      warn(concat("the command \"", phrase, "\" will be reported as \"", listed_[entry->second].text,
                  "\", which is spoken the same"));
    }
    listed_.push_back({phrase, sound_of(phrase)});
    spellings.push_back(normaliser_.spellings(phrase));
  }
  // A list too large for all its spellings makes do with the likeliest.
  for (size_t most = all_spellings; !whole_list_; most /= 2) {
    const std::vector<TokenIds> spelt = tokenise(codec_, normaliser_, spellings, most);
    most_tokens_ = static_cast<int>(std::ranges::max(spelt, {}, &TokenIds::size).size());
    try {
      whole_list_ = automaton_of(spelt);
    } catch (const Error&) {
      if (most == 1) throw;
    }
  }
}

std::string CommandList::sound_of(std::string_view text) const { return phonetic_key(normaliser_.letters(text)); }

std::shared_ptr<const TokenAutomaton> CommandList::automaton_of(std::span<const TokenIds> phrases) const {
  return std::make_shared<TokenAutomaton>(allow_only_phrases(phrases, end_token_));
}

// Returns the few phrases that are most like the free text. A template's phrases are found in no other way, and a
// search of the whole list loses a phrase whose first token is unlikely, however well the rest of it fits.
CommandList::PhrasesByKey CommandList::shortlist(const std::string& heard) const {
  const std::string sound = sound_of(heard);
  std::vector<std::pair<float, int>> ranking;
  ranking.reserve(index_by_key_.size());
  for (const auto& [key, index] : index_by_key_) {
    ranking.emplace_back(sound_distance(listed_[index].phonetic_key, sound), index);
  }
  std::ranges::sort(ranking);
  ranking.resize(std::min(ranking.size(), shortlist_size));

  PhrasesByKey phrases;
  const auto add = [&](const CommandPhrase& phrase) { phrases.try_emplace(normaliser_.key(phrase.text), phrase); };
  for (const auto& [distance, index] : ranking) add({index, listed_[index].text});
  for (const TemplateIndex* index : {&templates_by_letters_, &templates_by_sound_}) {
    for (CommandPhrase& phrase : index->nearest(heard, shortlist_size)) {
      phrase.command += static_cast<int>(listed_.size());
      add(phrase);
    }
  }
  return phrases;
}

std::optional<CommandPhrase> CommandList::find(const std::string& key, const PhrasesByKey& shortlisted) const {
  if (const auto listed = index_by_key_.find(key); listed != index_by_key_.end()) {
    return CommandPhrase{listed->second, listed_[listed->second].text};
  }
  const auto found = shortlisted.find(key);
  return found != shortlisted.end() ? std::optional(found->second) : std::nullopt;
}

std::map<std::string, double> CommandList::search_phrases(const Searcher& search, const std::string& heard,
                                                          const PhrasesByKey& shortlisted) const {
  std::vector<Spellings> spellings;
  for (const auto& [key, phrase] : shortlisted) {
    // The model's own capitals and commas are the likeliest, so a phrase is not blamed for lacking them.
    Spellings& ways = spellings.emplace_back(normaliser_.spellings(phrase.text));
    ways.insert(ways.begin(), normaliser_.spelt_like(phrase.text, heard));
  }
  const auto few = spellings.empty() ? nullptr : automaton_of(tokenise(codec_, normaliser_, spellings, all_spellings));

  SearchOptions options{.width = list_beams, .patience = patience, .max_tokens = most_tokens_};
  std::set<TokenIds> counted;
  std::map<std::string, double> probabilities;
  for (const auto& automaton : {whole_list_, few}) {
    if (!automaton) continue;
    options.automaton = automaton;
    for (const Hypothesis& candidate : search(options).hypotheses) {
      if (!candidate.ended || !counted.insert(candidate.tokens).second) continue;
      probabilities[normaliser_.key(codec_.decode(candidate.tokens))] += std::exp(double{candidate.logprob});
    }
  }
  return probabilities;
}

CommandList::Evidence CommandList::weigh(const Searcher& search, int64_t utterance_ms, float known_baseline) const {
  const int64_t room = std::clamp<int64_t>(utterance_ms / shortest_token_ms, most_tokens_, max_decoder_positions / 2);
  const SearchResult result = search({.max_tokens = static_cast<int>(room)});
  const Hypothesis& free = result.hypotheses.front();
  const bool ended = free.ended && std::ssize(free.tokens) < most_tokens_;
  const std::string heard(trim(codec_.decode(free.tokens)));
  Evidence evidence{.heard = heard,
                    .baseline = std::max({free.logprob, known_baseline, lowest_baseline}),
                    .no_speech_probability = result.no_speech_probability,
                    .repeats = ends_in_repeat(free, codec_)};
  if (!ended) return evidence;
  const std::string heard_key = normaliser_.key(heard);
  const PhrasesByKey shortlisted = shortlist(heard);
  if (const std::optional<CommandPhrase> exact = find(heard_key, shortlisted)) {
    evidence.best = *exact;
    evidence.shortfall = 0;
    evidence.consistent = true;
    if (free.logprob >= sure_logprob) return evidence;
  }

  const std::string heard_sound = sound_of(heard);
  for (const auto& [key, probability] : search_phrases(search, heard, shortlisted)) {
    const std::optional<CommandPhrase> phrase = find(key, shortlisted);
    if (!phrase || key == heard_key) continue;
    const float shortfall = evidence.baseline - static_cast<float>(std::log(probability)) +
                            sound_penalty(sound_of(phrase->text), heard_sound);
    evidence.runner_up_shortfall = std::min(evidence.runner_up_shortfall, std::max(shortfall, evidence.shortfall));
    if (shortfall >= evidence.shortfall) continue;
    evidence.best = *phrase;
    evidence.shortfall = shortfall;
    evidence.consistent = !normaliser_.goes_beyond(heard, phrase->text) &&
                          !contradicts(normaliser_.words(heard), normaliser_.words(phrase->text));
  }
  return evidence;
}

TokenIds CommandList::examples_of(const CommandTemplate& pattern) const {
  TokenIds tokens;
  for (int index = 0; index < most_examples; ++index) {
    const TokenIds example = codec_.encode(concat(" ", normaliser_.spelt_like(pattern.example(index), ""), "."));
    if (tokens.size() + example.size() > most_example_tokens) break;
    tokens.insert(tokens.end(), example.begin(), example.end());
  }
  return tokens;
}

// A text with more or fewer numbers than the phrase, such as "6 to 3" for "63", has garbled them. Unlike one that has
// other numbers in their places, it does not show that they are wrong.
bool CommandList::rules_out(const std::string& garbled, const std::string& phrase) const {
  Words heard = normaliser_.words(garbled);
  const Words wanted = normaliser_.words(phrase);
  if (digit_runs(heard).size() != digit_runs(wanted).size()) {
    std::erase_if(heard, [](const std::string& word) { return std::ranges::any_of(word, is_digit); });
  }
  return normaliser_.goes_beyond(garbled, phrase) || contradicts(heard, wanted);
}

CommandList::Evidence CommandList::weigh_with_examples(const Searcher& search, const Evidence& first) const {
  const int64_t index = first.best.command - std::ssize(listed_);
  if (index < 0 || first.matches() || first.shortfall >= hopeless_shortfall) return first;
  const Hypothesis free = search({.prompt = examples_of(templates_[index]), .max_tokens = most_tokens_}).hypotheses[0];
  const std::string heard(trim(codec_.decode(free.tokens)));
  const std::optional<CommandPhrase> phrase =
      free.ended ? find(normaliser_.key(heard), shortlist(heard)) : std::nullopt;
  if (!phrase || rules_out(first.heard, phrase->text)) return first;
  return {.best = *phrase, .heard = heard, .shortfall = match_shortfall, .consistent = true};
}

}  // namespace pinna
