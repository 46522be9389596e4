// What the rest of the runtime knows about an op without knowing its kind: its name, its operands, which of them may
// share memory, and its cost. Checking, memory planning and time slicing all work from these traits.
//
// To add an op, write its struct in ops.h, its `declare` in op_traits.cpp, its `check_shapes` in checks.cpp, and its
// kernels in each back end.
#pragma once

#include <functional>
#include <vector>

#include "compute/ops.h"

namespace pinna {

// The least work that an op must do, as a roofline model counts it.
struct Cost {
  double flops = 0;  // Only the multiplications and additions of matrix multiplications count.
  double bytes = 0;  // Each operand counts once, as if the caches were perfect.
};

enum class Role {
  rows,       // The tensor holds the data, such as one row for each frame or token.
  parameter,  // Every row of the op reads the whole tensor, as with a bias.
  lookup,     // The op reads only a few entries of the tensor, so the tensor adds nothing to the op's cost.
};

// How an output must lie over an input that it overwrites.
enum class Aliasing {
  same_view,   // Both have the same address, type, shape and stride.
  same_start,  // Both are dense, with the same address and type. The narrower output moves towards the front.
};

// One tensor field of an op. An Operand refers into its op, and must not outlive the op.
struct Operand {
  const char* name;
  const Tensor& tensor;
  Role role = Role::rows;
  bool written = false;
  // An output may share memory with these inputs of the same op, and with no other operand.
  std::vector<const Tensor*> may_overwrite;
  Aliasing aliasing = Aliasing::same_view;
};

struct OpTraits {
  const char* name = "";
  std::vector<Operand> operands;
  // The number of rows of results. An op with none does nothing.
  int64_t rows = 0;
  // Whether row i of the results needs only row i of each Role::rows operand, so that the op can be cut between rows.
  bool row_wise = false;
  // Returns the op's arithmetic and its traffic in weights and KV caches, which are not operands. Only an op that has
  // passed `check` may be asked.
  std::function<Cost()> extra_cost = [] { return Cost{}; };
};

// Optional operands that the op leaves out are not listed. The result refers into `op`.
OpTraits traits_of(const Op& op);
OpTraits traits_of(const Op&& op) = delete;

}  // namespace pinna
