// The product for a decoder's few rows, with the norm fused in. A workgroup spreads the whole depth over its threads,
// which keep their octets of all TILE_ROWS rows in registers. Each subgroup goes through the tile's columns at its own
// pace, a quad at a time, and the subgroups' sums meet at the end. Bound by the latency of memory in small layers and
// by its bandwidth in large ones, so weights are asked for before all else.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "linear.glsl"
#include "reduce.glsl"

const uint PASSES = TILE_DEPTH / (8 * THREADS);
const uint SUBGROUPS = THREADS / SUBGROUP;
const uint MOST_ROWS = 8;

// NVIDIA's compiler declines to unroll loops as long as these, and then keeps their arrays in memory.
#define ROW_IF_ANY(row, statement) \
  if (row < TILE_ROWS) {           \
    const uint i = row;            \
    statement;                     \
  }
#define FOR_EACH_ROW(statement)                                                                       \
  ROW_IF_ANY(0, statement) ROW_IF_ANY(1, statement) ROW_IF_ANY(2, statement) ROW_IF_ANY(3, statement) \
  ROW_IF_ANY(4, statement) ROW_IF_ANY(5, statement) ROW_IF_ANY(6, statement) ROW_IF_ANY(7, statement)

shared float row_sums[2][TILE_ROWS][SUBGROUPS];
shared float partial_sums[SUBGROUPS][TILE_ROWS * TILE_COLUMNS];

Octet x[MOST_ROWS][PASSES];
Octet norm_weight[PASSES], norm_bias[PASSES];
RawOctet next_weights[4][PASSES];
vec4 sums[MOST_ROWS];

uint own_input(uint pass) { return (pass * THREADS + thread_index()) * 8; }

Octet zero_past_end(Octet octet, uint pass) {
  return Octet(inside_or(octet.low, own_input(pass), op.inputs, 0.0),
               inside_or(octet.high, own_input(pass) + 4, op.inputs, 0.0));
}

#define LOAD_OCTETS(to, name, row)                                       \
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {                \
    to[pass] = Octet(name##_load4(row, own_input(pass), op.inputs),      \
                     name##_load4(row, own_input(pass) + 4, op.inputs)); \
  }

void fetch_row(uint i, uint first_row) { LOAD_OCTETS(x[i], x, min(first_row + i, op.rows - 1)); }

void fetch_columns(uint first_column) {
  [[unroll]] for (uint j = 0; j < 4; ++j) {
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
      next_weights[j][pass] =
          fetch_weights(min(first_column + j, op.columns - 1), min(own_input(pass), (op.inputs - 1) & ~7u));
    }
  }
}

// Subtracts `mean` from a row, and clears what lies past its end.
void centre_row(uint i, float mean) {
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    x[i][pass] = zero_past_end(Octet(x[i][pass].low - mean, x[i][pass].high - mean), pass);
  }
}

// The subgroup's sum of a row's values (power 1) or of their squares (power 2).
void share_row_sum(uint i, uint power) {
  float sum = 0.0;
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    sum = add_products(sum, x[i][pass].low, power == 2 ? x[i][pass].low : vec4(1));
    sum = add_products(sum, x[i][pass].high, power == 2 ? x[i][pass].high : vec4(1));
  }
  sum = reduce_in_subgroup(sum, 1, SUBGROUP, false);
  if (thread_index() % SUBGROUP == 0) row_sums[power - 1][i][thread_index() / SUBGROUP] = sum;
}

float row_mean(uint i, uint power) {
  precise float sum = 0.0;
  for (uint subgroup = 0; subgroup < SUBGROUPS; ++subgroup) sum += row_sums[power - 1][i][subgroup];
  sum /= op.inputs;
  return sum;
}

void scale_row(uint i) {
  const float inverse_deviation = inversesqrt(row_mean(i, 2) + op.epsilon);
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    const Octet weight = norm_weight[pass], bias = norm_bias[pass];
    x[i][pass] = zero_past_end(Octet(fma(x[i][pass].low * inverse_deviation, weight.low, bias.low),
                                     fma(x[i][pass].high * inverse_deviation, weight.high, bias.high)),
                               pass);
  }
}

void normalise_rows() {
  FOR_EACH_ROW(share_row_sum(i, 1));
  barrier();
  FOR_EACH_ROW(centre_row(i, row_mean(i, 1)));
  FOR_EACH_ROW(share_row_sum(i, 2));
  barrier();
  FOR_EACH_ROW(scale_row(i));
}

void multiply_column(uint j) {
  FOR_EACH_ROW(sums[i][j] = 0.0);
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    const Octet weights = widen(next_weights[j][pass]);
    FOR_EACH_ROW(sums[i][j] = add_products(add_products(sums[i][j], x[i][pass].low, weights.low), x[i][pass].high,
                                           weights.high));
  }
}

// Sums a quad over the subgroup. Partners swap halves of what they hold, until each has just one column to shuffle.
void share_sums(vec4 quad, uint first) {
  const uint lane = thread_index() % SUBGROUP, subgroup = thread_index() / SUBGROUP;
  if (SUBGROUP < 4) {
    [[unroll]] for (uint j = 0; j < 4; ++j) partial_sums[subgroup][first + j] = quad[j];
    return;
  }
  const bool upper = (lane & 2) != 0, odd = (lane & 1) != 0;
  const vec2 pair = (upper ? quad.zw : quad.xy) + subgroupShuffleXor(upper ? quad.xy : quad.zw, 2);
  const float own = (odd ? pair.y : pair.x) + subgroupShuffleXor(odd ? pair.x : pair.y, 1);
  const float sum = reduce_in_subgroup(own, 4, SUBGROUP, false);
  if (lane < 4) partial_sums[subgroup][first + lane] = sum;
}

vec4 gather_quad(uint first) {
  precise vec4 quad = vec4(0);
  for (uint subgroup = 0; subgroup < SUBGROUPS; ++subgroup) {
    [[unroll]] for (uint j = 0; j < 4; ++j) quad[j] += partial_sums[subgroup][first + j];
  }
  return quad;
}

// The workgroup has a thread for each quad of its tile.
void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  const uint own_first = thread_index() * 4;
  const uint row = first_row + own_first / TILE_COLUMNS % TILE_ROWS, column = first_column + own_first % TILE_COLUMNS;
  fetch_columns(first_column);
  FOR_EACH_ROW(fetch_row(i, first_row));
  LOAD_OCTETS(norm_weight, norm_weight, 0);
  LOAD_OCTETS(norm_bias, norm_bias, 0);
  const Ending ending = fetch_ending(row, column);
  FOR_EACH_ROW(centre_row(i, 0.0));
  if (norm_weight_format != ABSENT) normalise_rows();

  [[dont_unroll]] for (uint part = 0; part < TILE_COLUMNS; part += 4) {
    multiply_column(0), multiply_column(1), multiply_column(2), multiply_column(3);
    if (part + 4 < TILE_COLUMNS) fetch_columns(first_column + part + 4);
    FOR_EACH_ROW(share_sums(sums[i], i * TILE_COLUMNS + part));
  }
  barrier();
  if (own_first < TILE_ROWS * TILE_COLUMNS) finish(row, column, gather_quad(own_first), ending);
}
