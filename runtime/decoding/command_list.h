// Picks one of an app's commands, or none, with a text decoder. It compares a free search with searches that may only
// spell commands.
#pragma once

#include "decoding/command_set.h"
#include "decoding/search.h"
#include "text/text_codec.h"

namespace pinna {

class CommandList {
 public:
  using Evidence = CommandEvidence;

  // Runs a search over one utterance. It puts its start tokens after the prompt, sets the phase, and keeps the rest.
  using Searcher = std::function<SearchResult(SearchOptions)>;

  // Fails if a phrase has nothing to pronounce, a template is wrong, or the list is too large. It calls `warn` for each
  // phrase that is spoken like an earlier one.
  CommandList(TextCodec codec, int32_t end_token, const Commands& commands,
              const std::function<void(std::string)>& warn);

  // `known_baseline` comes from an attempt in another language: a command must stand up to the better free text.
  Evidence weigh(const Searcher& search, int64_t utterance_ms, float known_baseline = -Evidence::infinity) const;

  // Gives an utterance that nearly matched a template a second chance: it is decoded freely again, with examples of the
  // template as the prompt. That helps the model with rare words and with numbers, but it also makes a near miss look
  // likely, so only a text that spells a command is a match. Otherwise the result is `first`.
  Evidence weigh_with_examples(const Searcher& search, const Evidence& first) const;

 private:
  using PhrasesByKey = CommandSet::PhrasesByKey;

  void index_phrases(std::span<const std::string> phrases);
  std::shared_ptr<const TokenAutomaton> automaton_of(std::span<const TokenIds> phrases) const;
  TokenIds examples_of(const CommandTemplate& pattern) const;
  bool rules_out(const std::string& garbled, const std::string& phrase) const;
  // Returns the probabilities of the phrases that fit best, by their keys.
  std::map<std::string, double> search_phrases(const Searcher& search, const std::string& heard,
                                               const PhrasesByKey& shortlisted) const;

  const TextCodec codec_;
  const int32_t end_token_;
  const CommandSet set_;
  const TextNormaliser& normaliser_;
  std::shared_ptr<const TokenAutomaton> whole_list_;  // This is null if there are only templates.
  int most_tokens_ = 0;
};

}  // namespace pinna
