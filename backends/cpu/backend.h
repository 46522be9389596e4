// The CPU back end.
#pragma once

#include "compute/backend.h"

namespace pinna::cpu {

// Its one device is always there.
Backend backend();

}  // namespace pinna::cpu
