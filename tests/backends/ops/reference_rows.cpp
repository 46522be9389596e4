#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "backends/ops/reference.h"
#include "core/error.h"
#include "core/half.h"

namespace pinna::test {
namespace {

constexpr double f16_step = 0x1p-10;

double round_to_f16(double value) { return f16_to_float(float_to_f16(static_cast<float>(value))); }

double activation(Activation form, double x) {
  if (x == -infinity) return form == Activation::tanh ? -1 : 0;
  switch (form) {
    case Activation::none: break;
    case Activation::gelu_erf: return 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::gelu_tanh:
      return 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::gelu_quick: return x / (1 + std::exp(-1.702 * x));
    case Activation::gelu_ggml:
      if (x <= -10) return 0;
      return x >= 10 ? x : round_to_f16(activation(Activation::gelu_tanh, round_to_f16(x)));
    case Activation::relu: return x < 0 ? 0 : x;
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::tanh: return std::tanh(x);
  }
  return x;
}

// The derivative is taken by finite differences, so that the reference shares no formula with the kernels.
double slope(Activation form, double x) {
  if (form == Activation::relu) return x > 0 ? 1 : 0;
  constexpr double step = 1e-5;
  return (activation(form, x + step) - activation(form, x - step)) / (2 * step);
}

Value times(const Value& x, double factor) {
  return {x.value * factor, x.magnitude * std::abs(factor), x.slack * std::abs(factor)};
}

double max_of(const std::vector<double>& values) {
  double max = -infinity;
  for (const double value : values) max = std::isnan(value) || value > max ? value : max;
  return max;
}

// Returns a row of x + y, rounded to f32 as the ops define it. `y` is as in Add, or left out.
std::vector<double> sum_of_rows(const Tensor& x, const Tensor& y, int64_t row) {
  std::vector<double> sum = read_row(x, row);
  const std::vector<double> other = read_row(y, row * y.rows / x.rows);
  for (size_t col = 0; col < other.size(); ++col) sum[col] = static_cast<float>(sum[col] + other[col]);
  return sum;
}

std::vector<Value> map(const std::vector<double>& values, const std::function<Value(double)>& function) {
  std::vector<Value> result(values.size());
  std::ranges::transform(values, result.begin(), function);
  return result;
}

}  // namespace

std::vector<Value> read_values(const Tensor& tensor, int64_t row) { return map(read_row(tensor, row), exactly); }

Writes each_row(const char* name, const Tensor& out, const std::function<std::vector<Value>(int64_t)>& compute) {
  Writes writes;
  for (int64_t row = 0; row < out.rows; ++row) writes.push_back({name, out, row, share(compute(row))});
  return writes;
}

Value activate(Activation form, const Value& x) {
  if (form == Activation::none) return x;
  const double value = activation(form, x.value);
  // gelu_ggml rounds its result to f16, and the smallest error before that can move the result by a whole step.
  const double slack = form == Activation::gelu_ggml ? f16_step * std::abs(value) + 0x1p-24 : 0;
  // A sigmoid is 0.5 at 0, and a kernel may derive tanh from it, so their errors do not shrink with x.
  const double least = form == Activation::sigmoid || form == Activation::tanh ? 1 : 0;
  return {value, least + (std::isinf(x.value) ? 0 : x.magnitude), slack};
}

Value activate_computed(Activation form, const Value& x) {
  Value result = activate(form, x);
  // gelu_ggml rounds its input to f16, and a small error in that input can move the rounding by a whole step.
  if (form == Activation::gelu_ggml) result.slack += 0x1p-9 * std::abs(x.value);
  return result;
}

double log_sum_exp(const std::vector<double>& values) {
  const double max = max_of(values);
  if (max == -infinity) return max;
  double sum = 0;
  for (const double value : values) sum += std::exp(value - max);
  return max + std::log(sum);
}

Normalised normalise(const std::vector<double>& x, const Norm& norm) {
  const auto count = static_cast<double>(x.size());
  Value mean;
  for (const double value : x) mean = {mean.value + value / count, mean.magnitude + std::abs(value) / count};
  double variance = 0;
  for (const double value : x) variance += (value - mean.value) * (value - mean.value) / count;
  const double inverse = 1 / std::sqrt(variance + norm.epsilon);

  Normalised result{.mean = mean, .inverse_deviation = {inverse, inverse * (1 + mean.magnitude * inverse)}};
  const std::vector<double> weight = read_row(norm.weight, 0);
  const std::vector<double> bias = read_row(norm.bias, 0);
  for (size_t col = 0; col < x.size(); ++col) {
    const double magnitude = (std::abs(x[col]) + mean.magnitude) * inverse * std::abs(weight[col]);
    result.values.push_back(
        {(x[col] - mean.value) * inverse * weight[col] + bias[col], magnitude + std::abs(bias[col])});
  }
  return result;
}

Writes reference(const Copy& op) {
  return each_row("out", op.out, [&](int64_t row) {
    std::vector<Value> values = read_values(op.x, row);
    values.resize(op.out.cols);
    return values;
  });
}

Writes reference(const Transpose& op) {
  return each_row("out", op.out, [&](int64_t row) {
    std::vector<Value> values(op.out.cols);
    for (int64_t col = 0; col < op.out.cols; ++col) {
      values[col] = exactly(load(op.x.type, address_of(op.x, row / op.x.cols * op.out.cols + col, row % op.x.cols)));
    }
    return values;
  });
}

Writes reference(const Gather& op) {
  return each_row("out", op.out, [&](int64_t row) {
    std::vector<Value> values(op.out.cols);
    for (int64_t col = 0; col < op.out.cols; ++col) {
      const int64_t x_row = op.axis == Axis::rows ? record<int32_t>(op.indices, row) : row;
      const int64_t x_col = op.axis == Axis::rows ? col : record<int32_t>(op.indices, row, col);
      if (x_row < 0 || x_row >= op.x.rows || x_col < 0 || x_col >= op.x.cols) continue;
      values[col] = exactly(load(op.x.type, address_of(op.x, x_row, x_col)));
    }
    return values;
  });
}

Writes reference(const Add& op) {
  return each_row("out", op.out, [&](int64_t row) {
    return map(sum_of_rows(op.x, op.y, row), [&](double sum) { return activate(op.activation, exactly(sum)); });
  });
}

Writes reference(const Multiply& op) {
  return each_row("out", op.out, [&](int64_t row) {
    std::vector<Value> values = read_values(op.x, row);
    const std::vector<double> y = read_row(op.y, row * op.y.rows / op.x.rows);
    for (size_t col = 0; col < values.size(); ++col) values[col] = times(values[col], op.scale * (op.y ? y[col] : 1));
    return values;
  });
}

Writes reference(const Activate& op) {
  const std::vector<double> weight = read_row(op.weight, 0);
  const std::vector<double> bias = read_row(op.bias, 0);
  return each_row("out", op.out, [&](int64_t row) {
    if (!op.weight)
      return map(sum_of_rows(op.x, op.bias, row), [&](double x) { return activate(op.form, exactly(x)); });
    std::vector<Value> values = read_values(op.x, row);
    for (size_t col = 0; col < values.size(); ++col) {
      values[col] = activate_computed(op.form, plus(times(values[col], weight[col]), op.bias ? bias[col] : 0));
    }
    return values;
  });
}

Writes reference(const Glu& op) {
  return each_row("out", op.out, [&](int64_t row) {
    const std::vector<double> x = read_row(op.x, row);
    std::vector<Value> out(op.out.cols);
    for (size_t col = 0; col < out.size(); ++col) {
      out[col] = times(activate(op.form, exactly(x[col])), x[out.size() + col]);
    }
    return out;
  });
}

Writes reference(const GluBackward& op) {
  return each_row("out", op.d_x, [&](int64_t row) {
    const std::vector<double> x = read_row(op.x, row);
    const std::vector<double> d_out = read_row(op.d_out, row);
    std::vector<Value> d_x(x.size());
    for (size_t gate = 0, up = d_out.size(); gate < d_out.size(); ++gate, ++up) {
      d_x[gate] = times({slope(op.form, x[gate]), 1 + std::abs(x[gate])}, d_out[gate] * x[up]);
      if (op.form == Activation::relu && std::isnan(x[gate])) d_x[gate].kind = Value::Kind::unspecified;
      d_x[up] = times(activate(op.form, exactly(x[gate])), d_out[gate]);
    }
    return d_x;
  });
}

Writes reference(const LayerNorm& op) {
  Writes writes;
  for (int64_t row = 0; row < op.x.rows; ++row) {
    const std::vector<double> sum = sum_of_rows(op.x, op.residual, row);
    const Normalised result = normalise(sum, op.norm);
    writes.push_back({"out", op.out, row, share(result.values)});
    if (op.sum) writes.push_back({"sum", op.sum, row, share(map(sum, exactly))});
    if (op.mean) writes.push_back({"mean", op.mean, row, share({result.mean})});
    if (op.inverse_deviation) {
      writes.push_back({"inverse_deviation", op.inverse_deviation, row, share({result.inverse_deviation})});
    }
  }
  return writes;
}

Writes reference(const ResidualNorm& /*op*/) {
  fail(ErrorCode::internal, "a case records the ops that lowering fuses into a ResidualNorm, and not the op itself");
}

Writes reference(const Softmax& op) {
  return each_row("out", op.out, [&](int64_t row) {
    std::vector<double> scores = read_row(op.x, row);
    for (double& score : scores) score *= op.scale;
    const double total = log_sum_exp(scores);
    return map(scores, [&](double score) -> Value {
      if (score == -infinity && !std::isnan(total)) return {op.log ? -infinity : 0};
      if (op.log) return {score - total, 1 + std::abs(score) + std::abs(total)};
      const double share_of_row = std::exp(score - total);
      return {share_of_row, share_of_row * (1 + std::abs(score) + std::abs(total))};
    });
  });
}

Writes reference(const RowMax& op) {
  return each_row("out", op.out, [&](int64_t row) { return std::vector{exactly(max_of(read_row(op.x, row)))}; });
}

Writes reference(const LogSumExp& op) {
  return each_row("out", op.out, [&](int64_t row) {
    const double total = log_sum_exp(read_row(op.x, row));
    return std::vector<Value>{{total, 1 + std::abs(total)}};
  });
}

Writes reference(const TopK& op) {
  Writes writes;
  for (int64_t row = 0; row < op.x.rows; ++row) {
    const std::vector<double> x = read_row(op.x, row);
    std::vector<double> columns(x.size());
    std::iota(columns.begin(), columns.end(), 0);
    const auto value_at = [&](double column) { return x[static_cast<size_t>(column)]; };
    std::ranges::stable_sort(
        columns, [](double a, double b) { return a > b || (std::isnan(a) && !std::isnan(b)); }, value_at);
    columns.resize(op.indices.cols);
    writes.push_back({"indices", op.indices, row, share(map(columns, exactly))});
    if (!op.values) continue;
    writes.push_back(
        {"values", op.values, row, share(map(columns, [&](double column) { return exactly(value_at(column)); }))});
  }
  return writes;
}

}  // namespace pinna::test
