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

// Real repeats take time, and the model stops after them. So repeats are a loop if they ran out of room, or came
// faster than speech does.
bool overruns(const Hypothesis& hypothesis, const SpecialTokens& special, int64_t speech_ms);

// If the text ends in the same tokens over and over, how many tokens come before the first repeat.
std::optional<size_t> start_of_final_repeats(const Hypothesis& hypothesis, const SpecialTokens& special);

}  // namespace pinna::whisper
