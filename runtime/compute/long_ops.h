// Cuts long ops into pieces, because a time slice can end only between ops. A speech model's ops are short, but an op
// that an app records through the tensor API may cover an hour of frames.
#pragma once

#include "compute/program.h"

namespace pinna {

// A piece has a multiple of this many rows. Smaller pieces would leave a GPU's cores idle, and each piece has to read
// all of the weights, or all of the keys and values, again.
inline constexpr int64_t least_piece_rows = 1024;

// Returns an equivalent program, in which each row-wise op or attention that is estimated to take longer than
// `slice_seconds` is cut into ranges of its rows. The program must have no scratch tensors.
Program cut_long_ops(const Program& program, const Throughput& throughput, double slice_seconds);

}  // namespace pinna
