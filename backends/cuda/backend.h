// NVIDIA GPUs from Turing on, through the driver alone.
#pragma once

#include "compute/backend.h"

namespace pinna::cuda {

Backend backend();

}  // namespace pinna::cuda
