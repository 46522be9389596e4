#include "decoding/command_list.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "decoding/repetition.h"
#include "text/contradiction.h"

namespace pinna {
namespace {

using Spellings = std::vector<std::string>;

constexpr size_t all_spellings = 5;
constexpr int list_beams = 5;
// Short commands that fit badly end early. With this much patience they do not end the search for a long one.
constexpr int patience = 3;
// The free text may be this many tokens longer than the longest command, since it may spell a command less tersely.
constexpr int tokens_past_longest = 4;
constexpr int most_examples = 5;
constexpr size_t most_example_tokens = 96;
// No name of a number has more tokens than this.
constexpr int64_t number_tokens = 16;
// The free text has room for the fastest speech, so that an utterance that is no command is reported whole too.
constexpr int64_t shortest_token_ms = 125;

// A free text that spells a command and is at least this likely, in nats, is taken without searching the list.
constexpr float sure_logprob = -2.5F;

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

CommandList::CommandList(TextCodec codec, int32_t end_token, const Commands& commands,
                         const std::function<void(std::string)>& warn)
    : codec_(std::move(codec)), end_token_(end_token), set_(commands, warn), normaliser_(set_.normaliser()) {
  if (!commands.phrases.empty()) index_phrases(commands.phrases);
  const auto tokens = [this](const CommandTemplate::Arc& arc) {
    return arc.numbers ? number_tokens : std::ssize(codec_.encode(arc.text));
  };
  for (const CommandTemplate& each : set_.templates()) most_tokens_ = std::max<int>(most_tokens_, each.longest(tokens));
  most_tokens_ = std::min(most_tokens_ + tokens_past_longest, max_decoder_positions / 2);
}

void CommandList::index_phrases(std::span<const std::string> phrases) {
  std::vector<Spellings> spellings;
  spellings.reserve(phrases.size());
  for (const std::string& phrase : phrases) spellings.push_back(normaliser_.spellings(phrase));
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

std::shared_ptr<const TokenAutomaton> CommandList::automaton_of(std::span<const TokenIds> phrases) const {
  return std::make_shared<TokenAutomaton>(allow_only_phrases(phrases, end_token_));
}

// A search of the whole list loses a phrase whose first token is unlikely, however well the rest of it fits, so the
// shortlist gets a search of its own.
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
                    .baseline = std::max({free.logprob, known_baseline, Evidence::lowest_baseline}),
                    .no_speech_probability = result.no_speech_probability,
                    .repeats = ends_in_repeat(free, codec_)};
  if (!ended) return evidence;
  const std::string heard_key = normaliser_.key(heard);
  const PhrasesByKey shortlisted = set_.shortlist(heard);
  if (set_.take_exact_match(evidence, shortlisted) && free.logprob >= sure_logprob) return evidence;

  for (const auto& [key, probability] : search_phrases(search, heard, shortlisted)) {
    const std::optional<CommandPhrase> phrase = set_.find(key, shortlisted);
    if (phrase && key != heard_key) set_.consider(evidence, *phrase, static_cast<float>(std::log(probability)));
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
  const CommandTemplate* pattern = set_.template_of(first.best.command);
  if (pattern == nullptr || first.matches() || first.shortfall >= Evidence::hopeless_shortfall) return first;
  const Hypothesis free = search({.prompt = examples_of(*pattern), .max_tokens = most_tokens_}).hypotheses[0];
  const std::string heard(trim(codec_.decode(free.tokens)));
  const std::optional<CommandPhrase> phrase =
      free.ended ? set_.find(normaliser_.key(heard), set_.shortlist(heard)) : std::nullopt;
  if (!phrase || rules_out(first.heard, phrase->text)) return first;
  return {.best = *phrase, .heard = heard, .shortfall = Evidence::match_shortfall, .consistent = true};
}

}  // namespace pinna
