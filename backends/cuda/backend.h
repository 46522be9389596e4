// The back end for NVIDIA GPUs from Turing on. It needs only the driver, not the CUDA runtime or any NVIDIA library.
#pragma once

#include "compute/backend.h"

namespace pinna::cuda {

Backend backend();

}  // namespace pinna::cuda
