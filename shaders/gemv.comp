// GEMV for the few rows of a decoder step, with an optional fused layer norm of x. A workgroup computes TILE_M rows by
// TILE_N columns and splits all of K among its threads: each thread keeps PASSES vec8s (eight consecutive elements) of
// every row in registers. Each subgroup walks the columns four at a time without barriers, and the subgroups' partial
// sums are added at the end.
//
// Small layers are bound by memory latency and large ones by bandwidth, so the first weight loads are issued before
// anything else.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "gemm.glsl"
#include "reduce.glsl"

const uint PASSES = TILE_K / (8 * THREADS);
const uint SUBGROUPS = THREADS / SUBGROUP;
const uint MAX_ROWS = 8;

// FOR_EACH_ROW unrolls a loop over the rows by hand, with `i` as the row. NVIDIA's compiler declines to unroll loops
// with bodies this long, and would then spill their arrays from registers to memory.
#define ROW_IF_ANY(row, statement) \
  if (row < TILE_M) {              \
    const uint i = row;            \
    statement;                     \
  }
#define FOR_EACH_ROW(statement)                                                                       \
  ROW_IF_ANY(0, statement) ROW_IF_ANY(1, statement) ROW_IF_ANY(2, statement) ROW_IF_ANY(3, statement) \
  ROW_IF_ANY(4, statement) ROW_IF_ANY(5, statement) ROW_IF_ANY(6, statement) ROW_IF_ANY(7, statement)

shared float row_sums[2][TILE_M][SUBGROUPS];
shared float partial_sums[SUBGROUPS][TILE_M * TILE_N];

Vec8 x[MAX_ROWS][PASSES];
Vec8 norm_weight[PASSES], norm_bias[PASSES];
RawVec8 next_weights[4][PASSES];
vec4 accumulators[MAX_ROWS];

uint own_k(uint pass) { return (pass * THREADS + thread_index()) * 8; }

Vec8 zero_past_end(Vec8 vec8, uint pass) {
  return Vec8(inside_or(vec8.low, own_k(pass), op.k, 0.0), inside_or(vec8.high, own_k(pass) + 4, op.k, 0.0));
}

#define LOAD_VEC8S(to, name, row)                                                                    \
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {                                            \
    to[pass] = Vec8(name##_load4(row, own_k(pass), op.k), name##_load4(row, own_k(pass) + 4, op.k)); \
  }

void fetch_row(uint i, uint first_row) { LOAD_VEC8S(x[i], x, min(first_row + i, op.m - 1)); }

void fetch_columns(uint first_column) {
  [[unroll]] for (uint j = 0; j < 4; ++j) {
    [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
      next_weights[j][pass] = fetch_weights(min(first_column + j, op.n - 1), min(own_k(pass), (op.k - 1) & ~7u));
    }
  }
}

// Subtracts `mean` from the thread's part of a row, and zeroes the elements past K.
void centre_row(uint i, float mean) {
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    x[i][pass] = zero_past_end(Vec8(x[i][pass].low - mean, x[i][pass].high - mean), pass);
  }
}

// Writes to shared memory the subgroup's sum of a row's values (power 1) or of their squares (power 2).
void reduce_row_to_shared(uint i, uint power) {
  float sum = 0.0;
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    sum = accumulate_dot(sum, x[i][pass].low, power == 2 ? x[i][pass].low : vec4(1));
    sum = accumulate_dot(sum, x[i][pass].high, power == 2 ? x[i][pass].high : vec4(1));
  }
  sum = reduce_in_subgroup(sum, 1, SUBGROUP, false);
  if (thread_index() % SUBGROUP == 0) row_sums[power - 1][i][thread_index() / SUBGROUP] = sum;
}

float row_mean(uint i, uint power) {
  precise float sum = 0.0;
  for (uint subgroup = 0; subgroup < SUBGROUPS; ++subgroup) sum += row_sums[power - 1][i][subgroup];
  sum /= op.k;
  return sum;
}

void scale_row(uint i) {
  const float inverse_deviation = inversesqrt(row_mean(i, 2) + op.epsilon);
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    const Vec8 weight = norm_weight[pass], bias = norm_bias[pass];
    x[i][pass] = zero_past_end(Vec8(fma(x[i][pass].low * inverse_deviation, weight.low, bias.low),
                                    fma(x[i][pass].high * inverse_deviation, weight.high, bias.high)),
                               pass);
  }
}

void normalise_rows() {
  FOR_EACH_ROW(reduce_row_to_shared(i, 1));
  barrier();
  FOR_EACH_ROW(centre_row(i, row_mean(i, 1)));
  FOR_EACH_ROW(reduce_row_to_shared(i, 2));
  barrier();
  FOR_EACH_ROW(scale_row(i));
}

void multiply_column(uint j) {
  FOR_EACH_ROW(accumulators[i][j] = 0.0);
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    const Vec8 weights = to_f32(next_weights[j][pass]);
    FOR_EACH_ROW(accumulators[i][j] = accumulate_dot(accumulate_dot(accumulators[i][j], x[i][pass].low, weights.low),
                                                     x[i][pass].high, weights.high));
  }
}

// Sums four columns' accumulators over the subgroup, and writes them to shared memory. In the first two shuffle steps a
// thread sends half of its columns to its partner and keeps the other half, so the remaining steps reduce one column
// per thread instead of four.
void reduce_columns_to_shared(vec4 quad, uint first) {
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

vec4 sum_over_subgroups(uint first) {
  precise vec4 quad = vec4(0);
  for (uint subgroup = 0; subgroup < SUBGROUPS; ++subgroup) {
    [[unroll]] for (uint j = 0; j < 4; ++j) quad[j] += partial_sums[subgroup][first + j];
  }
  return quad;
}

// In the epilogue each thread finishes four consecutive results, so the host keeps TILE_M * TILE_N at or below 4 *
// THREADS.
void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  const uint own_first = thread_index() * 4;
  const uint row = first_row + own_first / TILE_N % TILE_M, column = first_column + own_first % TILE_N;
  fetch_columns(first_column);
  FOR_EACH_ROW(fetch_row(i, first_row));
  LOAD_VEC8S(norm_weight, norm_weight, 0);
  LOAD_VEC8S(norm_bias, norm_bias, 0);
  const EpilogueInputs inputs = load_epilogue_inputs(row, column);
  FOR_EACH_ROW(centre_row(i, 0.0));
  if (norm_weight_format != ABSENT) normalise_rows();

  [[dont_unroll]] for (uint tile_column = 0; tile_column < TILE_N; tile_column += 4) {
    multiply_column(0);
    multiply_column(1);
    multiply_column(2);
    multiply_column(3);
    if (tile_column + 4 < TILE_N) fetch_columns(first_column + tile_column + 4);
    FOR_EACH_ROW(reduce_columns_to_shared(accumulators[i], i * TILE_N + tile_column));
  }
  barrier();
  if (own_first < TILE_M * TILE_N) run_epilogue(row, column, sum_over_subgroups(own_first), inputs);
}
