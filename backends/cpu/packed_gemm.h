// Binds a GEMM's kernels to its N and K, and computes sizes and offsets in the packed layouts that kernels.h describes.
#pragma once

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels.h"
#include "core/integers.h"

namespace pinna::cpu {

class PackedGemm {
 public:
  PackedGemm(const GemmKernels& kernels, int64_t k, int64_t n)
      : kernels_(&kernels),
        k_(k),
        padded_k_(round_up(k, kernels.k_multiple)),
        k_blocks_(ceil_div(padded_k_, k_block)),
        a_row_stride_(k_block / kernels.values_per_lane + footer_lanes),
        padded_n_(round_up(n, kernels.nr)),
        k_rows_per_stream_(padded_k_ / kernels.values_per_lane / kernels.streams) {}

  int64_t padded_k() const { return padded_k_; }
  int64_t mr() const { return kernels_->mr; }
  int64_t nr() const { return kernels_->nr; }
  // Returns the bytes of packed B that one column of C reads, not counting scales.
  int64_t b_bytes_per_column() const { return padded_k_ / kernels_->values_per_lane * int64_t{sizeof(PackedLane)}; }

  // These two return the size of a packed operand, in packed lanes.
  int64_t a_size(int64_t rows) const { return round_up(rows, mr()) * k_blocks_ * a_row_stride_; }
  int64_t b_size() const { return kernels_->streams * stream_stride() + padded_n_ * k_blocks_; }

  // The packing functions pad their input in place, so `values` must have room for padded_k() floats.
  void pack_a(float* values, PackedLane* a, int64_t row) const {
    std::fill(values + k_, values + padded_k_, 0.0F);
    kernels_->pack_a(values, padded_k_, a + a_offset(row));
  }
  void pack_b(float* values, PackedLane* b, int64_t column) const {
    std::fill(values + k_, values + padded_k_, 0.0F);
    kernels_->pack_b(values, padded_k_, b_at(b, column));
  }
  // Packs softmax's numerators for the first `count` scores, masks out the other scores, and returns the denominator.
  float pack_a_softmax(float* scores, int64_t count, PackedLane* a, int64_t row) const {
    std::fill(scores + count, scores + padded_k_, -INFINITY);
    return kernels_->pack_a_softmax(scores, padded_k_, a + a_offset(row));
  }
  void unpack_b(PackedLane* b, int64_t column, float* values) const {
    kernels_->unpack_b(b_at(b, column), padded_k_, values);
  }

  // Multiplies one micro-panel of A by `columns` columns of B, starting at `first_column`, which is a multiple of NR.
  // `c` must have room for MR rows, and for `columns` rounded up to a multiple of NR.
  void multiply(const PackedLane* a_panel, int64_t rows, PackedLane* b, int64_t first_column, int64_t columns, float* c,
                int64_t c_stride) const {
    kernels_->microkernel(a_panel, rows, b_at(b, first_column), ceil_div(columns, nr()), padded_k_, c, c_stride);
  }

  // Returns the GEMM of the same kernels in another shape. If neither N nor K grows, neither packed operand does.
  PackedGemm resized(int64_t k, int64_t n) const { return {*kernels_, k, n}; }

  // Multiplies by only part of B's K: as much as `part` has, from `first_k` on, which is a multiple of `k_block`. The
  // micro-panel of A must have been packed by `part`, and `c` must have room for all of N.
  void multiply_part(const PackedGemm& part, const PackedLane* a_panel, int64_t rows, PackedLane* b, int64_t first_k,
                     float* c, int64_t c_stride) const {
    if (part.padded_k_ == padded_k_) return multiply(a_panel, rows, b, 0, padded_n_, c, c_stride);
    for (int64_t column = 0; column < padded_n_; column += nr()) {
      PackedB panel = b_at(b, column);
      panel.k_rows += first_k / kernels_->values_per_lane / kernels_->streams * nr();
      panel.scales += first_k / k_block * nr();
      kernels_->microkernel(a_panel, rows, panel, 1, part.padded_k_, c + column, c_stride);
    }
  }

 private:
  int64_t stream_stride() const {
    return padded_n_ * k_rows_per_stream_ + stream_gap_bytes / int64_t{sizeof(PackedLane)};
  }

  int64_t a_offset(int64_t row) const { return a_size(row - row % mr()) + row % mr() * a_row_stride_; }

  PackedB b_at(PackedLane* b, int64_t column) const {
    const int64_t in_panel = column % nr();
    const int64_t panel_start = column - in_panel;
    return {.k_rows = b + panel_start * k_rows_per_stream_ + in_panel,
            .stream_stride = stream_stride(),
            .scales = b + kernels_->streams * stream_stride() + panel_start * k_blocks_ + in_panel};
  }

  const GemmKernels* kernels_;
  int64_t k_;
  int64_t padded_k_;
  int64_t k_blocks_;
  int64_t a_row_stride_;  // Rows within one K block of packed A are this many packed lanes apart.
  int64_t padded_n_;
  int64_t k_rows_per_stream_;  // Each micro-panel of B has this many k-rows in each stream.
};

}  // namespace pinna::cpu
