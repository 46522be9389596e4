// The least work that an op must do, and the time that this takes on a device.
#pragma once

#include "compute/device.h"

namespace pinna {

struct Cost {
  double flops = 0;  // of matrix products only
  double bytes = 0;  // each operand once
};

// Taken to be as wide as their precision suggests: a back end's layout is its own.
double bytes_of(const WeightsShape& weights);
double bytes_of(const KvCacheShape& cache);

// The positions that a row attends to are known to the device alone, so all of the cache's are counted.
Cost cost_of(const Op& op);

double estimated_seconds(const Cost& cost, const Throughput& throughput);

}  // namespace pinna
