// Tells a decoder that is caught in a loop from a speaker who repeats themselves.
#pragma once

#include <optional>
#include <string_view>

#include "models/whisper/search.h"

namespace pinna::whisper {

// openai/whisper's measure of repetition: the text's bytes over what zlib makes of them.
float compression_ratio(std::string_view text);

// Whether the text has a sentence's worth of the history, token for token.
bool echoes(const Hypothesis& hypothesis, std::span<const int32_t> history, const SpecialTokens& special);

// Whether some words come so many times in a row that the model may have lost count, case and punctuation apart.
bool repeats_past_counting(const Hypothesis& hypothesis, const Tokenizer& tokenizer);

// Whether its last words repeat those just before them, or its opening: the usual fault of a fitted window.
bool ends_in_repeat(const Hypothesis& hypothesis, const Tokenizer& tokenizer);

// If the text ends in repeats that nobody could have spoken, how many of the tokens come before the first repeat.
// Real repeats take time, and the model stops after them; so a loop is repeats that ran out of room, or came faster
// than speech does.
std::optional<size_t> find_loop(const Hypothesis& hypothesis, const SpecialTokens& special, int64_t speech_ms);

}  // namespace pinna::whisper
