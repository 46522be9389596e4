#include "compute/cost.h"

#include <algorithm>

namespace pinna {
namespace {

int64_t float_bytes(Precision precision) { return size_of(precision == Precision::exact ? DType::f32 : DType::f16); }

}  // namespace

double bytes_of(const Tensor& tensor) { return product_of(tensor.rows, tensor.cols, size_of(tensor.type)); }

double bytes_of(const WeightsShape& weights) {
  return product_of(weights.rows, weights.cols,
                    weights.precision == Precision::fast ? 1 : float_bytes(weights.precision));
}

double bytes_of(const KvCacheShape& cache) {
  return product_of(2, cache.layers, cache.slots, cache.positions, cache.width(), element_bytes(cache));
}

int64_t element_bytes(const KvCacheShape& cache) { return float_bytes(cache.precision); }

Cost cost_of(const Op& op) {
  const OpTraits traits = traits_of(op);
  Cost cost = traits.extra_cost();
  for (const Operand& operand : traits.operands) {
    if (operand.role != Role::lookup) cost.bytes += bytes_of(operand.tensor);
  }
  return cost;
}

double estimated_seconds(const Cost& cost, const Throughput& throughput) {
  return throughput.op_seconds + std::max(cost.flops / throughput.flops, cost.bytes / throughput.bytes);
}

}  // namespace pinna
