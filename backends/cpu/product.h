// The sizes and places of a product's encoded operands, whose layout kernels.h describes.
#pragma once

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels.h"
#include "core/integers.h"

namespace pinna::cpu {

class Product {
 public:
  // `inputs` is the length of both operands' rows.
  Product(const ProductKernels& kernels, int64_t inputs)
      : kernels_(&kernels),
        inputs_(inputs),
        depth_(round_up(inputs, kernels.depth_step)),
        row_words_(block_depth / kernels.values_per_word + trailer_words),
        strip_words_(ceil_div(depth_, block_depth) * kernels.strip_rows * row_words_),
        panel_words_((depth_ / kernels.values_per_word + ceil_div(depth_, block_depth)) * kernels.panel_columns) {}

  // The length of a row with its padding.
  int64_t depth() const { return depth_; }
  int64_t strip_rows() const { return kernels_->strip_rows; }
  int64_t panel_columns() const { return kernels_->panel_columns; }

  int64_t left_words(int64_t rows) const { return ceil_div(rows, strip_rows()) * strip_words_; }
  int64_t right_words(int64_t columns) const { return ceil_div(columns, panel_columns()) * panel_words_; }

  // Both pad `values` to the depth.
  void encode_left(float* values, Word* left, int64_t row) const {
    std::fill(values + inputs_, values + depth_, 0.0F);
    kernels_->encode_left(values, depth_, left + row_offset(row));
  }
  void encode_right(float* values, Word* right, int64_t column) const {
    std::fill(values + inputs_, values + depth_, 0.0F);
    kernels_->encode_right(values, depth_, right + column_offset(column));
  }
  // Takes the first `count` scores, and overwrites the rest.
  float encode_exponentials(float* scores, int64_t count, Word* left, int64_t row) const {
    std::fill(scores + count, scores + depth_, -INFINITY);
    return kernels_->encode_exponentials(scores, depth_, left + row_offset(row));
  }
  void decode_right(const Word* right, int64_t column, float* values) const {
    kernels_->decode_right(right + column_offset(column), depth_, values);
  }

  // The rows of one strip by `columns` columns. `left` and `right` start on a strip and on a panel, and `out` has room
  // for whole ones.
  void multiply(const Word* left, int64_t rows, const Word* right, int64_t columns, float* out,
                int64_t out_stride) const {
    kernels_->multiply(left, rows, right, ceil_div(columns, panel_columns()), depth_, out, out_stride);
  }

 private:
  int64_t row_offset(int64_t row) const { return row / strip_rows() * strip_words_ + row % strip_rows() * row_words_; }
  int64_t column_offset(int64_t column) const {
    return column / panel_columns() * panel_words_ + column % panel_columns();
  }

  const ProductKernels* kernels_;
  int64_t inputs_;
  int64_t depth_;
  int64_t row_words_;
  int64_t strip_words_;
  int64_t panel_words_;
};

}  // namespace pinna::cpu
