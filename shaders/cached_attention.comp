// Attention over a cache. A workgroup loads one chunk of one head's keys and values into registers, eight threads to a
// key, and takes up to ROWS rows of one group through them. The last workgroup of a head to finish merges the chunks.
// Bound by the latency of memory, so every load is in flight before the first is used.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"

layout(constant_id = 20) const uint ROWS = 1;
layout(constant_id = 21) const uint PASSES = 1;  // the keys of each thread
layout(constant_id = 22) const uint CHUNKS = 1;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(8);
  uint group;
  uint heads;
  uint positions;
  float scale;
} op;

INPUT(0, q)
INPUT(1, keys)  // [slot][head][position][64]
INPUT(2, values)
TABLE(3, slot_mapping, readonly)
TABLE(4, beam_indirection, readonly)
OUTPUT(5, result)
TABLE(6, partials, coherent)  // a row for each row, head and chunk: the sums, their peak and their total
VECTOR_VIEWS(6, partials, coherent)
TABLE(7, counters, coherent)

#include "last_arrival.glsl"

const uint HEAD_SIZE = 64, HEAD_QUADS = HEAD_SIZE / 4, LANES = 8;
const uint PASS_KEYS = THREADS / LANES;
const uint CHUNK_KEYS = PASSES * PASS_KEYS;
// The threads that merge their keys without a barrier.
const uint TEAM = SUBGROUP > LANES ? SUBGROUP : LANES;
const uint TEAMS = THREADS / TEAM;

// Values summed with weights of 2^(score - peak).
struct Partial {
  vec4 sums;
  float peak;
  float total;
};

shared vec4 team_sums[ROWS][TEAMS][HEAD_QUADS];
shared vec2 team_weights[ROWS][TEAMS];
shared vec4 queries[ROWS][HEAD_QUADS];
shared int last_positions[ROWS];

uint chunk, head, first_row, row_count;
// As they lie in memory: f16 in the first only.
uvec4 own_keys[PASSES][2], own_values[PASSES][2];

int own_position(uint pass) { return int(chunk * CHUNK_KEYS + pass * PASS_KEYS + thread_index() / LANES); }

void fetch_chunk(uint slot, int last_position) {
  uint slots[PASSES];
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    slots[pass] = beam_indirection_format == ABSENT ? slot : beam_indirection_int(first_row, min(own_position(pass), last_position));
  }
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    const uint key = (slots[pass] * op.heads + head) * op.positions + min(own_position(pass), last_position);
    const uint parts = is_16_bit(keys_format) ? 1 : 2;
    [[unroll]] for (uint part = 0; part < parts; ++part) {
      const uint index = (key * LANES + thread_index() % LANES) * parts + part;
      own_keys[pass][part] = keys_16_bytes[keys_index(0, 0) * parts / 8 + index];
      own_values[pass][part] = values_16_bytes[values_index(0, 0) * parts / 8 + index];
    }
  }
}

vec4 quad_of(uvec4 raw[2], uint part) {
  return is_16_bit(keys_format) ? unpack_quad(F16, part == 0 ? raw[0].xy : raw[0].zw) : uintBitsToFloat(raw[part]);
}

void attend(uint row) {
  const uint lane = thread_index() % LANES;
  const int last_position = last_positions[row];
  float scores[PASSES];
  float peak = LOWEST;
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    float score = add_products(0.0, queries[row][2 * lane], quad_of(own_keys[pass], 0));
    score = sum_over(add_products(score, queries[row][2 * lane + 1], quad_of(own_keys[pass], 1)), LANES);
    scores[pass] = own_position(pass) <= last_position ? score : MINUS_INFINITY;
    peak = max(peak, scores[pass]);
  }
  peak = reduce_in_subgroup(peak, LANES, TEAM, true);
  vec4 sums[2] = {vec4(0), vec4(0)};
  float total = 0.0;
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    // A value past the row's position may be a NaN, which a weight of 0 would not hide.
    if (own_position(pass) > last_position) continue;
    const float weight = exp2(scores[pass] - peak);
    total += weight;
    [[unroll]] for (uint part = 0; part < 2; ++part) {
      sums[part] = fma(vec4(weight), quad_of(own_values[pass], part), sums[part]);
    }
  }
  total = reduce_in_subgroup(total, LANES, TEAM, false);
  [[unroll]] for (uint i = 0; i < 8; ++i) {
    sums[i / 4][i % 4] = reduce_in_subgroup(sums[i / 4][i % 4], LANES, TEAM, false);
  }
  if (thread_index() % TEAM < LANES) {
    team_sums[row][thread_index() / TEAM][2 * lane] = sums[0];
    team_sums[row][thread_index() / TEAM][2 * lane + 1] = sums[1];
    if (lane == 0) team_weights[row][thread_index() / TEAM] = vec2(peak, total);
  }
}

// The peak of `merged` is already the highest of all.
void merge(inout Partial merged, Partial part) {
  const float weight = exp2(part.peak - merged.peak);
  merged.sums = fma(vec4(weight), part.sums, merged.sums);
  merged.total = fma(weight, part.total, merged.total);
}

Partial merge_teams(uint row, uint quad) {
  Partial merged = Partial(vec4(0), LOWEST, 0.0);
  [[unroll]] for (uint team = 0; team < TEAMS; ++team) merged.peak = max(merged.peak, team_weights[row][team].x);
  [[unroll]] for (uint team = 0; team < TEAMS; ++team) {
    merge(merged, Partial(team_sums[row][team][quad], team_weights[row][team].x, team_weights[row][team].y));
  }
  return merged;
}

uint partial_start(uint row, uint its_chunk) {
  return partials_index(((first_row + row) * op.heads + head) * CHUNKS + its_chunk, 0) / 4;
}

Partial merge_chunks(uint row, uint quad, uint chunks) {
  Partial parts[CHUNKS];
  Partial merged = Partial(vec4(0), LOWEST, 0.0);
  [[unroll]] for (uint i = 0; i < CHUNKS; ++i) {
    const uint start = partial_start(row, min(i, chunks - 1));
    const vec2 weights = uintBitsToFloat(partials_8_bytes[(start + HEAD_QUADS) * 2]);
    parts[i] = Partial(uintBitsToFloat(partials_16_bytes[start + quad]), weights.x, weights.y);
  }
  [[unroll]] for (uint i = 0; i < CHUNKS; ++i) merged.peak = max(merged.peak, parts[i].peak);
  [[unroll]] for (uint i = 0; i < CHUNKS; ++i) {
    if (i < chunks) merge(merged, parts[i]);
  }
  return merged;
}

void main() {
  const uint block = group_index() / CHUNKS / op.heads, blocks_a_group = ceil_div(op.group, ROWS);
  const uint group_start = block / blocks_a_group * op.group;
  chunk = group_index() % CHUNKS;
  head = group_index() / CHUNKS % op.heads;
  first_row = group_start + block % blocks_a_group * ROWS;
  row_count = min(ROWS, group_start + op.group - first_row);

  // Sixteen threads bring in each row's query, and later write its result.
  const uint row = thread_index() / HEAD_QUADS, quad = thread_index() % HEAD_QUADS;
  const uint column = head * HEAD_SIZE + quad * 4, width = op.heads * HEAD_SIZE;
  const vec4 query = q_load4(first_row + min(row, row_count - 1), column, width);
  const int slot = slot_mapping_int(group_start, 0);
  int last_position = -1, own_last_position = -1;
  [[unroll]] for (uint i = 0; i < ROWS; ++i) {
    const uint its_row = first_row + min(i, row_count - 1);
    const int position = slot_mapping_int(its_row, 1) | slot_mapping_int(its_row, 0) >> 31;  // -1 for an idle row
    last_position = max(last_position, position);
    if (i == row) own_last_position = position;
  }
  const uint chunks = ceil_div(last_position + 1, CHUNK_KEYS);
  if (chunk == 0 && row < row_count && own_last_position < 0) result_store4(first_row + row, column, width, vec4(0));
  if (chunk >= chunks) return;

  fetch_chunk(slot, last_position);
  if (row < row_count) {
    queries[row][quad] = query * (op.scale * LOG2_E);
    if (quad == 0) last_positions[row] = own_last_position;
  }
  barrier();
  for (uint i = 0; i < (ROWS == 1 ? 1 : row_count); ++i) attend(i);
  barrier();

  const bool writes = row < row_count && own_last_position >= 0;
  Partial merged;
  if (writes) merged = merge_teams(row, quad);
  if (CHUNKS > 1 && chunks > 1) {
    if (writes) {
      const uint start = partial_start(row, chunk);
      partials_16_bytes[start + quad] = floatBitsToUint(merged.sums);
      if (quad == 0) partials_8_bytes[(start + HEAD_QUADS) * 2] = floatBitsToUint(vec2(merged.peak, merged.total));
    }
    if (!arrives_last(block * op.heads + head, chunks)) return;
    if (writes) merged = merge_chunks(row, quad, chunks);
  }
  if (writes) result_store4(first_row + row, column, width, merged.sums / merged.total);
}
