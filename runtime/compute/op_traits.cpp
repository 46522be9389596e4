#include "compute/op_traits.h"

#include <algorithm>

#include "compute/cost.h"

namespace pinna {
namespace {

Operand input(const char* name, const Tensor& tensor) { return {name, tensor}; }
Operand parameter(const char* name, const Tensor& tensor) { return {name, tensor, Role::parameter}; }
Operand lookup(const char* name, const Tensor& tensor) { return {name, tensor, Role::lookup}; }

Operand output(const char* name, const Tensor& tensor, std::vector<const Tensor*> may_overwrite = {},
               Aliasing aliasing = Aliasing::same_view) {
  return {name, tensor, Role::rows, true, std::move(may_overwrite), aliasing};
}

std::vector<Operand> with_rules(const Rules& rules, std::vector<Operand> operands) {
  operands.push_back(lookup("phases", rules.phases));
  operands.push_back(lookup("nodes", rules.nodes));
  operands.push_back(lookup("edges", rules.edges));
  return operands;
}

Cost matmul_cost(int64_t rows, const WeightsShape& weights) {
  return {product_of(2, rows, weights.rows, weights.cols), bytes_of(weights)};
}

// ---- Matrix multiplications and attention

OpTraits declare(const Linear& op) {
  return {.name = "Linear",
          .operands = {input("x", op.x), parameter("norm_weight", op.norm.weight), parameter("norm_bias", op.norm.bias),
                       parameter("bias", op.bias), input("residual", op.residual),
                       input("slot_mapping", op.to_cache.slot_mapping), output("out", op.out, {&op.residual})},
          .rows = op.x.rows,
          .row_wise = true,
          .extra_cost = [&op] {
            Cost cost = matmul_cost(op.x.rows, op.weights->shape);
            if (const auto& cache = op.to_cache.cache) {
              cost.bytes += product_of(op.x.rows, op.weights->shape.rows - op.out.cols, element_bytes(cache->shape));
            }
            return cost;
          }};
}

OpTraits declare(const Conv& op) {
  return {.name = "Conv",
          .operands = {input("x", op.x), input("lengths", op.shape.lengths), parameter("bias", op.bias),
                       input("residual", op.residual), output("out", op.out, {&op.residual})},
          .rows = op.out.rows,
          .extra_cost = [&op] { return matmul_cost(op.out.rows, op.weights->shape); }};
}

OpTraits declare(const Im2col& op) {
  return {.name = "Im2col",
          .operands = {input("x", op.x), input("lengths", op.shape.lengths), output("out", op.out)},
          .rows = op.out.rows};
}

OpTraits declare(const DepthwiseConv& op) {
  std::vector<Operand> operands{op.source ? output("x", op.x) : input("x", op.x), parameter("weights", op.weights),
                                input("lengths", op.shape.lengths), parameter("bias", op.bias), output("out", op.out)};
  if (const std::optional<Conv>& source = op.source) {
    operands.push_back(input("source_x", source->x));
    operands.push_back(input("source_lengths", source->shape.lengths));
    operands.push_back(parameter("source_bias", source->bias));
  }
  return {.name = "DepthwiseConv", .operands = std::move(operands), .rows = op.out.rows, .extra_cost = [&op] {
            Cost cost = op.source ? matmul_cost(op.x.rows, op.source->weights->shape) : Cost{};
            cost.flops += product_of(2, op.out.rows, op.out.cols, op.weights.rows);
            return cost;
          }};
}

// Only the device knows the lengths, so the cost counts the padding too.
double attention_flops(const Attention& op) {
  const int64_t masked_keys = op.causal ? op.q.rows / op.batches / 2 : 0;  // for the average query
  double keys = product_of(op.k.rows / op.batches - masked_keys);
  if (op.window) keys = std::min(keys, product_of(op.window->before + op.window->after + 1, op.window->chunk));
  return product_of(op.positions ? 6 : 4, op.q.rows, keys, op.q.cols);
}

OpTraits declare(const Attention& op) {
  return {
      .name = "Attention",
      .operands = {input("q", op.q), input("k", op.k), input("v", op.v), input("lengths", op.lengths),
                   input("first_keys", op.first_keys), parameter("bias", op.bias), parameter("positions", op.positions),
                   parameter("position_bias", op.position_bias), output("out", op.out)},
      .rows = op.q.rows,
      .extra_cost = [&op] { return Cost{.flops = attention_flops(op)}; }};
}

// Only the device knows how many positions a row attends to, so the cost counts all of the cache's positions.
OpTraits declare(const CachedAttention& op) {
  return {.name = "CachedAttention",
          .operands = {input("q", op.q), input("slot_mapping", op.slot_mapping),
                       input("beam_indirection", op.beam_indirection), output("out", op.out)},
          .rows = op.q.rows,
          .row_wise = op.group == 1,
          .extra_cost = [&op] {
            const KvCacheShape& cache = op.cache->shape;
            return Cost{product_of(4, op.q.rows, cache.positions, cache.width()),
                        product_of(2, op.q.rows / op.group, cache.positions, cache.width(), element_bytes(cache))};
          }};
}

OpTraits declare(const AttentionScores& op) {
  return {.name = "AttentionScores",
          .operands = {input("q", op.q), input("slot_mapping", op.slot_mapping), output("out", op.out)},
          .rows = op.q.rows,
          .row_wise = true,
          .extra_cost = [&op] {
            return Cost{product_of(2, op.q.rows, op.out.cols, KvCacheShape::head_size),
                        product_of(op.out.cols, KvCacheShape::head_size, element_bytes(op.cache->shape))};
          }};
}

// ---- Decoding

// Each row reads one row of the token table and one of the position table, each about as large as its result.
OpTraits declare(const Embed& op) {
  return {.name = "Embed",
          .operands = {input("tokens", op.tokens), input("slot_mapping", op.slot_mapping),
                       lookup("positions", op.positions), output("out", op.out)},
          .rows = op.tokens.rows,
          .row_wise = true,
          .extra_cost = [&op] { return Cost{.bytes = 2 * bytes_of(op.out)}; }};
}

OpTraits declare(const ProcessLogits& op) {
  return {.name = "ProcessLogits",
          .operands = with_rules(
              op.rules, {input("rows", op.rows), output("logits", op.logits), output("candidates", op.candidates)}),
          .rows = op.rows.rows,
          .row_wise = true};
}

OpTraits declare(const AppendToken& op) {
  return {.name = "AppendToken",
          .operands = with_rules(
              op.rules, {input("candidates", op.candidates), output("rows", op.rows), output("choices", op.choices)}),
          .rows = op.rows.rows,
          .row_wise = true};
}

OpTraits declare(const BeamSelect& op) {
  return {.name = "BeamSelect",
          .operands =
              with_rules(op.rules, {input("candidates", op.candidates), output("rows", op.rows),
                                    output("beam_indirection", op.beam_indirection), output("choices", op.choices)}),
          .rows = op.rows.rows};
}

OpTraits declare(const LstmCell& op) {
  return {.name = "LstmCell",
          .operands = {input("gates", op.gates), input("active", op.active), output("cell", op.cell),
                       output("hidden", op.hidden)},
          .rows = op.gates.rows,
          .row_wise = true};
}

OpTraits declare(const TransducerStep& op) {
  return {.name = "TransducerStep",
          .operands = {input("logits", op.logits), parameter("durations", op.durations), lookup("nodes", op.nodes),
                       lookup("edges", op.edges), output("rows", op.rows), output("emissions", op.emissions)},
          .rows = op.logits.rows,
          .row_wise = true};
}

OpTraits declare(const GatherLogprobs& op) {
  return {.name = "GatherLogprobs",
          .operands = {input("logits", op.logits), input("ids", op.ids), output("out", op.out)},
          .rows = op.logits.rows,
          .row_wise = true};
}

// ---- Moving data

OpTraits row_op(const char* name, const Tensor& x, std::vector<Operand> operands) {
  return {.name = name, .operands = std::move(operands), .rows = x.rows, .row_wise = true};
}

OpTraits declare(const Copy& op) { return row_op("Copy", op.x, {input("x", op.x), output("out", op.out)}); }

OpTraits declare(const Transpose& op) {
  return {.name = "Transpose", .operands = {input("x", op.x), output("out", op.out)}, .rows = op.out.rows};
}

OpTraits declare(const Gather& op) {
  const Operand x = op.axis == Axis::rows ? lookup("x", op.x) : input("x", op.x);
  return row_op("Gather", op.out, {x, input("indices", op.indices), output("out", op.out)});
}

// ---- Statistics over time

OpTraits declare(const Moments& op) {
  return {.name = "Moments",
          .operands = {input("x", op.x), input("lengths", op.lengths), output("mean", op.mean),
                       output("deviation", op.deviation)},
          .rows = op.mean.rows};
}

// The op reads x twice: once for the statistics, and once for the result.
OpTraits declare(const GroupNorm& op) {
  return {.name = "GroupNorm",
          .operands = {input("x", op.x), input("lengths", op.lengths), parameter("norm_weight", op.norm.weight),
                       parameter("norm_bias", op.norm.bias), output("out", op.out, {&op.x})},
          .rows = op.x.rows,
          .extra_cost = [&op] { return Cost{.bytes = bytes_of(op.x)}; }};
}

// ---- Elementwise ops

// Add or Multiply. The op cannot be cut between any two rows if each row of y serves several rows of x.
template <class Binary>
OpTraits binary_op(const char* name, const Binary& op) {
  const Operand y = op.y.rows == 1 ? parameter("y", op.y) : input("y", op.y);
  OpTraits traits = row_op(name, op.x, {input("x", op.x), y, output("out", op.out, {&op.x, &op.y})});
  traits.row_wise = op.y.rows <= 1 || op.y.rows == op.x.rows;
  return traits;
}

OpTraits declare(const Add& op) { return binary_op("Add", op); }
OpTraits declare(const Multiply& op) { return binary_op("Multiply", op); }

OpTraits declare(const Activate& op) {
  return row_op(
      "Activate", op.x,
      {input("x", op.x), parameter("weight", op.weight), parameter("bias", op.bias), output("out", op.out, {&op.x})});
}

OpTraits declare(const Glu& op) {
  return row_op("Glu", op.x, {input("x", op.x), output("out", op.out, {&op.x}, Aliasing::same_start)});
}

// The public API calls d_x `out`, and error messages must use the name that the caller knows.
OpTraits declare(const GluBackward& op) {
  return row_op("GluBackward", op.x, {input("x", op.x), input("d_out", op.d_out), output("out", op.d_x, {&op.x})});
}

// ---- Norms and reductions along a row

OpTraits declare(const LayerNorm& op) {
  return row_op("LayerNorm", op.x,
                {input("x", op.x), input("residual", op.residual), parameter("norm_weight", op.norm.weight),
                 parameter("norm_bias", op.norm.bias), output("sum", op.sum, {&op.x, &op.residual}),
                 output("out", op.out, {&op.x, &op.residual}), output("mean", op.mean),
                 output("inverse_deviation", op.inverse_deviation)});
}

OpTraits declare(const ResidualNorm& op) {
  return row_op("ResidualNorm", op.x,
                {output("x", op.x), input("partials", op.partials), parameter("bias", op.bias),
                 parameter("x_norm_weight", op.x_norm.weight), parameter("x_norm_bias", op.x_norm.bias),
                 parameter("out_norm_weight", op.out_norm.weight), parameter("out_norm_bias", op.out_norm.bias),
                 output("out", op.out)});
}

OpTraits declare(const Softmax& op) {
  return row_op("Softmax", op.x, {input("x", op.x), output("out", op.out, {&op.x})});
}

OpTraits declare(const RowMax& op) { return row_op("RowMax", op.x, {input("x", op.x), output("out", op.out)}); }

OpTraits declare(const LogSumExp& op) {
  return row_op("LogSumExp", op.x, {input("x", op.x), input("max", op.max), output("out", op.out)});
}

OpTraits declare(const TopK& op) {
  return row_op("TopK", op.x, {input("x", op.x), output("values", op.values), output("indices", op.indices)});
}

}  // namespace

OpTraits traits_of(const Op& op) {
  OpTraits traits = std::visit([](const auto& kind) { return declare(kind); }, op);
  std::vector<Operand> present;
  for (Operand& operand : traits.operands) {
    if (operand.tensor) present.push_back(std::move(operand));
  }
  traits.operands = std::move(present);
  return traits;
}

}  // namespace pinna
