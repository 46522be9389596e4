// Split-KV attention over the KV cache (flash decoding). A workgroup loads one chunk of one head's keys and values into
// registers, with eight threads to a key. It then attends to the chunk with up to ROWS query rows that share a cache
// slot. The last workgroup of a head to finish merges the chunks' partial softmaxes. The kernel is bound by memory
// latency, so all loads of a chunk are issued before the first is used.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"
#include "kv_cache.glsl"

layout(constant_id = 20) const uint ROWS = 1;
// Each thread loads its eighth of PASSES keys and as many values.
layout(constant_id = 21) const uint PASSES = 1;
layout(constant_id = 22) const uint CHUNKS = 1;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(8);
  uint group;
  uint heads;
  uint positions;
  float scale;
} op;

INPUT(0, q)
INPUT(1, keys)
INPUT(2, values)
TABLE(3, slot_mapping, readonly)
TABLE(4, beam_indirection, readonly)
OUTPUT(5, result)
// `partials` has one row for each query row, head and chunk: HEAD_SIZE accumulators, then the maximum and the sum.
TABLE(6, partials, coherent)
VECTOR_VIEWS(6, partials, coherent)
TABLE(7, counters, coherent)

#include "arrival_counters.glsl"

const uint HEAD_QUADS = HEAD_SIZE / 4, LANES = 8;
const uint PASS_KEYS = THREADS / LANES;
const uint CHUNK_KEYS = PASSES * PASS_KEYS;
// A team is the set of threads that reduce their keys together with shuffles: a subgroup, or the eight threads of one
// key if subgroups are smaller or of unknown size.
const uint TEAM = SUBGROUP > LANES ? SUBGROUP : LANES;
const uint TEAMS = THREADS / TEAM;

// A partial softmax over some of the keys. `sum` adds up 2^(score - maximum), and `accumulators` adds up four columns
// of the values with those weights.
struct Partial {
  vec4 accumulators;
  float maximum;
  float sum;
};

shared vec4 team_accumulators[ROWS][TEAMS][HEAD_QUADS];
shared vec2 team_max_and_sum[ROWS][TEAMS];
shared vec4 queries[ROWS][HEAD_QUADS];
shared int last_positions[ROWS];

uint chunk, head, first_row, row_count;
// The thread's eight elements of each key and value, unconverted. In f16 they fill only the first of the two uvec4s.
uvec4 own_keys[PASSES][2], own_values[PASSES][2];

int own_position(uint pass) { return int(chunk * CHUNK_KEYS + pass * PASS_KEYS + thread_index() / LANES); }

void fetch_chunk(uint slot, int last_position) {
  uint slots[PASSES];
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    slots[pass] = beam_indirection_format == ABSENT
                      ? slot
                      : beam_indirection_int(first_row, min(own_position(pass), last_position));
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
  float maximum = LOWEST;
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    float score = accumulate_dot(0.0, queries[row][2 * lane], quad_of(own_keys[pass], 0));
    score = sum_over(accumulate_dot(score, queries[row][2 * lane + 1], quad_of(own_keys[pass], 1)), LANES);
    scores[pass] = own_position(pass) <= last_position ? score : MINUS_INFINITY;
    maximum = max(maximum, scores[pass]);
  }
  maximum = reduce_in_subgroup(maximum, LANES, TEAM, true);
  vec4 accumulators[2] = {vec4(0), vec4(0)};
  float sum = 0.0;
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    // The cache may hold NaN past the row's position, so such a value is skipped: a weight of 0 would not remove it.
    if (own_position(pass) > last_position) continue;
    const float weight = exp2(scores[pass] - maximum);
    sum += weight;
    [[unroll]] for (uint part = 0; part < 2; ++part) {
      accumulators[part] = fma(vec4(weight), quad_of(own_values[pass], part), accumulators[part]);
    }
  }
  sum = reduce_in_subgroup(sum, LANES, TEAM, false);
  [[unroll]] for (uint i = 0; i < 8; ++i) {
    accumulators[i / 4][i % 4] = reduce_in_subgroup(accumulators[i / 4][i % 4], LANES, TEAM, false);
  }
  if (thread_index() % TEAM < LANES) {
    team_accumulators[row][thread_index() / TEAM][2 * lane] = accumulators[0];
    team_accumulators[row][thread_index() / TEAM][2 * lane + 1] = accumulators[1];
    if (lane == 0) team_max_and_sum[row][thread_index() / TEAM] = vec2(maximum, sum);
  }
}

// Adds a partial softmax to `merged`, whose maximum must already be the greatest of all the parts.
void merge(inout Partial merged, Partial part) {
  const float weight = exp2(part.maximum - merged.maximum);
  merged.accumulators = fma(vec4(weight), part.accumulators, merged.accumulators);
  merged.sum = fma(weight, part.sum, merged.sum);
}

Partial merge_teams(uint row, uint quad) {
  Partial merged = Partial(vec4(0), LOWEST, 0.0);
  [[unroll]] for (uint team = 0; team < TEAMS; ++team) {
    merged.maximum = max(merged.maximum, team_max_and_sum[row][team].x);
  }
  [[unroll]] for (uint team = 0; team < TEAMS; ++team) {
    merge(merged,
          Partial(team_accumulators[row][team][quad], team_max_and_sum[row][team].x, team_max_and_sum[row][team].y));
  }
  return merged;
}

uint partial_start(uint row, uint chunk_index) {
  return partials_index(((first_row + row) * op.heads + head) * CHUNKS + chunk_index, 0) / 4;
}

Partial merge_chunks(uint row, uint quad, uint chunks) {
  Partial parts[CHUNKS];
  Partial merged = Partial(vec4(0), LOWEST, 0.0);
  [[unroll]] for (uint i = 0; i < CHUNKS; ++i) {
    const uint start = partial_start(row, min(i, chunks - 1));
    const vec2 max_and_sum = uintBitsToFloat(partials_8_bytes[(start + HEAD_QUADS) * 2]);
    parts[i] = Partial(uintBitsToFloat(partials_16_bytes[start + quad]), max_and_sum.x, max_and_sum.y);
  }
  [[unroll]] for (uint i = 0; i < CHUNKS; ++i) merged.maximum = max(merged.maximum, parts[i].maximum);
  [[unroll]] for (uint i = 0; i < CHUNKS; ++i) {
    if (i < chunks) merge(merged, parts[i]);
  }
  return merged;
}

void main() {
  const uint row_tile = group_index() / CHUNKS / op.heads, tiles_per_group = ceil_div(op.group, ROWS);
  const uint group_start = row_tile / tiles_per_group * op.group;
  chunk = group_index() % CHUNKS;
  head = group_index() / CHUNKS % op.heads;
  first_row = group_start + row_tile % tiles_per_group * ROWS;
  row_count = min(ROWS, group_start + op.group - first_row);

  // Sixteen threads load each row's query, four elements each, and later write its result.
  const uint row = thread_index() / HEAD_QUADS, quad = thread_index() % HEAD_QUADS;
  const uint column = head * HEAD_SIZE + quad * 4, width = op.heads * HEAD_SIZE;
  const vec4 query = q_load4(first_row + min(row, row_count - 1), column, width);
  const int slot = slot_mapping_int(group_start, 0);
  int last_position = -1, own_last_position = -1;
  [[unroll]] for (uint i = 0; i < ROWS; ++i) {
    const uint tile_row = first_row + min(i, row_count - 1);
    // An idle row has a negative slot, whose sign bit is spread here to make the position -1.
    const int position = slot_mapping_int(tile_row, 1) | slot_mapping_int(tile_row, 0) >> 31;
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
      partials_16_bytes[start + quad] = floatBitsToUint(merged.accumulators);
      if (quad == 0) partials_8_bytes[(start + HEAD_QUADS) * 2] = floatBitsToUint(vec2(merged.maximum, merged.sum));
    }
    if (!arrives_last(row_tile * op.heads + head, chunks)) return;
    if (writes) merged = merge_chunks(row, quad, chunks);
  }
  if (writes) result_store4(first_row + row, column, width, merged.accumulators / merged.sum);
}
