// Picks one of a list of commands, or none. A search that may only spell commands always finds one, so its result is
// weighed against the free text: what the model writes when nothing constrains it.
#pragma once

#include <limits>
#include <map>

#include "decoding/search.h"
#include "text/text_codec.h"
#include "text/text_normaliser.h"

namespace pinna {

struct CommandMatch {
  int command = -1;  // This is an index into the list, or -1 if nothing matched.
  // This is 1 for a command that is as likely as the free text, and 0.5 at the edge of a match. Without a match, it is
  // the score of the best command.
  float score = 0;
  bool doubtful = false;  // A pass over the model's full window might decide otherwise.
};

class CommandList {
 public:
  static constexpr float infinity = std::numeric_limits<float>::infinity();

  // Runs a search over one utterance. It fills in the prompt and the phase, and keeps the other options.
  using Searcher = std::function<SearchResult(SearchOptions)>;

  struct Evidence {
    int command = -1;  // This is the best command, however bad it is.
    // The shortfall is how much less likely a command is than the free text, plus a penalty for sounding unlike it.
    float shortfall = infinity;
    float runner_up_shortfall = infinity;
    float baseline = -infinity;  // This is the free text's log-probability.
    float no_speech_probability = 0;
    bool whole = false;  // The free text ended in time, and has no words beyond the best command's.

    bool matches() const;
    CommandMatch verdict() const;
  };

  // Fails if a command has nothing to pronounce or the list is too large. It calls `warn` for each command that is
  // spoken like an earlier one.
  CommandList(TextCodec codec, int32_t end_token, std::span<const std::string> commands,
              const std::function<void(std::string)>& warn);

  // `known_baseline` comes from an attempt in another language: a command must stand up to the better free text.
  Evidence weigh(const Searcher& search, float known_baseline = -infinity) const;

 private:
  std::shared_ptr<const TokenAutomaton> automaton_of(std::span<const TokenIds> phrases) const;
  std::shared_ptr<const TokenAutomaton> shortlist(const std::string& heard) const;
  // Returns the probabilities of the commands that fit best, by their keys.
  std::map<std::string, double> search_list(const Searcher& search, const std::string& heard) const;

  const TextCodec codec_;
  const int32_t end_token_;
  const TextNormaliser normaliser_;
  std::vector<std::string> commands_;
  std::vector<std::vector<std::string>> spellings_;
  std::map<std::string, int> index_by_key_;
  std::shared_ptr<const TokenAutomaton> whole_list_;
  int most_tokens_ = 0;
};

}  // namespace pinna
