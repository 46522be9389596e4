// The fast GEMM epilogue, which works on a warp's accumulator fragments in registers, 16 rows at a time. It requires
// that N is a multiple of 16, that the bias is f32, that the activation is none or approximate_erf, and that the output
// is either f32 with an optional f32 residual, or f16 without one.
#pragma once

#include "backends/cuda/kernels/epilogue.cuh"
#include "backends/cuda/kernels/mma.cuh"

namespace pinna::cuda {

struct TileOrigin {
  int row;
  int col;
};

// The bias for the columns of `Count` fragments. It is spread over the warp's lanes, so that it occupies few registers
// during the main loop, and is fetched by shuffles afterwards.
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

  PINNA_INLINE void add_and_activate(float (&accumulators)[Count][4], KernelActivation activation) const {
#pragma unroll
    for (int i = 0; i < Count * 2; ++i) {
      const float2 pair = pairs_[i / 16];
      const float bias = __shfl_sync(whole_warp, i % 2 ? pair.y : pair.x, i / 2 % 8 * 4 + lane_index() % 4);
      accumulators[i / 2][i % 2] += bias;
      accumulators[i / 2][i % 2 + 2] += bias;
    }
    if (activation == KernelActivation::none) return;
#pragma unroll
    for (int i = 0; i < Count * 4; ++i)
      accumulators[i / 4][i % 4] *= gelu_gate<KernelActivation::approximate_erf>(accumulators[i / 4][i % 4]);
  }

 private:
  static constexpr int parts = (Count + 7) / 8;

  float2 pairs_[parts];
};

// Stores a warp's 16 rows as f16. Columns below `out_cols` go to `out`, and the rest to the row's slot in the KV cache.
template <int Count>
PINNA_INLINE void store_half_rows(const Epilogue& epilogue, TileOrigin origin, const float (&accumulators)[Count][4]) {
  __half* out[2];
  __half* cache[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = origin.row + fragment_row() + 8 * half;
    const bool inside = row < epilogue.rows;
    const KvSlot location = inside && epilogue.cache.data != nullptr ? *epilogue.slot_mapping[row] : KvSlot{no_slot};
    out[half] = inside ? row_of<__half>(epilogue.out, row) : nullptr;
    cache[half] = location.slot != no_slot
                      ? static_cast<__half*>(epilogue.cache.data) + epilogue.cache.index(0, location)
                      : nullptr;
  }
#pragma unroll
  for (int pair = 0; pair < Count / 2; ++pair) {
    const int col = origin.col + pair * 16;
    if (col >= epilogue.cols) break;
    const bool cached = col >= epilogue.out_cols;
    const int64_t offset = cached ? cache_index(epilogue, {0, 0}, col) : col;
    const auto target = [&](int half) {
      __half* row = cached ? cache[half] : out[half];
      return row != nullptr ? row + offset : nullptr;
    };
    store_halves(pack_fragments(accumulators[2 * pair], accumulators[2 * pair + 1]), target(0), target(1));
  }
}

}  // namespace pinna::cuda
