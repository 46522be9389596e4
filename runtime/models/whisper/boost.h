// Names and jargon that decoding favours.
#pragma once

#include "decoding/token_automaton.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {

// The phrases in the spellings that running text would give them, for a beam search or for a lone hypothesis.
TokenAutomaton boost_automaton(const Tokenizer& tokenizer, std::span<const std::string> phrases, bool beams);

}  // namespace pinna::whisper
