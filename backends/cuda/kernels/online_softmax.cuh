// FlashAttention's online softmax for a warp's 16 queries, on accumulator fragments (see mma.cuh).
#pragma once

#include "backends/cuda/kernels/mma.cuh"

namespace pinna::cuda {

inline constexpr int head_steps = head_size / 16;

// Heads are `Size` wide. Arrays of two hold a value for the lane's upper row and one for its lower row.
template <int Size = head_size>
struct OnlineSoftmax {
  float out[Size / 8][4] = {};
  float max[2] = {-INFINITY, -INFINITY};  // the reference maximum of score * scale * log2(e)
  float sum[2] = {};                      // the sum of the probabilities in this lane's columns

  // The factors by which `out` must be multiplied after the maxima have moved, before more of P V is added to it.
  struct Rescale {
    bool needed;
    float factors[2];
  };

  // Replaces scores with unnormalised probabilities. `scale` must be above 0. Rescaling is lazy: the maxima move only
  // when a scaled score exceeds one by more than `headroom`, which is rare after the first keys. Probabilities can thus
  // reach 2^8, where f16 has the same relative precision as below 1.
  template <int Count>
  PINNA_INLINE Rescale update_softmax(float (&scores)[Count][4], float scale) {
    constexpr float headroom = 8;
    float tops[4] = {scores[0][0], scores[0][1], scores[0][2], scores[0][3]};
#pragma unroll
    for (int i = 4; i < 4 * Count; ++i) tops[i % 4] = fmaxf(tops[i % 4], scores[i / 4][i % 4]);
    const float top[] = {fmaxf(tops[0], tops[1]) * (scale * log2_e), fmaxf(tops[2], tops[3]) * (scale * log2_e)};
    Rescale rescale{__any_sync(whole_warp, top[0] > max[0] + headroom || top[1] > max[1] + headroom) != 0, {1, 1}};
    if (rescale.needed) {
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const float raised = fmaxf(max[row], reduce_lanes<4>(top[row], Max{}));
        rescale.factors[row] = fast_exp2(max[row] - softmax_shift(raised));
        max[row] = raised;
        sum[row] *= rescale.factors[row];
      }
    }
#pragma unroll
    for (int i = 0; i < 4 * Count; ++i) {
      float& score = scores[i / 4][i % 4];
      score = fast_exp2(score * (scale * log2_e) - softmax_shift(max[i % 4 / 2]));
      sum[i % 4 / 2] += score;
    }
    return rescale;
  }

  PINNA_INLINE void apply(const Rescale& rescale) {
    if (!rescale.needed) return;
#pragma unroll
    for (int i = 0; i < Size / 2; ++i) out[i / 4][i % 4] *= rescale.factors[i % 4 / 2];
  }

  // Returns what the same lane of another warp needs to merge this one's results, besides `out`.
  PINNA_INLINE float4 totals() const { return {max[0], max[1], sum[0], sum[1]}; }

  // Merges the results for other keys, from their totals() and from other_out(i), which returns fragment i.
  template <class Fragment>
  PINNA_INLINE void merge(float4 other, Fragment other_out) {
    float own_factor[2];
    float other_factor[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float other_max = half == 0 ? other.x : other.y;
      const float raised = fmaxf(max[half], other_max);
      own_factor[half] = fast_exp2(max[half] - softmax_shift(raised));
      other_factor[half] = fast_exp2(other_max - softmax_shift(raised));
      max[half] = raised;
      sum[half] = sum[half] * own_factor[half] + (half == 0 ? other.z : other.w) * other_factor[half];
    }
#pragma unroll
    for (int i = 0; i < Size / 8; ++i) {
      const float4 four = other_out(i);
      const float values[] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int j = 0; j < 4; ++j) out[i][j] = out[i][j] * own_factor[j / 2] + values[j] * other_factor[j / 2];
    }
  }

  // Divides by the softmax sums. A row that has seen no key gets zeros.
  PINNA_INLINE void normalise() {
    const auto inverse_of = [](float total) { return total == 0 ? 0 : 1 / total; };
    const float inverse[] = {inverse_of(reduce_lanes<4>(sum[0], Sum{})), inverse_of(reduce_lanes<4>(sum[1], Sum{}))};
#pragma unroll
    for (int i = 0; i < Size / 2; ++i) out[i / 4][i % 4] *= inverse[i % 4 / 2];
  }

  // Normalises the 16 rows from `first` on, and stores them as f16. Rows from `count` on are skipped, and so are the
  // columns from `cols` on, which is a multiple of 8.
  PINNA_INLINE void store(__half* rows, int64_t stride, int first, int count, int cols = Size) {
    normalise();
#pragma unroll
    for (int pair = 0; pair < Size / 16; ++pair) {
      // In store_halves, the odd lanes store the second fragment of the pair.
      const bool is_inside = cols == Size || pair * 16 + lane_index() % 2 * 8 < cols;
      const auto target = [&](int row) { return is_inside && row < count ? rows + row * stride + pair * 16 : nullptr; };
      store_halves(pack_fragments(out[2 * pair], out[2 * pair + 1]), target(first + fragment_row()),
                   target(first + fragment_row() + 8));
    }
  }
};

// Sets scores to minus infinity from key `upper_visible` on in the lane's upper row, and from `lower_visible` on in its
// lower row.
template <int Count>
PINNA_INLINE void mask_keys(float (&scores)[Count][4], int upper_visible, int lower_visible) {
#pragma unroll
  for (int i = 0; i < Count * 4; ++i) {
    if (i / 4 * 8 + i % 2 >= (i % 4 < 2 ? upper_visible : lower_visible) - fragment_col())
      scores[i / 4][i % 4] = -INFINITY;
  }
}

// Loads 16 queries as A fragments. Rows from `count` on repeat the last query.
PINNA_INLINE void load_queries(uint4 (&q)[head_steps], const __half* rows, int64_t stride, int first, int count) {
#pragma unroll
  for (int step = 0; step < head_steps; ++step) {
    const auto pair = [&](int row, int col) {
      row = min(first + fragment_row() + row, count - 1);
      return *reinterpret_cast<const uint32_t*>(rows + row * stride + step * 16 + fragment_col() + col);
    };
    q[step] = {pair(0, 0), pair(8, 0), pair(0, 8), pair(8, 8)};
  }
}

// FlashAttention on mma.sync for a warp's `Groups` times 16 queries, with K and V in swizzled shared-memory tiles.
template <int Groups>
struct WarpAttention {
  uint4 q[Groups][head_steps];
  OnlineSoftmax<> softmax[Groups];

  // Folds `Keys` keys and values into the result. mask(group, scores) is called before the softmax.
  template <int Keys, class Mask>
  PINNA_INLINE void absorb(const char* keys, const char* values, float scale, Mask mask) {
    constexpr int pairs = Keys / 16;
    float scores[Groups][2 * pairs][4] = {};
#pragma unroll
    for (int i = 0; i < head_steps * pairs; ++i) {
      const uint4 b = load_b_fragments(keys, i % pairs * 16, i / pairs);
#pragma unroll
      for (int group = 0; group < Groups; ++group) mma_pair(scores[group], i % pairs * 2, q[group][i / pairs], b);
    }
#pragma unroll
    for (int group = 0; group < Groups; ++group) {
      mask(group, scores[group]);
      softmax[group].apply(softmax[group].update_softmax(scores[group], scale));
    }
#pragma unroll
    for (int i = 0; i < pairs * head_steps; ++i) {
      const int step = i / head_steps;
      const uint4 b = load_b_fragments_transposed(values, step * 16, i % head_steps);
#pragma unroll
      for (int group = 0; group < Groups; ++group) {
        const uint4 probabilities = pack_fragments(scores[group][2 * step], scores[group][2 * step + 1]);
        mma_pair(softmax[group].out, i % head_steps * 2, probabilities, b);
      }
    }
  }
};

}  // namespace pinna::cuda
