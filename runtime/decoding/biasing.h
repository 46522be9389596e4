// Contextual biasing: makes decoding favour the names and jargon of the `boost` option.
#pragma once

#include "decoding/token_automaton.h"
#include "text/text_codec.h"

namespace pinna {

// Returns an automaton that biases the phrases in the spellings that running text would give them. A beam search gets
// a stronger bias than a lone hypothesis, since it can recover from a wrong start.
TokenAutomaton biasing_automaton(const TextCodec& codec, std::span<const std::string> phrases, bool beams);

}  // namespace pinna
