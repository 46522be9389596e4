// The one timeline of everything past the converter: mono samples at 16 kHz.
#pragma once

#include <cstdint>

namespace pinna {

inline constexpr int64_t speech_rate = 16000;

constexpr int64_t samples_from_ms(int64_t ms) { return ms * (speech_rate / 1000); }
constexpr int64_t ms_from_samples(int64_t samples) { return samples / (speech_rate / 1000); }

}  // namespace pinna
