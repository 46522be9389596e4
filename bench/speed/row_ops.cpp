#include "row_ops.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>

#include "compute/cost.h"
#include "compute/operands.h"
#include "compute/program.h"
#include "timing.h"

namespace pinna::bench {
namespace {

constexpr double seconds_a_figure = 0.008;
constexpr int vocabulary_cols = 51865;

struct Rates {
  std::string name;
  std::vector<double> bytes_a_second;  // There is a rate for each type and width.
};

// The ops' operands. They are views of four large buffers, which are reused for every type and width.
class Operands {
 public:
  explicit Operands(Device& device) : bytes_(bytes_beyond_caches(device)) {
    for (auto& buffer : buffers_) buffer = device.allocate(bytes_);
    statistics_ = device.allocate(bytes_ / 64);
    vectors_ = device.allocate(1 << 20);
  }

  void reshape(Device& device, DType type, int64_t cols) {
    type_ = type;
    cols_ = cols;
    rows_ = bytes_ / size_of(type) / cols / 2 * 2;
    for (const Tensor& input : {x(), y(), vectors()}) fill_with_noise(device, input);
  }

  Tensor x() const { return view(buffers_[0], type_, rows_, cols_); }
  Tensor y() const { return view(buffers_[1], type_, rows_, cols_); }
  Tensor out() const { return view(buffers_[2], type_, rows_, cols_); }

  std::vector<std::pair<std::string, Op>> ops() const {
    const Tensor sum = view(buffers_[3], type_, rows_, cols_);
    const Tensor bias = vectors().row_range(0, 1).column_range(0, cols_);
    const Norm norm{vectors().row_range(1, 1).column_range(0, cols_), bias};
    const Tensor statistics = view(statistics_, DType::f32, 2 * rows_, 1);
    const Tensor first = statistics.row_range(0, rows_);
    const Tensor second = statistics.row_range(rows_, rows_);
    const Tensor gated = view(buffers_[0], type_, rows_ / 2, 2 * cols_);
    return {{"bias add", Add{x(), bias, Activation::none, out()}},
            {"residual add", Add{x(), y(), Activation::none, out()}},
            {"GELU erf, bias", Activate{x(), {}, bias, Activation::gelu_erf, out()}},
            {"GELU tanh", Activate{x(), {}, {}, Activation::gelu_tanh, out()}},
            {"GELU quick", Activate{x(), {}, {}, Activation::gelu_quick, out()}},
            {"GELU ggml", Activate{x(), {}, {}, Activation::gelu_ggml, out()}},
            {"GeGLU", Glu{gated, Activation::gelu_erf, out().row_range(0, gated.rows)}},
            {"GeGLU backward", GluBackward{gated, y().row_range(0, gated.rows), Activation::gelu_erf,
                                           view(buffers_[2], type_, gated.rows, gated.cols)}},
            {"layer norm", LayerNorm{.x = x(), .norm = norm, .out = out()}},
            {"residual + norm", LayerNorm{x(), y(), norm, sum, out(), first, second}},
            {"softmax", Softmax{.x = x(), .out = out()}},
            {"row max", RowMax{x(), first}},
            {"log-sum-exp", LogSumExp{.x = x(), .out = first}}};
  }

 private:
  static Tensor view(const std::shared_ptr<Buffer>& buffer, DType type, int64_t rows, int64_t cols) {
    return {.buffer = buffer, .type = type, .rows = rows, .cols = cols, .stride = cols};
  }
  Tensor vectors() const { return view(vectors_, type_, 2, 1 << 16); }

  int64_t bytes_;
  std::array<std::shared_ptr<Buffer>, 4> buffers_;
  std::shared_ptr<Buffer> statistics_;
  std::shared_ptr<Buffer> vectors_;
  DType type_ = DType::f32;
  int64_t rows_ = 0;
  int64_t cols_ = 0;
};

// Returns bytes a second. A GPU runs the work several times before each wait, which hides the cost of a submission.
double rate_of(Device& device, double bytes, const Work& start) {
  const int runs = device.info().kind == DeviceKind::discrete_gpu ? 4 : 1;
  const auto sample = [&] {
    return seconds_of([&] {
      for (int run = 0; run < runs; ++run) start();
      device.wait();
    });
  };
  const double warm_up = sample();
  return bytes * runs / median_seconds(std::max(seconds_a_figure, 2 * warm_up), sample);
}

// A softmax has to read its input twice if a row is too long to stay in registers, as a vocabulary's logits are.
double bytes_moved(const Op& op) {
  const auto* softmax = std::get_if<Softmax>(&op);
  const bool twice = softmax != nullptr && softmax->x.cols == vocabulary_cols;
  return cost_of(op).bytes + (twice ? static_cast<double>(softmax->x.bytes()) : 0);
}

CompiledProgram compile(Device& device, Precision precision, const Op& op) {
  Program program(precision);
  program.add(op);
  ScratchArena arena;
  return {device, program, arena, std::numeric_limits<double>::infinity()};
}

// Adds a column of rates to the table. The table's first row is a plain copy, with which the ops are compared.
void measure(Device& device, Precision precision, const Operands& operands, std::vector<Rates>& table) {
  size_t row = 0;
  const auto note = [&](const std::string& name, double rate) {
    if (row == table.size()) table.push_back({name});
    table[row++].bytes_a_second.push_back(rate);
  };
  const auto copy = [&] { device.copy(operands.x(), operands.out()); };
  const auto ops = operands.ops();
  std::vector<CompiledProgram> programs;
  programs.reserve(ops.size());
  for (const auto& [name, op] : ops) programs.push_back(compile(device, precision, op));
  raise_clocks(device, copy);
  note("copy", rate_of(device, 2 * static_cast<double>(operands.x().bytes()), copy));
  for (size_t index = 0; index < ops.size(); ++index) {
    note(ops[index].first, rate_of(device, bytes_moved(ops[index].second), [&] { programs[index].run(); }));
  }
}

}  // namespace

void print_row_ops(Device& device, Precision precision, bool json) {
  Operands operands(device);
  std::vector<Rates> table;
  std::vector<std::string> columns;
  for (const DType type : {DType::f32, DType::f16}) {
    for (const int64_t cols : {384, 1280, vocabulary_cols}) {
      operands.reshape(device, type, cols);
      measure(device, precision, operands, table);
      columns.push_back(std::string(name_of(type)) + " " + std::to_string(cols));
    }
  }

  if (!json) std::printf("%-16s", "GB/s, % of copy");
  for (size_t column = 0; !json && column < columns.size(); ++column) std::printf("%14s", columns[column].c_str());
  for (const auto& [name, rates] : table) {
    if (!json) std::printf("\n%-16s", name.c_str());
    for (size_t column = 0; column < columns.size(); ++column) {
      const double share = rates[column] / table.front().bytes_a_second[column];
      if (json) {
        std::printf("{\"op\": \"%s\", \"tensor\": \"%s\", \"gb_per_s\": %.1f, \"share_of_copy\": %.3f}\n", name.c_str(),
                    columns[column].c_str(), rates[column] / 1e9, share);
      } else {
        std::printf("%9.1f %3.0f%%", rates[column] / 1e9, 100 * share);
      }
    }
  }
  if (!json) std::printf("\n");
}

}  // namespace pinna::bench
