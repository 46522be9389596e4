#include "backends/cpu/weights.h"

namespace pinna::cpu {
namespace {

QuantisedMatrix quantised_view(const HostMatrix& matrix) {
  return {reinterpret_cast<const int8_t*>(matrix.values.data()), matrix.scales.data(),
          matrix.minimums.empty() ? nullptr : matrix.minimums.data(), matrix.cols};
}

const GemmKernels& gemm_kernels_for(const Plan& plan, const HostMatrix& matrix, WeightUse use) {
  if (matrix.cols <= plan.tuning.max_short_k) return plan.kernels.short_k_gemm;
  // With so few outputs 8 bits gain little, and a direct convolution makes its own weights from these.
  const bool keeps_16_bits =
      use == WeightUse::many_rows_precise && matrix.rows <= plan.tuning.max_integer_direct_outputs;
  return plan.kernels.gemm(keeps_16_bits ? std::min(plan.precision, Precision::balanced) : plan.precision, use);
}

// A SIMD version of HostMatrix::read_row.
void widen_row(const RowKernels& kernels, const HostMatrix& matrix, int64_t row, float* out) {
  if (matrix.format == WeightFormat::int8) return kernels.dequantise_row(quantised_view(matrix), row, out);
  DType type = DType::f32;
  if (matrix.format != WeightFormat::f32) type = matrix.format == WeightFormat::f16 ? DType::f16 : DType::bf16;
  const std::byte* values = matrix.values.data() + row * matrix.cols * size_of(type);
  kernels.scale({const_cast<std::byte*>(values), type}, 1, floats_at(out), matrix.cols);
}

// Adds a stage that packs B. read(row, out) supplies each of B's `n` rows as f32, and destination(scratch) returns the
// address of packed B. One thread packs a whole micro-panel, because the columns of a micro-panel share cache lines.
template <class Read, class Destination>
void add_b_packing(Plan& plan, const PackedGemm& gemm, int64_t n, Read read, Destination destination) {
  const auto values = plan.thread_array<float>(gemm.padded_k());
  const int64_t nr = gemm.nr();
  const auto pack_panel = [=, &gemm](int64_t panel, const Scratch& scratch) {
    for (int64_t row = panel * nr; row < std::min(n, (panel + 1) * nr); ++row) {
      read(row, scratch[values]);
      gemm.pack_b(scratch[values], destination(scratch), row);
    }
  };
  plan.for_each_row(ceil_div(n, nr), nr * gemm.padded_k(), pack_panel);
}

}  // namespace

PackedWeights::PackedWeights(const HostMatrix& matrix, WeightUse use, SlabAllocator& slabs, Plan& plan)
    : Weights({matrix.rows, matrix.cols, plan.precision, use}),
      gemm(gemm_kernels_for(plan, matrix, use), matrix.cols, matrix.rows) {
  const bool gemm_is_int8 = gemm_kernels_for(plan, matrix, use).values_per_lane == sizeof(PackedLane);
  if (matrix.format == WeightFormat::int8 && !gemm_is_int8) {
    keep_quantised(matrix, slabs);
    return;
  }
  memory_ = slabs.allocate(gemm.b_size() * sizeof(PackedLane));
  packed_b_ = reinterpret_cast<PackedLane*>(memory_.get());
  add_b_packing(
      plan, gemm, matrix.rows,
      [&matrix, &kernels = plan.row_kernels](int64_t row, float* out) { widen_row(kernels, matrix, row, out); },
      [this](const Scratch&) { return packed_b_; });
}

void PackedWeights::keep_quantised(const HostMatrix& matrix, SlabAllocator& slabs) {
  memory_ = slabs.allocate(matrix.values.size() + (matrix.scales.size() + matrix.minimums.size()) * sizeof(uint16_t));
  auto* scales = reinterpret_cast<uint16_t*>(std::ranges::copy(matrix.values, memory_.get()).out);
  uint16_t* minimums = std::ranges::copy(matrix.scales, scales).out;
  std::ranges::copy(matrix.minimums, minimums);
  quantised_ = {reinterpret_cast<int8_t*>(memory_.get()), scales, matrix.minimums.empty() ? nullptr : minimums,
                matrix.cols};
}

SharedArray<PackedLane> PackedWeights::pack_into_scratch(Plan& plan) const {
  const auto packed = plan.shared_array<PackedLane>(gemm.b_size());
  add_b_packing(
      plan, gemm, shape.rows,
      [this, &kernels = plan.row_kernels](int64_t row, float* out) { read_row(kernels, row, out); },
      [packed](const Scratch& scratch) { return scratch[packed]; });
  return packed;
}

void PackedWeights::read_row(const RowKernels& kernels, int64_t row, float* out) const {
  if (!is_packed()) return kernels.dequantise_row(quantised_, row, out);
  gemm.unpack_b(packed_b_, row, out);
}

const DirectConvWeights& PackedWeights::for_direct_conv(const Plan& plan, const DirectConvKernels& kernels,
                                                        int64_t channels) const {
  const std::lock_guard lock(direct_mutex_);
  if (const auto found = direct_.find(channels); found != direct_.end()) return found->second;
  DirectConvWeights direct(kernels, shape.rows, shape.cols / channels, channels);
  std::vector<float> values(gemm.padded_k());
  for (int64_t row = 0; row < shape.rows; ++row) {
    read_row(plan.row_kernels, row, values.data());
    direct.set_output(row, std::span(values).first(shape.cols));
  }
  return direct_.emplace(channels, std::move(direct)).first->second;
}

}  // namespace pinna::cpu
