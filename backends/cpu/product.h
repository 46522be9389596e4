// The sizes and places of a product's encoded operands, whose layout kernels.h describes.
#pragma once

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels.h"
#include "core/integers.h"

namespace pinna::cpu {

class Product {
 public:
  // `inputs` is the length of both operands' rows, and `columns` the number of the right one's.
  Product(const ProductKernels& kernels, int64_t inputs, int64_t columns)
      : kernels_(&kernels),
        inputs_(inputs),
        depth_(round_up(inputs, kernels.depth_step)),
        blocks_(ceil_div(depth_, block_depth)),
        row_words_(block_depth / kernels.values_per_word + trailer_words),
        padded_columns_(round_up(columns, kernels.panel_columns)),
        stream_depth_(depth_ / kernels.values_per_word / kernels.streams) {}

  // The length of a row with its padding.
  int64_t depth() const { return depth_; }
  int64_t strip_rows() const { return kernels_->strip_rows; }
  int64_t panel_columns() const { return kernels_->panel_columns; }
  int64_t column_bytes() const { return depth_ / kernels_->values_per_word * int64_t{sizeof(Word)}; }

  int64_t left_words(int64_t rows) const { return round_up(rows, strip_rows()) * blocks_ * row_words_; }
  int64_t right_words() const { return kernels_->streams * stream_words() + padded_columns_ * blocks_; }

  // Both pad `values` to the depth.
  void encode_left(float* values, Word* left, int64_t row) const {
    std::fill(values + inputs_, values + depth_, 0.0F);
    kernels_->encode_left(values, depth_, left + row_offset(row));
  }
  void encode_right(float* values, Word* right, int64_t column) const {
    std::fill(values + inputs_, values + depth_, 0.0F);
    kernels_->encode_right(values, depth_, panels_from(right, column));
  }
  // Takes the first `count` scores, and overwrites the rest.
  float encode_exponentials(float* scores, int64_t count, Word* left, int64_t row) const {
    std::fill(scores + count, scores + depth_, -INFINITY);
    return kernels_->encode_exponentials(scores, depth_, left + row_offset(row));
  }
  void decode_right(Word* right, int64_t column, float* values) const {
    kernels_->decode_right(panels_from(right, column), depth_, values);
  }

  // The rows of one strip by `columns` columns from `first_column` on, which starts a panel. `out` has room for a whole
  // strip by whole panels.
  void multiply(const Word* strip, int64_t rows, Word* right, int64_t first_column, int64_t columns, float* out,
                int64_t out_stride) const {
    kernels_->multiply(strip, rows, panels_from(right, first_column), ceil_div(columns, panel_columns()), depth_, out,
                       out_stride);
  }

 private:
  int64_t stream_words() const { return padded_columns_ * stream_depth_ + stream_gap_bytes / int64_t{sizeof(Word)}; }

  int64_t row_offset(int64_t row) const {
    return left_words(row - row % strip_rows()) + row % strip_rows() * row_words_;
  }

  Panels panels_from(Word* right, int64_t column) const {
    const int64_t in_panel = column % panel_columns();
    const int64_t before = column - in_panel;
    return {.lines = right + before * stream_depth_ + in_panel,
            .stream_words = stream_words(),
            .scales = right + kernels_->streams * stream_words() + before * blocks_ + in_panel};
  }

  const ProductKernels* kernels_;
  int64_t inputs_;
  int64_t depth_;
  int64_t blocks_;
  int64_t row_words_;
  int64_t padded_columns_;
  int64_t stream_depth_;  // the lines that a panel has in each stream
};

}  // namespace pinna::cpu
