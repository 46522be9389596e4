// Concatenation and slicing. Both become Copies between views, so that no back end has to know of them.
#pragma once

#include "compute/program.h"

namespace pinna {

// out = x and then y. Along the rows, each of x's `batches` sequences is joined to the same one of y.
struct Concatenate {
  Tensor x;
  Tensor y;
  Axis axis = Axis::rows;
  int64_t batches = 1;
  Tensor out;
};

// out = as many rows or columns of x as it has, from `first` on. Along the rows, each of `batches` sequences is cut.
struct Slice {
  Tensor x;
  Axis axis = Axis::rows;
  int64_t first = 0;
  int64_t batches = 1;
  Tensor out;
};

// Each fails as `invalid_argument` if the shapes disagree. Several sequences that are cut along the rows must be dense.
void add_copies(Program& program, const Concatenate& op);
void add_copies(Program& program, const Slice& op);

}  // namespace pinna
