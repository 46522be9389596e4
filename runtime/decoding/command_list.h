// Picks one of an app's commands, or none. A search that may only spell commands always finds one, so its result is
// weighed against the free text: what the model writes when nothing constrains it.
#pragma once

#include <limits>
#include <map>

#include "decoding/search.h"
#include "text/template_index.h"
#include "text/text_codec.h"

namespace pinna {

// The commands that an app listens for. They are numbered in this order: the phrases, and then the templates.
struct Commands {
  bool empty() const { return phrases.empty() && templates.empty(); }

  std::vector<std::string> phrases;
  std::string templates;  // There is one on each line.
};

struct CommandMatch {
  CommandPhrase phrase;  // Its `command` is -1 if nothing matched.
  std::string heard;     // This is the free text.
  // This is 1 for a command that is as likely as the free text, and 0.5 at the edge of a match. Without a match, it is
  // the score of the best command, or 0 if the free text rules that out.
  float score = 0;
  bool doubtful = false;  // A pass over the model's full window might decide otherwise.
};

class CommandList {
 public:
  static constexpr float infinity = std::numeric_limits<float>::infinity();

  // Runs a search over one utterance. It puts its start tokens after the prompt, sets the phase, and keeps the rest.
  using Searcher = std::function<SearchResult(SearchOptions)>;

  struct Evidence {
    CommandPhrase best;  // This is the best command, however bad it is.
    std::string heard;
    // The shortfall is how much less likely a command is than the free text, plus a penalty for sounding unlike it.
    float shortfall = infinity;
    float runner_up_shortfall = infinity;
    float baseline = -infinity;  // This is the free text's log-probability.
    float no_speech_probability = 0;
    // The free text ended in time, has no words beyond the best command's, and does not contradict it.
    bool consistent = false;
    bool repeats = false;  // The free text says something twice, which is the usual fault of a fitted window.

    bool matches() const;
    CommandMatch verdict() const;
  };

  // Fails if a phrase has nothing to pronounce, a template is wrong, or the list is too large. It calls `warn` for each
  // phrase that is spoken like an earlier one.
  CommandList(TextCodec codec, int32_t end_token, const Commands& commands,
              const std::function<void(std::string)>& warn);

  // `known_baseline` comes from an attempt in another language: a command must stand up to the better free text.
  Evidence weigh(const Searcher& search, int64_t utterance_ms, float known_baseline = -infinity) const;

  // Gives an utterance that nearly matched a template a second chance: it is decoded freely again, with examples of the
  // template as the prompt. That helps the model with rare words and with numbers, but it also makes a near miss look
  // likely, so only a text that spells a command is a match. Otherwise the result is `first`.
  Evidence weigh_with_examples(const Searcher& search, const Evidence& first) const;

 private:
  using PhrasesByKey = std::map<std::string, CommandPhrase>;

  struct Listed {
    std::string text;
    std::string phonetic_key;
  };

  void index_phrases(std::span<const std::string> phrases, const std::function<void(std::string)>& warn);
  std::string sound_of(std::string_view text) const;
  std::shared_ptr<const TokenAutomaton> automaton_of(std::span<const TokenIds> phrases) const;
  TokenIds examples_of(const CommandTemplate& pattern) const;
  bool rules_out(const std::string& garbled, const std::string& phrase) const;
  PhrasesByKey shortlist(const std::string& heard) const;
  std::optional<CommandPhrase> find(const std::string& key, const PhrasesByKey& shortlisted) const;
  // Returns the probabilities of the phrases that fit best, by their keys.
  std::map<std::string, double> search_phrases(const Searcher& search, const std::string& heard,
                                               const PhrasesByKey& shortlisted) const;

  const TextCodec codec_;
  const int32_t end_token_;
  const TextNormaliser normaliser_;
  const std::vector<CommandTemplate> templates_;
  const TemplateIndex templates_by_letters_;
  const TemplateIndex templates_by_sound_;
  std::vector<Listed> listed_;
  std::map<std::string, int> index_by_key_;
  std::shared_ptr<const TokenAutomaton> whole_list_;  // This is null if there are only templates.
  int most_tokens_ = 0;
};

}  // namespace pinna
