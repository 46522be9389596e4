#include "compute/long_ops.h"

#include <algorithm>

#include "compute/cost.h"
#include "compute/operands.h"
#include "core/integers.h"

namespace pinna {
namespace {

// Of a whole program, which bounds its memory. The ops share them equally.
constexpr int64_t max_pieces = 100000;

// Conv1d pads both of its ends or neither, so a range of its rows is no Conv1d.
bool can_be_cut(const Op& op) {
  if (const auto* attention = std::get_if<Attention>(&op)) return attention->batches == 1;
  return std::holds_alternative<Linear>(op) || is_row_op(op);
}

// The op for `count` of its `rows`. Parameters have one row, and stay whole.
Op piece_of(const Op& op, int64_t rows, int64_t first, int64_t count) {
  Op piece = op;
  if (auto* attention = std::get_if<Attention>(&piece)) {
    const int64_t keys = attention->k.rows - (attention->causal ? rows - first - count : 0);
    attention->q = attention->q.row_range(first, count);
    attention->k = attention->k.row_range(0, keys);
    attention->v = attention->v.row_range(0, keys);
    attention->out = attention->out.row_range(first, count);
    return piece;
  }
  for (Tensor* tensor : tensors_of(piece)) {
    if (tensor->rows == rows) *tensor = tensor->row_range(first, count);
  }
  return piece;
}

}  // namespace

Program cut_long_ops(const Program& program, const Throughput& throughput, double slice_seconds) {
  Program cut(program.precision());
  for (const Op& op : program.ops()) {
    const int64_t rows = operands_of(op).back().tensor.rows;
    const double slices = can_be_cut(op) ? estimated_seconds(cost_of(op), throughput) / slice_seconds : 0;
    const int64_t most_pieces = max_pieces / std::ssize(program.ops());
    const auto pieces = static_cast<int64_t>(std::min(slices + 1, static_cast<double>(most_pieces)));
    // As no piece is longer than the first, a later one of a GeGLU in place lands wholly on rows that were read before.
    const int64_t step = round_up(ceil_div(rows, std::max<int64_t>(pieces, 1)), least_piece_rows);
    for (int64_t first = 0; first < rows; first += step) {
      cut.add(piece_of(op, rows, first, std::min(step, rows - first)));
    }
  }
  return cut;
}

}  // namespace pinna
