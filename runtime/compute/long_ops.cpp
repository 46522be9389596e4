#include "compute/long_ops.h"

#include <algorithm>

#include "compute/cost.h"
#include "compute/operands.h"
#include "core/integers.h"

namespace pinna {
namespace {

// A program is cut into at most this many pieces, which bounds the memory that they take. Each op gets an equal share.
constexpr int64_t max_pieces = 100000;

// Attention is not row-wise, since a query reads many keys, but the queries of a single sequence can still be divided,
// unless the scores depend on each query's number.
bool can_be_cut(const Op& op) {
  if (const auto* attention = std::get_if<Attention>(&op)) {
    return attention->batches == 1 && !attention->bias && !attention->positions && !attention->window;
  }
  return traits_of(op).row_wise;
}

Attention query_range(Attention op, int64_t first, int64_t count) {
  const int64_t visible_keys = op.k.rows - (op.causal ? op.q.rows - first - count : 0);
  op.q = op.q.row_range(first, count);
  op.k = op.k.row_range(0, visible_keys);
  op.v = op.v.row_range(0, visible_keys);
  op.out = op.out.row_range(first, count);
  return op;
}

Op piece_of(const Op& op, int64_t first, int64_t count) {
  if (count == traits_of(op).rows) return op;
  if (const auto* attention = std::get_if<Attention>(&op)) return query_range(*attention, first, count);
  return row_range(op, first, count);
}

}  // namespace

Program cut_long_ops(const Program& program, const Throughput& throughput, double slice_seconds) {
  Program cut(program.precision());
  for (const Op& op : program.ops()) {
    const int64_t rows = traits_of(op).rows;
    const double slices = can_be_cut(op) ? estimated_seconds(cost_of(op), throughput) / slice_seconds : 0;
    const int64_t most_pieces = max_pieces / std::ssize(program.ops());
    const auto pieces = static_cast<int64_t>(std::min(slices + 1, static_cast<double>(most_pieces)));
    // No piece is longer than the first. So when a Glu runs in place, each later piece overwrites only input rows
    // that earlier pieces have read.
    const int64_t step = round_up(ceil_div(rows, std::max<int64_t>(pieces, 1)), least_piece_rows);
    for (int64_t first = 0; first < rows; first += step) {
      cut.add(piece_of(op, first, std::min(step, rows - first)));
    }
  }
  return cut;
}

}  // namespace pinna
