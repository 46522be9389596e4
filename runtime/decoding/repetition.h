// Tells a decoder that is caught in a loop from a speaker who repeats themselves.
#pragma once

#include <optional>
#include <string_view>

#include "decoding/hypothesis.h"
#include "text/text_codec.h"

namespace pinna {

// Returns openai/whisper's measure of repetition: the text's size divided by its size after zlib has compressed it.
float compression_ratio(std::string_view text);

// Returns whether the hypothesis has a sentence's worth of the history's text, token for token.
bool repeats_history(const Hypothesis& hypothesis, std::span<const int32_t> history, const TextCodec& codec);

// Returns whether some words come four or more times in a row, whatever their case and punctuation. A model tends to
// lose count of such a run.
bool has_long_run_of_repeats(const Hypothesis& hypothesis, const TextCodec& codec);

// Returns whether the last words repeat those just before them, or the opening words. That is the usual fault of a
// window that is shorter than those which the model was trained on.
bool ends_in_repeat(const Hypothesis& hypothesis, const TextCodec& codec);

// Returns whether the hypothesis ran out of room, or has more tokens than anyone could say in the time. Repeats that
// were really spoken do neither.
bool outruns_speech(const Hypothesis& hypothesis, const TextCodec& codec, int64_t speech_ms);

// If the text ends in the same tokens over and over, returns how many tokens come before the first repeat.
std::optional<size_t> start_of_final_repeats(const Hypothesis& hypothesis, const TextCodec& codec);

}  // namespace pinna
