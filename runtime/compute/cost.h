// The least work that an op must do, and the time that this takes on a device.
#pragma once

#include "compute/device.h"

namespace pinna {

struct Cost {
  double flops = 0;  // of matrix products only
  double bytes = 0;  // each operand once
};

// Weights and caches are taken to be as wide as their precision suggests. The positions that a row attends to are
// known to the device alone, so all of the cache's are counted.
Cost cost_of(const Op& op);

double estimated_seconds(const Cost& cost, const Throughput& throughput);

}  // namespace pinna
