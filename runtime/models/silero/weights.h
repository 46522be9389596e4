// The weights of Silero VAD, which the build embeds in the library as a safetensors file.
#pragma once

#include "audio/vad/vad.h"

namespace pinna {

// Returns false in a build that was configured without the weights.
bool has_vad_weights();

// Returns a reader of the embedded weights, or fails as `unavailable` in a build without them.
VadWeights vad_weights();

}  // namespace pinna
