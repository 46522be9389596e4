// The product for a decoder's few rows, with the norm fused in. A workgroup spreads the whole depth over its threads,
// which keep their octets of all TILE_ROWS rows in registers, and sums PART_COLUMNS columns at a time. Bound by the
// latency of memory in small layers and by its bandwidth in large ones, so weights are asked for before all else.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "linear.glsl"
#include "reduce.glsl"

const uint PASSES = TILE_DEPTH / (8 * THREADS);
const uint SUBGROUPS = THREADS / SUBGROUP;

shared float row_sums[2][TILE_ROWS][SUBGROUPS];
shared float partial_sums[SUBGROUPS][TILE_ROWS * PART_COLUMNS];

Octet x[TILE_ROWS][PASSES];
RawOctet next_weights[PART_COLUMNS][PASSES];
float sums[TILE_ROWS][PART_COLUMNS];

uint own_input(uint pass) { return (pass * THREADS + thread_index()) * 8; }

Octet zero_past_end(Octet octet, uint pass) {
  return Octet(inside_or(octet.low, own_input(pass), op.inputs, 0.0),
               inside_or(octet.high, own_input(pass) + 4, op.inputs, 0.0));
}

#define LOAD_OCTET(name, row, pass) \
  Octet(name##_load4(row, own_input(pass), op.inputs), name##_load4(row, own_input(pass) + 4, op.inputs))

void fetch_columns(uint first_column) {
  [[unroll]] for (uint j = 0; j < PART_COLUMNS; ++j) {
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
      next_weights[j][pass] =
          fetch_weights(min(first_column + j, op.columns - 1), min(own_input(pass), (op.inputs - 1) & ~7u));
    }
  }
}

// The mean of each row's values (power 1) or of their squares (power 2), with one barrier for all rows.
void average_rows(uint power, out float means[TILE_ROWS]) {
  [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) {
    float sum = 0.0;
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
      sum = add_products(sum, x[i][pass].low, power == 2 ? x[i][pass].low : vec4(1));
      sum = add_products(sum, x[i][pass].high, power == 2 ? x[i][pass].high : vec4(1));
    }
    sum = reduce_in_subgroup(sum, 1, SUBGROUP, false);
    if (thread_index() % SUBGROUP == 0) row_sums[power - 1][i][thread_index() / SUBGROUP] = sum;
  }
  barrier();
  [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) {
    precise float sum = 0.0;
    for (uint subgroup = 0; subgroup < SUBGROUPS; ++subgroup) sum += row_sums[power - 1][i][subgroup];
    sum /= op.inputs;
    means[i] = sum;
  }
}

void normalise_rows() {
  Octet weight[PASSES], bias[PASSES];
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    weight[pass] = LOAD_OCTET(norm_weight, 0, pass);
    bias[pass] = LOAD_OCTET(norm_bias, 0, pass);
  }
  float means[TILE_ROWS];
  average_rows(1, means);
  [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) {
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
      x[i][pass] = zero_past_end(Octet(x[i][pass].low - means[i], x[i][pass].high - means[i]), pass);
    }
  }
  average_rows(2, means);
  [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) {
    const float inverse_deviation = inversesqrt(means[i] + op.epsilon);
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
      x[i][pass] = zero_past_end(Octet(fma(x[i][pass].low * inverse_deviation, weight[pass].low, bias[pass].low),
                                       fma(x[i][pass].high * inverse_deviation, weight[pass].high, bias[pass].high)),
                                 pass);
    }
  }
}

void multiply_columns() {
  [[unroll]] for (uint j = 0; j < PART_COLUMNS; ++j) {
    [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) sums[i][j] = 0.0;
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
      const Octet weights = widen(next_weights[j][pass]);
      [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) {
        sums[i][j] = add_products(add_products(sums[i][j], x[i][pass].low, weights.low), x[i][pass].high, weights.high);
      }
    }
  }
}

// Sums a row's columns over the subgroup. Partners swap halves of their columns, so that each step has half as many
// to shuffle, until a thread is left with its own.
void share_sums(uint i) {
  const uint lane = thread_index() % SUBGROUP;
  uint first_kept = 0;
  [[unroll]] for (uint bit = 0; bit < MAX_SUBGROUP_BITS; ++bit) {
    const uint stride = 1u << bit, kept = PART_COLUMNS >> (bit + 1);
    const bool upper = (lane & stride) != 0;
    if (stride < SUBGROUP && upper) first_kept += kept;
    [[unroll]] for (uint j = 0; j < PART_COLUMNS / 2; ++j) {
      if (stride < SUBGROUP && j < kept) {
        const float low = sums[i][j], high = sums[i][j + kept];
        sums[i][j] = (upper ? high : low) + subgroupShuffleXor(upper ? low : high, stride);
      }
    }
  }
  sums[i][0] = reduce_in_subgroup(sums[i][0], PART_COLUMNS, SUBGROUP, false);
  [[unroll]] for (uint j = 0; j < (PART_COLUMNS + SUBGROUP - 1) / SUBGROUP; ++j) {
    if (lane < PART_COLUMNS) partial_sums[thread_index() / SUBGROUP][i * PART_COLUMNS + first_kept + j] = sums[i][j];
  }
}

vec4 gather_quad(uint first) {
  precise vec4 quad = vec4(0);
  for (uint subgroup = 0; subgroup < SUBGROUPS; ++subgroup) {
    [[unroll]] for (uint j = 0; j < 4; ++j) quad[j] += partial_sums[subgroup][first + j];
  }
  return quad;
}

void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  fetch_columns(first_column);
  [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) {
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
      x[i][pass] = LOAD_OCTET(x, min(first_row + i, op.rows - 1), pass);
    }
  }
  const uint own_first = thread_index() * 4;
  const bool finishes = own_first < TILE_ROWS * PART_COLUMNS;
  const uint row = first_row + own_first / PART_COLUMNS % TILE_ROWS, column = first_column + own_first % PART_COLUMNS;
  Ending ending = fetch_ending(row, column);
  [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) {
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) x[i][pass] = zero_past_end(x[i][pass], pass);
  }
  if (norm_weight_format != ABSENT) normalise_rows();

  [[dont_unroll]] for (uint part = 0; part < TILE_COLUMNS; part += PART_COLUMNS) {
    const bool more = part + PART_COLUMNS < TILE_COLUMNS;
    multiply_columns();
    if (more) fetch_columns(first_column + part + PART_COLUMNS);
    [[unroll]] for (uint i = 0; i < TILE_ROWS; ++i) share_sums(i);
    barrier();
    if (finishes) finish(row, column + part, gather_quad(own_first), ending);
    if (!more) break;
    ending = fetch_ending(row, column + part + PART_COLUMNS);
    barrier();
  }
}
