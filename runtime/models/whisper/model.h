// Whisper behind the SpeechModel interface.
#pragma once

#include "models/speech_model.h"
#include "models/whisper/checkpoint.h"

namespace pinna::whisper {

// Its shape, and the windows and memory that it would have on a device of this kind.
ModelInfo describe(const Checkpoint& checkpoint, const ModelOptions& options, DeviceKind kind);

std::unique_ptr<ModelFiles> model_files(Checkpoint checkpoint);

}  // namespace pinna::whisper
