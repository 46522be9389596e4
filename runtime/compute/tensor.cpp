#include "compute/tensor.h"

#include "core/error.h"

namespace pinna {
namespace {

void check_range(const char* what, int64_t first, int64_t count, int64_t size) {
  if (first < 0 || count < 0 || first > size || count > size - first) {
    fail(ErrorCode::invalid_argument, "a view of ", count, " ", what, " from ", first, " does not fit in ", size);
  }
}

}  // namespace

Tensor Tensor::row_range(int64_t first, int64_t count) const {
  check_range("rows", first, count, rows);
  Tensor view = *this;
  view.offset += first * stride * size_of(type);
  view.rows = count;
  return view;
}

Tensor Tensor::column_range(int64_t first, int64_t count) const {
  check_range("columns", first, count, cols);
  Tensor view = *this;
  view.offset += first * size_of(type);
  view.cols = count;
  return view;
}

Tensor Tensor::reshaped(int64_t new_rows, int64_t new_cols) const {
  if (!dense()) fail(ErrorCode::invalid_argument, "only a dense tensor can be reshaped");
  if (new_cols <= 0 || rows * cols % new_cols != 0 || rows * cols / new_cols != new_rows) {
    fail(ErrorCode::invalid_argument, "[", rows, ", ", cols, "] cannot be reshaped to [", new_rows, ", ", new_cols,
         "]");
  }
  Tensor view = *this;
  view.rows = new_rows;
  view.cols = view.stride = new_cols;
  return view;
}

}  // namespace pinna
