// The CAM++ family of speaker encoders. A model is one PyTorch state dict, or a folder that holds one.
#pragma once

#include "models/registry.h"

namespace pinna::campplus {

ModelFamily family();

}  // namespace pinna::campplus
