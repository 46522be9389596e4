// The k largest values of each row. LANES threads share a row, and each keeps the best of every LANES-th column. Once a
// thread's entry has won, all of them search that thread's columns for its next best, so a row is read little more than
// once. Memory bandwidth bounds a small k, and the latency of the reductions a large one.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "arg_max.glsl"

layout(constant_id = 20) const uint LANES = 1;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(3);
  uint rows;
  uint columns;
  uint k;
} op;

INPUT(0, x)
OUTPUT(1, values)
TABLE(2, indices, )

Entry entry_at(uint row, uint column) { return Entry(rank_of(x_load(row, column)), column); }

// A column past the end repeats the last of the thread's own, so that the loads need no branch and overlap.
Entry best_of_lane(uint row, uint lane) {
  const uint UNROLLED = 8;
  Entry best = NO_ENTRY;
  for (uint first = lane; first < op.columns; first += UNROLLED * LANES) {
    [[unroll]] for (uint i = 0; i < UNROLLED; ++i) {
      const uint column = first + i * LANES;
      best = better_of(best, entry_at(row, column < op.columns ? column : first));
    }
  }
  return best;
}

// Returns the best entry after `winner` among the columns of the winner's thread.
Entry successor_of(Entry winner, uint row, uint lane) {
  Entry best = NO_ENTRY;
  for (uint column = winner.y % LANES + lane * LANES; column < op.columns; column += LANES * LANES) {
    const Entry entry = entry_at(row, column);
    if (beats(winner, entry)) best = better_of(best, entry);
  }
  return best_over(best, LANES);
}

void main() {
  const uint own_row = group_index() * (THREADS / LANES) + thread_index() / LANES, lane = thread_index() % LANES;
  const uint row = min(own_row, op.rows - 1);
  Entry own = best_of_lane(row, lane);
  for (uint place = 0; place < op.k; ++place) {
    const Entry winner = best_over(own, LANES);
    if (lane == 0 && own_row < op.rows) {
      indices_words[indices_index(row, place)] = winner.y;
      if (values_format != ABSENT) values_store(row, place, x_load(row, winner.y));
    }
    if (place + 1 == op.k) return;
    const Entry successor = successor_of(winner, row, lane);
    if (own == winner) own = successor;
  }
}
