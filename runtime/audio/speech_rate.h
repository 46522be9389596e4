// After AudioConverter all audio is mono at 16 kHz, and positions in it are counted in those samples.
#pragma once

#include <cstdint>

namespace pinna {

inline constexpr int64_t speech_rate = 16000;

constexpr int64_t samples_from_ms(int64_t ms) { return ms * (speech_rate / 1000); }
constexpr int64_t ms_from_samples(int64_t samples) { return samples / (speech_rate / 1000); }

}  // namespace pinna
