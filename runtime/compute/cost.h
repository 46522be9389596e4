// A roofline estimate of how long an op takes on a device. Programs are cut into time slices by this estimate.
#pragma once

#include "compute/device.h"
#include "compute/op_traits.h"

namespace pinna {

// Multiplies sizes in floating point, where their product cannot overflow.
template <class... Sizes>
double product_of(Sizes... sizes) {
  return (static_cast<double>(sizes) * ...);
}

// Returns the bytes of a tensor's elements, without the gaps between its rows.
double bytes_of(const Tensor& tensor);

// A back end lays out weights and KV caches as it likes, so these functions estimate a size from the precision alone.
double bytes_of(const WeightsShape& weights);
double bytes_of(const KvCacheShape& cache);
int64_t element_bytes(const KvCacheShape& cache);

Cost cost_of(const Op& op);

double estimated_seconds(const Cost& cost, const Throughput& throughput);

}  // namespace pinna
