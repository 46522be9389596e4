#include "backends/cpu/weights.h"

namespace pinna::cpu {
namespace {

QuantisedRows quantised_rows(const HostMatrix& matrix) {
  return {reinterpret_cast<const int8_t*>(matrix.values.data()), matrix.scales.data(),
          matrix.minimums.empty() ? nullptr : matrix.minimums.data(), matrix.cols};
}

// Rows shorter than an AMX tile would gain nothing there, and would show bf16's rounding undiluted.
const ProductKernels& format_for(const Plan& plan, const HostMatrix& matrix, WeightUse use) {
  constexpr int64_t tile_depth = 32;
  return plan.kernels.product(plan.precision, matrix.cols < tile_depth ? WeightUse::few_rows : use);
}

// As HostMatrix::read_row, in vectors.
void widen_row(const RowKernels& kernels, const HostMatrix& matrix, int64_t row, float* out) {
  if (matrix.format == WeightFormat::int8) return kernels.dequantise(quantised_rows(matrix), row, out);
  DType type = DType::f32;
  if (matrix.format != WeightFormat::f32) type = matrix.format == WeightFormat::f16 ? DType::f16 : DType::bf16;
  const std::byte* values = matrix.values.data() + row * matrix.cols * size_of(type);
  kernels.scale({const_cast<std::byte*>(values), type}, 1, values_at(out), matrix.cols);
}

// Adds a stage that encodes what read(row, out) gives for each of `rows` rows, in the panels at where(scratch).
template <class Read, class Where>
void add_encoding(Plan& plan, const Product& product, int64_t rows, Read read, Where where) {
  const auto values = plan.own<float>(product.depth());
  const int64_t columns = product.panel_columns();
  const auto encode_panel = [=, &product](int64_t panel, const Scratch& scratch) {
    for (int64_t row = panel * columns; row < std::min(rows, (panel + 1) * columns); ++row) {
      read(row, scratch[values]);
      product.encode_right(scratch[values], where(scratch), row);
    }
  };
  plan.for_each_row(ceil_div(rows, columns), columns * product.depth(), encode_panel);
}

}  // namespace

PackedWeights::PackedWeights(const HostMatrix& matrix, WeightUse use, Slabs& slabs, Plan& plan)
    : Weights({matrix.rows, matrix.cols, plan.precision, use}),
      product(format_for(plan, matrix, use), matrix.cols, matrix.rows) {
  const bool bytes = format_for(plan, matrix, use).values_per_word == sizeof(Word);
  if (matrix.format == WeightFormat::int8 && !bytes) {
    keep_quantised(matrix, slabs);
    return;
  }
  memory_ = slabs.take(product.right_words() * sizeof(Word));
  panels_ = reinterpret_cast<Word*>(memory_.get());
  add_encoding(
      plan, product, matrix.rows,
      [&matrix, &kernels = plan.row_kernels](int64_t row, float* out) { widen_row(kernels, matrix, row, out); },
      [this](const Scratch&) { return panels_; });
}

void PackedWeights::keep_quantised(const HostMatrix& matrix, Slabs& slabs) {
  memory_ = slabs.take(matrix.values.size() + (matrix.scales.size() + matrix.minimums.size()) * sizeof(uint16_t));
  auto* scales = reinterpret_cast<uint16_t*>(std::ranges::copy(matrix.values, memory_.get()).out);
  uint16_t* minimums = std::ranges::copy(matrix.scales, scales).out;
  std::ranges::copy(matrix.minimums, minimums);
  quantised_ = {reinterpret_cast<int8_t*>(memory_.get()), scales, matrix.minimums.empty() ? nullptr : minimums,
                matrix.cols};
}

Shared<Word> PackedWeights::encode_for_now(Plan& plan) const {
  const auto encoded = plan.shared<Word>(product.right_words());
  add_encoding(
      plan, product, shape.rows,
      [this, &kernels = plan.row_kernels](int64_t row, float* out) { read_row(kernels, row, out); },
      [encoded](const Scratch& scratch) { return scratch[encoded]; });
  return encoded;
}

void PackedWeights::read_row(const RowKernels& kernels, int64_t row, float* out) const {
  if (panels_ == nullptr) return kernels.dequantise(quantised_, row, out);
  product.decode_right(panels_, row, out);
}

}  // namespace pinna::cpu
