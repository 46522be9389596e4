// Flash attention's running state for a warp's 16 queries, in fragments.
#pragma once

#include "backends/cuda/kernels/tensor_core.cuh"

namespace pinna::cuda {

inline constexpr int head_steps = head_size / 16;

// Each array of two is for the lane's upper and lower row.
struct OnlineSoftmax {
  float out[head_size / 8][4] = {};
  float max[2] = {-INFINITY, -INFINITY};  // of the scores times scale log2(e)
  float sum[2] = {};                      // of this lane's columns

  // The factors by which `out` has to shrink before the latest weights are applied.
  struct Fade {
    bool needed;
    float factors[2];
  };

  // Turns scores into weights. `scale` is above 0. The maxima only move when a score passes one by far, which after the
  // first keys is seldom: weights of up to 2^8 are as exact in f16 as those below 1.
  template <int Count>
  PINNA_INLINE Fade weigh(float (&scores)[Count][4], float scale) {
    constexpr float headroom = 8;
    float tops[4] = {scores[0][0], scores[0][1], scores[0][2], scores[0][3]};
#pragma unroll
    for (int i = 4; i < 4 * Count; ++i) tops[i % 4] = fmaxf(tops[i % 4], scores[i / 4][i % 4]);
    const float top[] = {fmaxf(tops[0], tops[1]) * (scale * log2_e), fmaxf(tops[2], tops[3]) * (scale * log2_e)};
    Fade fade{__any_sync(whole_warp, top[0] > max[0] + headroom || top[1] > max[1] + headroom) != 0, {1, 1}};
    if (fade.needed) {
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        const float raised = fmaxf(max[row], reduce_lanes<4>(top[row], Max{}));
        fade.factors[row] = fast_exp2(max[row] - softmax_shift(raised));
        max[row] = raised;
        sum[row] *= fade.factors[row];
      }
    }
#pragma unroll
    for (int i = 0; i < 4 * Count; ++i) {
      float& score = scores[i / 4][i % 4];
      score = fast_exp2(score * (scale * log2_e) - softmax_shift(max[i % 4 / 2]));
      sum[i % 4 / 2] += score;
    }
    return fade;
  }

  PINNA_INLINE void apply(const Fade& fade) {
    if (!fade.needed) return;
#pragma unroll
    for (int i = 0; i < head_size / 2; ++i) out[i / 4][i % 4] *= fade.factors[i % 4 / 2];
  }

  // Writes the result as f16, in those of the 16 rows from `first` on that are below `count`.
  PINNA_INLINE void store(__half* rows, int64_t stride, int first, int count) {
    const float inverse[] = {1 / reduce_lanes<4>(sum[0], Sum{}), 1 / reduce_lanes<4>(sum[1], Sum{})};
#pragma unroll
    for (int i = 0; i < head_size / 2; ++i) out[i / 4][i % 4] *= inverse[i % 4 / 2];
#pragma unroll
    for (int pair = 0; pair < head_steps; ++pair) {
      const auto target = [&](int row) { return row < count ? rows + row * stride + pair * 16 : nullptr; };
      store_halves(pack_fragments(out[2 * pair], out[2 * pair + 1]), target(first + fragment_row()),
                   target(first + fragment_row() + 8));
    }
  }
};

// Leaves each of the lane's two rows its first `seen` keys.
template <int Count>
PINNA_INLINE void hide_keys(float (&scores)[Count][4], int upper_seen, int lower_seen) {
#pragma unroll
  for (int i = 0; i < Count * 4; ++i) {
    if (i / 4 * 8 + i % 2 >= (i % 4 < 2 ? upper_seen : lower_seen) - fragment_col()) scores[i / 4][i % 4] = -INFINITY;
  }
}

// 16 rows as left operands. Those from `count` on repeat the last.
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

// A warp's `Groups` times 16 queries on mma.sync, against keys and values in swizzled tiles.
template <int Groups>
struct WarpAttention {
  uint4 q[Groups][head_steps];
  OnlineSoftmax softmax[Groups];

  // hide(group, scores) is called before the softmax.
  template <int Keys, class Hide>
  PINNA_INLINE void absorb(const char* keys, const char* values, float scale, Hide hide) {
    constexpr int pairs = Keys / 16;
    float scores[Groups][2 * pairs][4] = {};
#pragma unroll
    for (int i = 0; i < head_steps * pairs; ++i) {
      const uint4 right = load_right(keys, i % pairs * 16, i / pairs);
#pragma unroll
      for (int group = 0; group < Groups; ++group)
        multiply_pair(scores[group], i % pairs * 2, q[group][i / pairs], right);
    }
#pragma unroll
    for (int group = 0; group < Groups; ++group) {
      hide(group, scores[group]);
      softmax[group].apply(softmax[group].weigh(scores[group], scale));
    }
#pragma unroll
    for (int i = 0; i < pairs * head_steps; ++i) {
      const int step = i / head_steps;
      const uint4 right = load_right_transposed(values, step * 16, i % head_steps);
#pragma unroll
      for (int group = 0; group < Groups; ++group) {
        const uint4 weights = pack_fragments(scores[group][2 * step], scores[group][2 * step + 1]);
        multiply_pair(softmax[group].out, i % head_steps * 2, weights, right);
      }
    }
  }
};

}  // namespace pinna::cuda
