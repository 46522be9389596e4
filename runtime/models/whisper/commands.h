// Picks one of a list of commands, or none. A search that may only spell commands always finds one, so its result is
// weighed against what the model writes when it is free.
#pragma once

#include <limits>
#include <map>

#include "models/whisper/window_decoder.h"
#include "text/text_normaliser.h"

namespace pinna::whisper {

class CommandList {
 public:
  static constexpr float infinity = std::numeric_limits<float>::infinity();

  struct Evidence {
    int command = -1;                 // the best, however bad
    float shortfall = infinity;       // how much less likely it is than the free text, and how unlike in sound
    float next_shortfall = infinity;  // the second best's
    float baseline = -infinity;       // the free text's log-probability
    float no_speech_probability = 0;
    bool whole = false;  // the free text was not much longer than the longest command, nor the best with more words

    bool matches() const;
  };

  // Fails if a command has nothing to pronounce, or if the list is too large, and warns of commands that are
  // alike. The references outlive it.
  CommandList(Session& session, const Tokenizer& tokenizer, const WindowDecoder& decoder,
              std::span<const std::string> commands, Listener& listener, const JobContext& job_context);

  // `known_baseline` is from a try in another language: a command has to stand up to the better free text.
  Evidence weigh(const std::shared_ptr<const Window>& window, int language, float known_baseline = -infinity) const;

  // The score is 1 for a command that is as good as the free text, and 0.5 at the edge of a match.
  Heard verdict(const Evidence& evidence) const;

 private:
  std::shared_ptr<const TokenAutomaton> automaton_of(std::span<const TokenIds> phrases) const;
  std::shared_ptr<const TokenAutomaton> shortlist(const std::string& heard) const;
  // The probabilities of the commands that fit best, by their keys.
  std::map<std::string, double> search_list(const std::shared_ptr<const Window>& window, SearchOptions options,
                                            const std::string& heard) const;
  std::string key_of(const Hypothesis& hypothesis) const;

  Session& session_;
  const Tokenizer& tokenizer_;
  const WindowDecoder& decoder_;
  const JobContext& job_context_;
  const TextNormaliser normaliser_;
  std::vector<std::string> commands_;
  std::vector<std::vector<std::string>> spellings_;
  std::map<std::string, int> index_by_key_;
  std::shared_ptr<const TokenAutomaton> whole_list_;
  int most_tokens_ = 0;
};

}  // namespace pinna::whisper
