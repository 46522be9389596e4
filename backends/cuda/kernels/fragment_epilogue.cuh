// The fast GEMM epilogue, which works on a warp's accumulator fragments in registers, 16 rows at a time. It requires
// that N is a multiple of 16, that the bias is f32, that the activation is one of is_fragment_activation's, and that
// the output is either f32 with an optional f32 residual, or f16 without one.
#pragma once

#include <type_traits>

#include "backends/cuda/kernels/epilogue.cuh"
#include "backends/cuda/kernels/mma.cuh"

namespace pinna::cuda {

struct TileOrigin {
  int row;
  int col;
};

// A value for each column of `Count` fragments, such as the bias. The values are spread over the warp's lanes, so that
// they occupy few registers during the main loop, and are fetched by shuffles afterwards.
template <int Count>
class ColumnValues {
 public:
  // Without `values`, they are all 0.
  PINNA_INLINE ColumnValues(const void* values, int cols, int first_col) {
#pragma unroll
    for (int i = 0; i < parts; ++i) {
      const int col = first_col + (i * warp_size + lane_index()) * 2;
      pairs_[i] = values != nullptr && col < cols ? static_cast<const float2*>(values)[col / 2] : float2{};
    }
  }

  // Returns the value of the lane's first or second column in a fragment.
  PINNA_INLINE float at(int fragment, int second) const {
    const float2 pair = pairs_[fragment / 8];
    return __shfl_sync(whole_warp, second ? pair.y : pair.x, fragment % 8 * 4 + lane_index() % 4);
  }

 private:
  static constexpr int parts = (Count + 7) / 8;

  float2 pairs_[parts];
};

// The scales of a lane's upper and lower row in an int8 GEMM.
struct RowScales {
  float of_half[2] = {};

  template <class Accumulator>
  PINNA_INLINE static RowScales load(const Epilogue& epilogue, int first_row) {
    if constexpr (std::is_same_v<Accumulator, float>) return {};
    const auto at = [&](int row) { return epilogue.row_scales[min(first_row + row, epilogue.rows - 1)]; };
    return {{at(fragment_row()), at(fragment_row() + 8)}};
  }
};

// Turns accumulators into results: it scales those of an int8 GEMM, adds the bias, and applies the activation.
template <class Accumulator, int Count>
class Finisher {
 public:
  PINNA_INLINE Finisher(const Epilogue& epilogue, int first_col)
      : activation_(epilogue.activation),
        bias_(epilogue.bias.data, epilogue.cols, first_col),
        scales_(is_int8 ? epilogue.col_scales : nullptr, epilogue.cols, first_col) {}

  PINNA_INLINE void scale_and_add_bias(const Accumulator (&accumulators)[Count][4], RowScales rows,
                                       float (&results)[Count][4]) const {
#pragma unroll
    for (int i = 0; i < Count * 2; ++i) {
      const float bias = bias_.at(i / 2, i % 2);
      const float scale = is_int8 ? scales_.at(i / 2, i % 2) : 1;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const auto sum = static_cast<float>(accumulators[i / 2][i % 2 + 2 * half]);
        results[i / 2][i % 2 + 2 * half] = is_int8 ? sum * rows.of_half[half] * scale + bias : sum + bias;
      }
    }
  }

  // `results` is an array of any shape, so that one branch on the activation can serve all of a warp's rows.
  template <class Results>
  PINNA_INLINE void activate(Results& results) const {
    if (activation_ == KernelActivation::none) return;
    if (activation_ == KernelActivation::approximate_gelu_erf) {
      transform(results, [](float x) { return x * gate_of<KernelActivation::approximate_gelu_erf>(x); });
    } else if (activation_ == KernelActivation::approximate_silu) {
      transform(results, [](float x) { return x * gate_of<KernelActivation::approximate_silu>(x); });
    } else {
      transform(results, [](float x) { return activated<KernelActivation::relu>(x); });
    }
  }

 private:
  static constexpr bool is_int8 = std::is_same_v<Accumulator, int>;

  template <class Function>
  PINNA_INLINE static void transform(float& result, Function function) {
    result = function(result);
  }

  template <class Item, int Size, class Function>
  PINNA_INLINE static void transform(Item (&results)[Size], Function function) {
#pragma unroll
    for (Item& item : results) transform(item, function);
  }

  KernelActivation activation_;
  ColumnValues<Count> bias_;
  ColumnValues<Count> scales_;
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
