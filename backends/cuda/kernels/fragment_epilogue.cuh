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

// The bias of `Count` fragments, spread over the lanes so that it can wait in few registers.
template <int Count>
class Bias {
 public:
  PINNA_INLINE Bias(const Epilogue& epilogue, int first_col) {
#pragma unroll
    for (int i = 0; i < parts; ++i) {
      const int col = first_col + (i * warp_size + lane_index()) * 2;
      const bool inside = epilogue.bias.data != nullptr && col < epilogue.cols;
      pairs_[i] = inside ? *reinterpret_cast<const float2*>(row_of<float>(epilogue.bias, 0) + col) : float2{};
    }
  }

  PINNA_INLINE void add_and_activate(float (&sums)[Count][4], Form form) const {
#pragma unroll
    for (int i = 0; i < Count * 2; ++i) {
      const float2 pair = pairs_[i / 16];
      const float bias = __shfl_sync(whole_warp, i % 2 ? pair.y : pair.x, i / 2 % 8 * 4 + lane_index() % 4);
      sums[i / 2][i % 2] += bias;
      sums[i / 2][i % 2 + 2] += bias;
    }
    if (form == Form::none) return;
#pragma unroll
    for (int i = 0; i < Count * 4; ++i) sums[i / 4][i % 4] *= gate_of<Form::rough_erf>(sums[i / 4][i % 4]);
  }

 private:
  static constexpr int parts = (Count + 7) / 8;

  float2 pairs_[parts];
};

// To `out` and the cache.
template <int Count>
PINNA_INLINE void store_half_rows(const Epilogue& epilogue, Patch patch, const float (&sums)[Count][4]) {
  __half* out[2];
  __half* cache[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = patch.row + fragment_row() + 8 * half;
    const bool inside = row < epilogue.rows;
    const KvSlot place = inside && epilogue.cache.data != nullptr ? *epilogue.slot_mapping[row] : KvSlot{no_slot};
    out[half] = inside ? row_of<__half>(epilogue.out, row) : nullptr;
    cache[half] =
        place.slot != no_slot ? static_cast<__half*>(epilogue.cache.data) + epilogue.cache.index(0, place) : nullptr;
  }
#pragma unroll
  for (int pair = 0; pair < Count / 2; ++pair) {
    const int col = patch.col + pair * 16;
    if (col >= epilogue.cols) break;
    const bool cached = col >= epilogue.out_cols;
    const int64_t offset = cached ? cache_index(epilogue, {0, 0}, col) : col;
    const auto target = [&](int half) {
      __half* row = cached ? cache[half] : out[half];
      return row != nullptr ? row + offset : nullptr;
    };
    store_halves(pack_fragments(sums[2 * pair], sums[2 * pair + 1]), target(0), target(1));
  }
}

}  // namespace pinna::cuda
