// The family of wav2vec2 and HuBERT, as the engine sees it.
#pragma once

#include "models/registry.h"
#include "models/wav2vec2/checkpoint.h"

namespace pinna::wav2vec2 {

ModelFamily family();

std::unique_ptr<ModelFiles> model_files(Checkpoint checkpoint);

}  // namespace pinna::wav2vec2
