// What can be said of any op: its name and its tensors.
#pragma once

#include <string>
#include <vector>

#include "compute/ops.h"

namespace pinna {

const char* name_of(DType type);
const char* name_of(Precision precision);
const char* name_of(Activation activation);
// The name of the op's struct, such as "Linear".
const char* name_of(const Op& op);

// Add and the ops after it in `Op`.
inline bool is_row_op(const Op& op) { return op.index() >= Op(Add{}).index(); }

// Such as "f16 [1500, 384]".
std::string describe(const Tensor& tensor);

struct Operand {
  const char* name = "";
  Tensor tensor;
  bool written = false;
};

// The tensors that were not left out, inputs first.
std::vector<Operand> operands_of(const Op& op);
// The same tensors in the same order, to be changed in place.
std::vector<Tensor*> tensors_of(Op& op);

// Whether the views share a byte. Column ranges of one table do not; interleaved views of unlike strides are taken to.
bool overlap(const Tensor& a, const Tensor& b);
bool same_view(const Tensor& a, const Tensor& b);

}  // namespace pinna
