// What a job's options mean to a transducer, and how its emissions become tokens.
#pragma once

#include "models/parakeet/session.h"

namespace pinna::parakeet {

struct DecodingTask {
  // Fails if the options name a language that the model does not know.
  DecodingTask(const Session& session, const TranscribeOptions& options);

  std::string language;  // This labels the text, unless the model names a language itself.
  int64_t prompt = 0;
  std::shared_ptr<const TokenAutomaton> automaton;  // This is null unless the options boost phrases.
};

// Returns the emissions with their probabilities and times, but without their texts. Their first frame starts at
// `from_ms`. If one of them names a language, `language` becomes that.
std::vector<Token> labels_of(const Session& session, std::span<const Emission> emissions, int64_t from_ms,
                             std::string& language);

}  // namespace pinna::parakeet
