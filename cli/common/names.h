// The names that the programs use for the API's enumerations. Unless noted, a name's index is the value it stands for.
#pragma once

#include <array>

namespace pinna::demo {

inline constexpr std::array backend_names{"auto", "cpu", "cuda", "vulkan"};
inline constexpr std::array precision_names{"balanced", "exact", "fast"};
inline constexpr std::array device_kind_names{"CPU", "discrete GPU", "integrated GPU", "software GPU"};

// The first name stands for PINNA_SAMPLES_S16LE. FFmpeg uses the same names for its raw formats.
inline constexpr std::array sample_format_names{"s16le", "s24le", "s32le", "f32le", "u8", "mulaw", "alaw"};

// A name's index is the position of its bit in pinna_model_info's `capabilities`.
inline constexpr std::array capability_names{"transcribe", "commands", "encode", "embed", "classify-frames"};

}  // namespace pinna::demo
