// Runs Linear and Conv as a GEMM or a GEMV. Layer normalisation and im2col become its prologue; the bias, the
// activation, the residual and the write to a KV cache become its epilogue.
#include "backends/cpu/direct_conv.h"
#include "backends/cpu/gemm.h"
#include "backends/cpu/im2col.h"
#include "backends/cpu/kv_cache.h"

namespace pinna::cpu {
namespace {

void add_gemm_or_gemv(Plan& plan, Matmul matmul, const Weights& any_weights, int64_t m, const Prologue& prologue,
                      const Epilogue& epilogue) {
  const auto& weights = static_cast<const PackedWeights&>(any_weights);
  if (matmul == Matmul::gemv) {
    add_gemv(plan, weights, m, prologue, epilogue);
  } else {
    add_gemm(plan, weights, m, prologue, epilogue);
  }
}

// The epilogue of the columns that go to the KV cache. `column` is a column of C, and `count` covers whole heads.
void write_to_kv_cache(const RowKernels& kernels, const Linear& op, int64_t row, int64_t column, float* accumulators,
                       int64_t count) {
  const KvSlot target = *row_of<KvSlot>(op.to_cache.slot_mapping, row);
  if (target.slot == no_slot) return;
  const auto& cache = static_cast<const CpuKvCache&>(*op.to_cache.cache);
  if (op.bias) {
    kernels.activate(floats_at(accumulators), floats_at(op.bias, 0, column), Activation::none, {},
                     floats_at(accumulators), count);
  }
  const int64_t first_plane = 2 * op.to_cache.first_layer * cache.shape.heads + (column - op.out.cols) / kv_head_size;
  for (int64_t head = 0; head < count / kv_head_size; ++head) {
    cache.write(kernels, target, first_plane + head, accumulators + head * kv_head_size);
  }
}

}  // namespace

MatmulSupport matmul_support(const Tuning& tuning, const PackedWeights& weights) {
  // Packed weights have no GEMV. Their GEMM reads each weight once if there are only a few rows.
  if (weights.is_packed()) return {};
  if (weights.shape.precision == Precision::exact) return {.max_gemv_rows = exact_gemv_rows(weights.shape.use)};
  return {.max_gemv_rows = tuning.min_rows_to_pack_quantised - 1};
}

void add_op(Plan& plan, const Linear& op) {
  const RowKernels& kernels = plan.row_kernels;
  const auto prologue = [&op, &kernels](int64_t row, float* a_row) {
    if (!op.norm) return kernels.scale(floats_at(op.x, row), 1, floats_at(a_row), op.x.cols);
    const NormParameters norm{floats_at(op.norm.weight, 0), floats_at(op.norm.bias, 0), op.norm.epsilon};
    kernels.layer_norm(floats_at(op.x, row), {}, norm, {}, floats_at(a_row), a_row, op.x.cols);
  };
  const auto epilogue = [&op, &kernels](int64_t row, int64_t column, float* accumulators, int64_t count) {
    const int64_t to_out = std::clamp<int64_t>(op.out.cols - column, 0, count);
    if (to_out > 0) {
      kernels.activate(floats_at(accumulators), floats_at(op.bias, 0, column), op.activation,
                       floats_at(op.residual, row, column), floats_at(op.out, row, column), to_out);
    }
    if (to_out < count) write_to_kv_cache(kernels, op, row, column + to_out, accumulators + to_out, count - to_out);
  };
  add_gemm_or_gemv(plan, op.matmul, *op.weights, op.x.rows, prologue, epilogue);
}

void add_op(Plan& plan, const Conv& op) {
  if (add_direct_conv(plan, op)) return;
  const RowKernels& kernels = plan.row_kernels;
  const ConvWindows windows(op.x, op.shape, op.out);
  const auto prologue = [windows, &kernels](int64_t row, float* a_row) { windows.copy_row(kernels, row, a_row); };
  const auto epilogue = [&op, &kernels](int64_t row, int64_t column, float* accumulators, int64_t count) {
    const FloatPointer residual = op.residual ? floats_at(op.residual, row % op.residual.rows, column) : FloatPointer{};
    kernels.activate(floats_at(accumulators), floats_at(op.bias, 0, column), op.activation, residual,
                     floats_at(op.out, row, column), count);
  };
  add_gemm_or_gemv(plan, op.matmul, *op.weights, op.out.rows, prologue, epilogue);
}

}  // namespace pinna::cpu
