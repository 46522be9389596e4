// How layer norm and softmax divide a row among threads. LANES threads share a row, and in each round every thread
// takes QUADS quads (four consecutive elements each). A row that fits one round stays in registers between the
// reduction and the output pass. A longer row is read a second time.

layout(constant_id = 20) const uint LANES = 1;
layout(constant_id = 21) const uint QUADS = 1;
layout(constant_id = 22) const bool ONE_ROUND = true;
// If SHIFTED is true, a row's first quad starts up to three elements before column 0, so that accesses are aligned.
layout(constant_id = 23) const bool SHIFTED = false;
// If FULL is true, every quad of every round lies inside the row, so nothing needs masking.
layout(constant_id = 24) const bool FULL = false;

const uint ROUND_COLUMNS = LANES * QUADS * 4;

uint own_row() { return group_index() * (THREADS / LANES) + thread_index() / LANES; }
uint own_lane() { return thread_index() % LANES; }
uint round_count(uint shift) { return ONE_ROUND ? 1 : ceil_div(op.columns + shift, ROUND_COLUMNS); }
uint column_of(uint round, uint quad, uint shift) {
  return round * ROUND_COLUMNS + (quad * LANES + own_lane()) * 4 - shift;
}

// Returns true if the round is known to lie wholly inside the row. In a long row, only the first and last rounds may
// not.
bool is_full(uint round, uint shift) { return FULL || !ONE_ROUND && round > 0 && round + 1 < round_count(shift); }

vec4 in_row_or(bool full, vec4 quad, uint column, float otherwise) {
  return full ? quad : inside_or(quad, column, op.columns, otherwise);
}
