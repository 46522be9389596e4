#include "compute/cost.h"

#include <algorithm>

#include "compute/operands.h"

namespace pinna {
namespace {

template <class... Sizes>
double product(Sizes... sizes) {
  return (static_cast<double>(sizes) * ...);
}

double tensor_bytes(const Tensor& tensor) { return product(tensor.rows, tensor.cols, size_of(tensor.type)); }

int64_t operand_size(Precision precision) { return precision == Precision::exact ? 4 : 2; }

Cost matrix_product(int64_t rows, const WeightsShape& weights) {
  return {product(2, rows, weights.rows, weights.cols), bytes_of(weights)};
}

// What an op costs besides reading and writing each of its tensors once.
struct FurtherCost {
  Cost operator()(const Linear& op) const {
    Cost cost = matrix_product(op.x.rows, op.weights->shape);
    if (const auto& cache = op.to_cache.cache) {
      cost.bytes += product(op.x.rows, op.weights->shape.rows - op.out.cols, operand_size(cache->shape.precision));
    }
    return cost;
  }

  Cost operator()(const Conv1d& op) const { return matrix_product(op.out.rows, op.weights->shape); }

  Cost operator()(const Attention& op) const {
    const int64_t hidden_keys = op.causal ? op.q.rows / op.batches / 2 : 0;
    return {.flops = product(4, op.q.rows, op.k.rows / op.batches - hidden_keys, op.q.cols)};
  }

  Cost operator()(const CachedAttention& op) const {
    const KvCacheShape& cache = op.cache->shape;
    return {product(4, op.q.rows, cache.positions, cache.width()),
            product(2, op.q.rows / op.group, cache.positions, cache.width(), operand_size(cache.precision))};
  }

  Cost operator()(const AttentionScores& op) const {
    return {product(2, op.q.rows, op.out.cols, KvCacheShape::head_size),
            product(op.out.cols, KvCacheShape::head_size, operand_size(op.cache->shape.precision))};
  }

  // A row reads one row of each table, not all of the positions.
  Cost operator()(const Embed& op) const { return {.bytes = 2 * tensor_bytes(op.out) - tensor_bytes(op.positions)}; }

  // Likewise, little of the rules is read.
  template <class Other>
  Cost operator()([[maybe_unused]] const Other& op) const {
    if constexpr (requires { op.rules; }) {
      return {.bytes = -tensor_bytes(op.rules.phases) - tensor_bytes(op.rules.nodes) - tensor_bytes(op.rules.edges)};
    }
    return {};
  }
};

}  // namespace

double bytes_of(const WeightsShape& weights) {
  return product(weights.rows, weights.cols,
                 weights.precision == Precision::fast ? 1 : operand_size(weights.precision));
}

double bytes_of(const KvCacheShape& cache) {
  return product(2, cache.layers, cache.slots, cache.positions, cache.width(), operand_size(cache.precision));
}

Cost cost_of(const Op& op) {
  Cost cost = std::visit(FurtherCost{}, op);
  for (const Operand& operand : operands_of(op)) cost.bytes += tensor_bytes(operand.tensor);
  return cost;
}

double estimated_seconds(const Cost& cost, const Throughput& throughput) {
  return throughput.op_seconds + std::max(cost.flops / throughput.flops, cost.bytes / throughput.bytes);
}

}  // namespace pinna
