#include "compute/operands.h"

#include <array>

#include "core/error.h"

namespace pinna {
namespace {

struct Field {
  const char* name;
  Tensor& tensor;
  bool written = false;
};
using Fields = std::vector<Field>;

Field output(const char* name, Tensor& tensor) { return {name, tensor, true}; }

Fields with_rules(Rules& rules, const Fields& others) {
  Fields fields{{"phases", rules.phases}, {"nodes", rules.nodes}, {"edges", rules.edges}};
  for (const Field& field : others) fields.push_back(field);
  return fields;
}

Fields fields_of(Linear& op) {
  return {{"x", op.x},          {"norm_weight", op.norm.weight}, {"norm_bias", op.norm.bias},
          {"bias", op.bias},    {"residual", op.residual},       {"slot_mapping", op.to_cache.slot_mapping},
          output("out", op.out)};
}
Fields fields_of(Conv1d& op) {
  return {{"x", op.x}, {"bias", op.bias}, {"residual", op.residual}, output("out", op.out)};
}
Fields fields_of(Attention& op) { return {{"q", op.q}, {"k", op.k}, {"v", op.v}, output("out", op.out)}; }
Fields fields_of(CachedAttention& op) {
  return {
      {"q", op.q}, {"slot_mapping", op.slot_mapping}, {"beam_indirection", op.beam_indirection}, output("out", op.out)};
}
Fields fields_of(AttentionScores& op) {
  return {{"q", op.q}, {"slot_mapping", op.slot_mapping}, output("out", op.out)};
}
Fields fields_of(Embed& op) {
  return {{"tokens", op.tokens}, {"slot_mapping", op.slot_mapping}, {"positions", op.positions}, output("out", op.out)};
}
Fields fields_of(ProcessLogits& op) {
  return with_rules(op.rules, {{"rows", op.rows}, output("logits", op.logits), output("candidates", op.candidates)});
}
Fields fields_of(AppendToken& op) {
  return with_rules(op.rules, {{"candidates", op.candidates}, output("rows", op.rows), output("choices", op.choices)});
}
Fields fields_of(BeamSelect& op) {
  return with_rules(op.rules, {{"candidates", op.candidates},
                               output("rows", op.rows),
                               output("beam_indirection", op.beam_indirection),
                               output("choices", op.choices)});
}
Fields fields_of(GatherLogprobs& op) { return {{"logits", op.logits}, {"ids", op.ids}, output("out", op.out)}; }
Fields fields_of(Add& op) { return {{"x", op.x}, {"y", op.y}, output("out", op.out)}; }
Fields fields_of(Gelu& op) { return {{"x", op.x}, {"bias", op.bias}, output("out", op.out)}; }
Fields fields_of(Geglu& op) { return {{"x", op.x}, output("out", op.out)}; }
Fields fields_of(GegluBackward& op) { return {{"x", op.x}, {"d_out", op.d_out}, output("out", op.d_x)}; }
Fields fields_of(LayerNorm& op) {
  return {{"x", op.x},
          {"residual", op.residual},
          {"norm_weight", op.norm.weight},
          {"norm_bias", op.norm.bias},
          output("sum", op.sum),
          output("out", op.out),
          output("mean", op.mean),
          output("inverse_deviation", op.inverse_deviation)};
}
Fields fields_of(Softmax& op) { return {{"x", op.x}, output("out", op.out)}; }
Fields fields_of(RowMax& op) { return {{"x", op.x}, output("out", op.out)}; }
Fields fields_of(LogSumExp& op) { return {{"x", op.x}, {"max", op.max}, output("out", op.out)}; }

Fields all_fields(Op& op) {
  return std::visit([](auto& kind) { return fields_of(kind); }, op);
}

bool same_memory(const Tensor& a, const Tensor& b) { return a.buffer == b.buffer && a.scratch == b.scratch; }

}  // namespace

const char* name_of(DType type) {
  static constexpr std::array names{"f32", "f16", "bf16", "i32"};
  return names.at(static_cast<size_t>(type));
}

const char* name_of(Precision precision) {
  static constexpr std::array names{"exact", "balanced", "fast"};
  return names.at(static_cast<size_t>(precision));
}

const char* name_of(Activation activation) {
  static constexpr std::array names{"none", "gelu_erf", "gelu_tanh", "gelu_quick", "gelu_ggml"};
  return names.at(static_cast<size_t>(activation));
}

const char* name_of(const Op& op) {
  static constexpr std::array names{"Linear",  "Conv1d",        "Attention",   "CachedAttention", "AttentionScores",
                                    "Embed",   "ProcessLogits", "AppendToken", "BeamSelect",      "GatherLogprobs",
                                    "Add",     "Gelu",          "Geglu",       "GegluBackward",   "LayerNorm",
                                    "Softmax", "RowMax",        "LogSumExp"};
  static_assert(names.size() == std::variant_size_v<Op>);
  return names.at(op.index());
}

std::string describe(const Tensor& tensor) {
  return concat(name_of(tensor.type), " [", tensor.rows, ", ", tensor.cols, "]");
}

std::vector<Operand> operands_of(const Op& op) {
  Op copy = op;
  std::vector<Operand> operands;
  for (const Field& field : all_fields(copy)) {
    if (field.tensor) operands.push_back({field.name, std::move(field.tensor), field.written});
  }
  return operands;
}

std::vector<Tensor*> tensors_of(Op& op) {
  std::vector<Tensor*> tensors;
  for (const Field& field : all_fields(op)) {
    if (field.tensor) tensors.push_back(&field.tensor);
  }
  return tensors;
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (!same_memory(a, b) || a.bytes() == 0 || b.bytes() == 0) return false;
  const Tensor& first = a.offset <= b.offset ? a : b;
  const Tensor& second = a.offset <= b.offset ? b : a;
  const int64_t distance = second.offset - first.offset;
  if (distance >= first.bytes()) return false;
  const int64_t pitch = first.stride * size_of(first.type);
  if (first.dense() || (!second.dense() && second.stride * size_of(second.type) != pitch)) return true;
  // The second view starts between the first one's ends, so it is clear only if it keeps to the gaps between rows.
  const int64_t column = distance % pitch;
  const int64_t width = second.dense() ? second.bytes() : second.cols * size_of(second.type);
  return column < first.cols * size_of(first.type) || column + width > pitch;
}

bool same_view(const Tensor& a, const Tensor& b) {
  return same_memory(a, b) && a.offset == b.offset && a.type == b.type && a.rows == b.rows && a.cols == b.cols &&
         (a.stride == b.stride || a.rows <= 1);
}

}  // namespace pinna
