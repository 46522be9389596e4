// How the kernels that reduce rows walk them: LANES threads share a row, and take QUADS quads each in a round. A row of
// one round stays in registers, and a longer one is read again.

layout(constant_id = 20) const uint LANES = 1;
layout(constant_id = 21) const uint QUADS = 1;
layout(constant_id = 22) const bool ONE_ROUND = true;
layout(constant_id = 23) const bool SHIFTED = false;  // whether quads start before column 0, to be in phase
layout(constant_id = 24) const bool FULL = false;     // whether every quad lies inside the row

const uint ROUND_COLUMNS = LANES * QUADS * 4;

uint own_row() { return group_index() * (THREADS / LANES) + thread_index() / LANES; }
uint own_lane() { return thread_index() % LANES; }
uint round_count(uint shift) { return ONE_ROUND ? 1 : ceil_div(op.columns + shift, ROUND_COLUMNS); }
uint column_of(uint round, uint quad, uint shift) {
  return round * ROUND_COLUMNS + (quad * LANES + own_lane()) * 4 - shift;
}

// All but the first and last rounds of a long row are.
bool is_full(uint round, uint shift) { return FULL || !ONE_ROUND && round > 0 && round + 1 < round_count(shift); }

vec4 in_row_or(bool full, vec4 quad, uint column, float otherwise) {
  return full ? quad : inside_or(quad, column, op.columns, otherwise);
}
