// A toy model family, which shows all that a new family has to provide. It transcribes tones as the names of notes: a
// convolution halves the frame rate, a linear head scores a blank and each note, and greedy CTC decoding spells them.
//
// Its folder has a config.json whose model_type is "toy", and a model.safetensors with conv.weight, head.weight and
// head.bias.
#pragma once

#include <array>

#include "models/registry.h"

namespace pinna::toy {

inline constexpr int mels = 8;
inline constexpr int subsampling = 2;
// Label 0 is CTC's blank.
inline constexpr std::array labels = {"", " do", " re", " mi", " fa", " sol", " la", " ti"};

ModelFamily family();

}  // namespace pinna::toy
