// The Whisper family, behind the SpeechModel interface.
#pragma once

#include "models/registry.h"
#include "models/whisper/checkpoint.h"

namespace pinna::whisper {

ModelFamily family();

// Wraps a checkpoint that is already open, such as one of random weights.
std::unique_ptr<ModelFiles> model_files(Checkpoint checkpoint);

// Returns a checkpoint's shape, and the windows and memory that it would have on a device with these capabilities.
ModelInfo describe(const Checkpoint& checkpoint, const ModelOptions& options, const DeviceCapabilities& device);

}  // namespace pinna::whisper
