// Each row op's bandwidth beside that of a plain copy, on tensors far larger than the caches.
#pragma once

#include "compute/device.h"

namespace pinna::bench {

void print_row_ops(Device& device, Precision precision, bool json);

}  // namespace pinna::bench
