#include "backends/ops/expectation.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "backends/ops/tolerances.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::test {
namespace {

DType stored_type(const Write& write, const Value& value) {
  return value.kind == Value::Kind::float_bits ? DType::f32 : write.tensor.type;
}

// Stores the reference's results in host memory, so that later ops of the case read them.
void commit(const Write& write) {
  for (int64_t index = 0; index < write.count(); ++index) {
    const Value& value = (*write.values)[index];
    if (value.kind == Value::Kind::unspecified) continue;
    store(stored_type(write, value), value.value, address_of(write.tensor, write.row, write.first_col + index));
  }
}

double error_of(double got, const Value& want, DType type) {
  if (want.kind == Value::Kind::unspecified || got == want.value) return 0;
  if (std::isnan(got) && std::isnan(want.value)) return 0;
  if (!std::isfinite(got) || !std::isfinite(want.value)) return infinity;
  const double excess = std::abs(got - want.value) - storage_error(type, std::abs(want.value)) - want.slack;
  return excess <= 0 ? 0 : excess / want.magnitude;
}

std::string text_of(double value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.8g", value);
  return text.data();
}

std::string describe_weights(const Weights& weights) {
  static constexpr std::array formats{"f32", "f16", "bf16", "int8"};
  const HostMatrix& matrix = static_cast<const HostWeights&>(weights).matrix;
  return concat(formats.at(static_cast<size_t>(matrix.format)), matrix.minimums.empty() ? "" : "+min", " [",
                matrix.rows, ", ", matrix.cols, "] ",
                weights.shape.use == WeightUse::few_rows ? "few_rows" : "many_rows");
}

std::string describe_axis(const ConvAxis& axis) {
  return concat("(kernel ", axis.kernel, " stride ", axis.stride, " dilation ", axis.dilation, " padding ",
                axis.padding_before, ",", axis.padding_after, ")");
}

template <class Kind>
std::string describe_fields(const Kind& op) {
  std::string text;
  if constexpr (requires { op.weights->shape; }) text += " weights " + describe_weights(*op.weights);
  if constexpr (requires { op.table; }) text += " table " + describe_weights(*op.table);
  if constexpr (requires { op.activation; }) text += concat(" activation ", name_of(op.activation));
  if constexpr (requires { op.form; }) text += concat(" ", name_of(op.form));
  if constexpr (requires { op.shape; }) {
    text += concat(" time ", describe_axis(op.shape.time), " frequency ", describe_axis(op.shape.frequency), " width ",
                   op.shape.width, " batches ", op.shape.batches);
  }
  if constexpr (requires { op.window; }) {
    if (op.window) text += concat(" window ", op.window->before, ",", op.window->after, " chunk ", op.window->chunk);
  }
  if constexpr (requires { op.groups; }) text += concat(" groups ", op.groups);
  if constexpr (requires { op.causal; }) text += concat(" heads ", op.heads, op.causal ? " causal" : "");
  if constexpr (requires { op.batches; }) text += concat(" batches ", op.batches);
  if constexpr (requires { op.cache; }) text += concat(" positions ", op.cache->shape.positions);
  if constexpr (requires { op.group; }) text += concat(" group ", op.group);
  return text;
}

}  // namespace

std::string describe(const Op& op) {
  std::string text = concat(name_of(op), ":");
  for (const Operand& operand : operands_of(op)) {
    const Tensor& tensor = operand.tensor;
    text += concat(" ", operand.name, " ", pinna::describe(tensor));
    if (!tensor.dense()) text += concat("/", tensor.stride);
    if (tensor.offset % 16 != 0) text += concat("+", tensor.offset % 16, "B");
  }
  return text + std::visit([](const auto& kind) { return describe_fields(kind); }, op);
}

Expectation::Expectation(const Case& test) : test_(test) {
  for (const Op& op : test.ops) {
    for (const Operand& operand : operands_of(op)) {
      before_.try_emplace(operand.tensor.buffer.get(), bytes_of(*operand.tensor.buffer));
    }
  }
  const size_t steps = test.runs * test.ops.size();
  for (size_t step = 0; step < steps; ++step) {
    const size_t index = step % test.ops.size();
    for (Write& write : std::visit([](const auto& kind) { return reference(kind); }, test.ops[index])) {
      if (step + 1 < steps) commit(write);
      const std::pair key{write.tensor.buffer.get(), offset_of(write.tensor, write.row, write.first_col)};
      writes_[key] = {index, std::move(write)};
    }
  }
}

Verdict Expectation::judge(Memory after, Precision precision, const std::vector<double>& tolerances) const {
  Verdict verdict{.errors = std::vector<double>(test_.ops.size())};
  const std::string unlike_bits = precision == Precision::exact ? find_unlike_bits(after) : "";
  int64_t wrong = 0;
  size_t first_wrong_op = test_.ops.size();
  for (const auto& [key, op_write] : writes_) {
    const auto& [index, write] = op_write;
    const double tolerance = tolerances[index];
    std::byte* bytes = &after.at(key.first)[key.second];
    const int64_t count = write.count();
    for (int64_t col = 0; col < count; ++col) {
      const Value& want = (*write.values)[col];
      const DType type = stored_type(write, want);
      const double got = load(type, bytes + col * size_of(type));
      const double error = error_of(got, want, type);
      verdict.errors[index] = std::max(verdict.errors[index], error);
      if (error <= tolerance) continue;
      ++wrong;
      if (index >= first_wrong_op) continue;
      first_wrong_op = index;
      verdict.failure = concat(write.name, "[", write.row, ", ", write.first_col + col, "] is ", text_of(got), ", not ",
                               text_of(want.value), " +- ", text_of(tolerance * want.magnitude));
    }
    // With the outputs put back, any difference that is left is a stray write.
    std::memcpy(bytes, &before_.at(key.first)[key.second], count * size_of(write.tensor.type));
  }
  if (wrong > 0) verdict.failure += concat(" (", wrong, " wrong) in ", describe(test_.ops[first_wrong_op]));
  if (verdict.failure.empty()) verdict.failure = find_stray_write(after);
  if (verdict.failure.empty()) verdict.failure = unlike_bits;
  return verdict;
}

std::string Expectation::find_unlike_bits(const Memory& after) const {
  for (const auto& [a, b] : test_.same_bits) {
    for (int64_t row = 0; row < a.rows; ++row) {
      if (std::memcmp(&after.at(a.buffer.get())[offset_of(a, row, 0)], &after.at(b.buffer.get())[offset_of(b, row, 0)],
                      a.cols * size_of(a.type)) != 0) {
        return concat("row ", row, " of ", a.rows, " has other bits than among more rows, in ",
                      describe(test_.ops.back()));
      }
    }
  }
  return {};
}

std::string Expectation::find_stray_write(const Memory& restored) const {
  for (const Op& op : test_.ops) {
    for (const Operand& operand : operands_of(op)) {
      const Tensor& tensor = operand.tensor;
      const std::vector<std::byte>& got = restored.at(tensor.buffer.get());
      const std::vector<std::byte>& want = before_.at(tensor.buffer.get());
      if (std::memcmp(got.data(), want.data(), got.size()) == 0) continue;
      const int64_t element =
          (std::ranges::mismatch(got, want).in1 - got.begin() - tensor.offset) / size_of(tensor.type);
      return concat("stray write at ", operand.name, "[", element / tensor.stride, ", ", element % tensor.stride,
                    "] in ", describe(op));
    }
  }
  return {};
}

}  // namespace pinna::test
