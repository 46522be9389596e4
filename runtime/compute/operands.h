// Names for error messages, and ways to walk, cut and compare the tensors of any op.
#pragma once

#include <string>
#include <vector>

#include "compute/op_traits.h"

namespace pinna {

const char* name_of(DType type);
const char* name_of(Precision precision);
const char* name_of(Activation activation);
// Returns the name of the op's struct, such as "Linear".
inline const char* name_of(const Op& op) { return traits_of(op).name; }

// Returns the tensor's type and shape, such as "f16 [1500, 384]".
std::string describe(const Tensor& tensor);

// Returns the op's operands, without the optional ones that it leaves out. The operands refer into `op`.
inline std::vector<Operand> operands_of(const Op& op) { return traits_of(op).operands; }
std::vector<Operand> operands_of(const Op&& op) = delete;
// Returns the tensors of `operands_of` in the same order, for the caller to change.
std::vector<Tensor*> tensors_of(Op& op);

// Returns the op that computes `count` rows of a row-wise op's results, from row `first` on.
Op row_range(Op op, int64_t first, int64_t count);

// Returns whether two views share a byte. Different column ranges of one table do not. The answer errs towards true
// for interleaved views whose strides differ.
bool overlap(const Tensor& a, const Tensor& b);
bool same_view(const Tensor& a, const Tensor& b);

}  // namespace pinna
