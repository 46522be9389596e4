// Picks one of a list of commands, or none. A search that may only spell commands always finds one, so its result is
// weighed against what the model writes when it is free.
#pragma once

#include <limits>
#include <map>

#include "models/speller.h"
#include "models/whisper/window_decoder.h"

namespace pinna::whisper {

class CommandList {
 public:
  struct Evidence {
    static constexpr float none = -std::numeric_limits<float>::infinity();

    int command = -1;
    float command_logprob = none;
    float free_logprob = none;

    float score() const;
    bool matches() const;
  };

  // Fails if a command has nothing to pronounce, or if the list is too large. The references outlive it.
  CommandList(Session& session, const Tokenizer& tokenizer, const WindowDecoder& decoder,
              std::span<const std::string> commands, const Caller& caller);

  // Adds what the window gives in this language to what is `known` from others.
  Evidence weigh(const std::shared_ptr<const Window>& window, int language, Evidence known) const;

  Heard verdict(const Evidence& evidence) const;

 private:
  int find(const Hypothesis& hypothesis) const;

  Session& session_;
  const Tokenizer& tokenizer_;
  const WindowDecoder& decoder_;
  const Caller& caller_;
  const Speller speller_;
  std::vector<std::string> commands_;
  std::map<std::string, int> index_by_key_;
  std::shared_ptr<const TokenAutomaton> automaton_;
  int most_tokens_ = 0;
};

}  // namespace pinna::whisper
