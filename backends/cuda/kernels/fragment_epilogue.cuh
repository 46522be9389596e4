// The quick end of a tensor-core product, for a warp's 16 rows. The columns are a multiple of 16, the bias is f32, the
// form is none or rough_erf, and the result is either f32 with any f32 residual or f16 with none.
#pragma once

#include "backends/cuda/kernels/epilogue.cuh"
#include "backends/cuda/kernels/tensor_core.cuh"

namespace pinna::cuda {

struct Patch {
  int row;
  int col;
};

// `bias` starts at the patch, and has `cols` floats that can be read.
template <int Count>
PINNA_INLINE void add_bias_and_activate(float (&sums)[Count][4], const float* bias, int cols, Form form) {
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const float2 pair = i * 8 < cols ? *reinterpret_cast<const float2*>(bias + i * 8 + fragment_col()) : float2{};
#pragma unroll
    for (int j = 0; j < 4; ++j) sums[i][j] += j % 2 ? pair.y : pair.x;
  }
  if (form == Form::none) return;
#pragma unroll
  for (int i = 0; i < Count * 4; ++i) sums[i / 4][i % 4] *= gate_of<Form::rough_erf>(sums[i / 4][i % 4]);
}

template <int Count>
struct Residual {
  float2 pairs[2][Count];

  

  PINNA_INLINE Residual(const Epilogue& epilogue, Patch patch) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = patch.row + fragment_row() + 8 * half;
      const int cols = epilogue.residual.data != nullptr && row < epilogue.rows ? epilogue.cols - patch.col : 0;
      const float* from = row_of<float>(epilogue.residual, row % epilogue.residual_rows) + patch.col + fragment_col();
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        pairs[half][i] = i * 8 < cols ? *reinterpret_cast<const float2*>(from + i * 8) : float2{};
      }
    }
  }
};

template <int Count>
PINNA_INLINE void store_floats(const Epilogue& epilogue, Patch patch, const float (&sums)[Count][4],
                               const Residual<Count>& residual) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = patch.row + fragment_row() + 8 * half;
    const int cols = row < epilogue.rows ? epilogue.cols - patch.col : 0;
    float* to = row_of<float>(epilogue.out, row) + patch.col + fragment_col();
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const float2 added = residual.pairs[half][i];
      if (i * 8 < cols)
        *reinterpret_cast<float2*>(to + i * 8) = {sums[i][2 * half] + added.x, sums[i][2 * half + 1] + added.y};
    }
  }
}

// Where a row's f16 results go.
class HalfRow {
 public:
  PINNA_INLINE HalfRow(const Epilogue& epilogue, int row) : epilogue_(epilogue), row_(row) {
    if (row < epilogue.rows && epilogue.cache.data != nullptr) place_ = *epilogue.places[row];
  }

  // Null if nothing is to be written there.
  PINNA_INLINE __half* at(int col) const {
    if (row_ >= epilogue_.rows || col >= epilogue_.cols) return nullptr;
    if (col < epilogue_.out_cols) return row_of<__half>(epilogue_.out, row_) + col;
    if (place_.slot == no_slot) return nullptr;
    return static_cast<__half*>(epilogue_.cache.data) + cache_index(epilogue_, place_, col);
  }

  // The end of the run of columns from `col` on that lie side by side.
  PINNA_INLINE int run_end(int col) const {
    return col < epilogue_.out_cols ? epilogue_.out_cols : (col / head_size + 1) * head_size;
  }

 private:
  const Epilogue& epilogue_;
  int row_;
  CachePlace place_{};
};

}  // namespace pinna::cuda
