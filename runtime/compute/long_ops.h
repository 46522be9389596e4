// A slice ends only between ops. A model's ops are short, but an app's may cover an hour of frames.
#pragma once

#include "compute/program.h"

namespace pinna {

// Fewer would leave a GPU's cores idle, and each piece reads all of the weights, or keys and values, again.
inline constexpr int64_t least_piece_rows = 1024;

// The same work, with each op that is estimated to outlast a slice cut into ranges of its rows, where its kind allows.
// The program must have no scratch tensors.
Program cut_long_ops(const Program& program, const Throughput& throughput, double slice_seconds);

}  // namespace pinna
