// NVIDIA's FastConformer models: Parakeet, with a TDT, an RNN-T or a CTC head, and the cache-aware Nemotron.
#pragma once

#include "models/parakeet/checkpoint.h"
#include "models/registry.h"

namespace pinna::parakeet {

ModelFamily family();

std::unique_ptr<ModelFiles> model_files(Checkpoint checkpoint);

ModelInfo describe(const Checkpoint& checkpoint, const ModelOptions& options, const DeviceCapabilities& device);

}  // namespace pinna::parakeet
