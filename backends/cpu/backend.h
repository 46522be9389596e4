// The CPU back end.
#pragma once

#include "compute/backend.h"

namespace pinna::cpu {

// The CPU back end always lists exactly one device.
Backend backend();

}  // namespace pinna::cpu
