// Logit processing and top-k: finds the best tokens that the decoding rules allow each row. The vocabulary is cut into
// chunks that hold only text tokens or only timestamp tokens. A workgroup masks one chunk, and writes the chunk's
// maximum, sum of exponentials and top k to `partials`. The row's last workgroup to finish decides whether a timestamp
// is forced, and takes the top k of all chunks. The kernel is bound by the latency of its reductions.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"

layout(constant_id = 20) const uint IDS_PER_THREAD = 1;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(8);
  uint vocabulary;
  uint first_timestamp;
  uint text_chunks;
  uint chunks;
  uint top_k;
} op;

INPUT(0, logits)
TABLE(1, rows, readonly)
TABLE(2, phases, readonly)
TABLE(3, nodes, readonly)
TABLE(4, edges, readonly)
TABLE(5, candidates, )
// `partials` has one row for each row and chunk: a vec4 with the maximum and the sum, then top_k Entry records.
TABLE(6, partials, coherent)
VECTOR_VIEWS(6, partials, coherent)
TABLE(7, counters, coherent)

#include "decode_state.glsl"
#include "arrival_counters.glsl"

// A token in the top-k search. `key` is the value that tokens are ranked by. The id is held as a float, which is exact
// up to 2^24, so that the same max reduction serves keys and ids.
struct Entry {
  float key;
  float id;
  float logit;
  float bias;
};

#define NO_ENTRY Entry(MINUS_INFINITY, float(NO_TOKEN), MINUS_INFINITY, 0.0)

uint row;

bool precedes(Entry a, Entry b) { return a.key > b.key || a.key == b.key && a.id < b.id; }

// Replaces `best` with `entry` if that ranks higher, but still below `previous`, the winner of the round before.
void consider(inout Entry best, Entry entry, Entry previous) {
  if (precedes(previous, entry) && precedes(entry, best)) best = entry;
}

// Finds the best of all threads' `own` entries, and stores its key and id in `previous`. Returns true only in the
// thread that holds the winner, or in thread 0 if no token is left.
bool reduce_to_best(Entry own, out Entry previous) {
  previous.key = max_over(own.key, THREADS);
  previous.id = -max_over(own.key == previous.key ? -own.id : LOWEST, THREADS);
  return previous.id == float(NO_TOKEN) ? thread_index() == 0 : own.id == previous.id;
}

// This hash and the draw in gumbel_noise must match mix_bits and uniform_draw in runtime/compute/decode_state.h.
uint mix_bits(uint bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352du;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bu;
  return bits ^ (bits >> 16);
}

// Returns Gumbel noise, -log(-log(u)) for a uniform u, which turns an argmax into a sample. The winning draws have u
// near 1, where Vulkan's log() has a bounded absolute error only, so there -log(u) comes from its Taylor series.
float gumbel_noise(uint stream, uint id) {
  const float draw = (float(mix_bits(stream ^ mix_bits(id)) >> 9) + 0.5) * exp2(-23.0);
  const float gap = 1.0 - draw;
  const float series = gap * (1.0 + gap * (1.0 / 2 + gap * (1.0 / 3 + gap * (1.0 / 4 + gap * (1.0 / 5 + gap / 6)))));
  return -log(gap < 0.1 ? series : -log(draw));
}

// Loads the thread's tokens of a chunk. A token gets a logit of minus infinity if the suppression mask has it, or if it
// is a timestamp outside the allowed range.
void load_entries(uint chunk, out Entry entries[IDS_PER_THREAD]) {
  const bool is_timestamp = chunk >= op.text_chunks;
  const uint first = is_timestamp ? op.first_timestamp + (chunk - op.text_chunks) * IDS_PER_THREAD * THREADS
                                  : chunk * IDS_PER_THREAD * THREADS;
  const uint phase = rows_int(row, ROW_PHASE);
  const int lowest = is_timestamp ? rows_int(row, ROW_LAST_TIMESTAMP) + phases_int(phase, PHASE_MIN_ADVANCE) : 0;
  const int highest =
      is_timestamp ? min(rows_int(row, ROW_MAX_TIMESTAMP), int(op.vocabulary) - 1) : int(op.first_timestamp) - 1;
  [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) {
    const int id = int(first + i * THREADS + thread_index());
    const uint inside = min(id, op.vocabulary - 1);
    const float logit = logits_load(row, inside);
    const bool suppressed = (phases_int(phase, PHASE_WORDS + inside / 32) >> (inside % 32) & 1) != 0;
    const float masked_logit = suppressed || id < lowest || id > highest ? MINUS_INFINITY : logit;
    entries[i] = Entry(masked_logit, float(id), masked_logit, 0.0);
  }
}

// Sets each entry's key to logit + bias or, above temperature 0, to (logit + bias) / temperature + Gumbel noise.
void compute_keys(inout Entry entries[IDS_PER_THREAD]) {
  const int node = rows_int(row, ROW_NODE);
  const float temperature = intBitsToFloat(rows_int(row, ROW_TEMPERATURE));
  const uint stream = mix_bits(mix_bits(rows_int(row, ROW_SEED)) + rows_int(row, ROW_POSITION));
  [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) {
    const Transition transition = follow(node, int(entries[i].id));
    float key = entries[i].logit + transition.bias;
    if (temperature > 0.0) key = key / temperature + gumbel_noise(stream, uint(entries[i].id));
    entries[i].key = transition.allowed && !is_nan(key) ? key : MINUS_INFINITY;
    entries[i].bias = transition.bias;
  }
}

uint partial_index(uint chunk, uint quad) { return partials_index(row * op.chunks + chunk, 0) / 4 + quad; }
vec4 read_partial(uint chunk, uint quad) { return uintBitsToFloat(partials_16_bytes[partial_index(chunk, quad)]); }
void write_partial(uint chunk, uint quad, vec4 partial) {
  partials_16_bytes[partial_index(chunk, quad)] = floatBitsToUint(partial);
}

void process_chunk(uint chunk) {
  Entry entries[IDS_PER_THREAD];
  load_entries(chunk, entries);
  float maximum = LOWEST, sum = 0.0;
  [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) maximum = max(maximum, entries[i].logit);
  maximum = max_over(maximum, THREADS);
  [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) sum += exp(entries[i].logit - maximum);
  sum = sum_over(sum, THREADS);
  if (thread_index() == 0) write_partial(chunk, 0, vec4(maximum, sum, 0, 0));

  compute_keys(entries);
  Entry previous = Entry(-MINUS_INFINITY, LOWEST, 0.0, 0.0);
  for (uint rank = 0; rank < op.top_k; ++rank) {
    Entry best = NO_ENTRY;
    [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) consider(best, entries[i], previous);
    if (reduce_to_best(best, previous)) write_partial(chunk, 1 + rank, vec4(best.key, best.id, best.logit, best.bias));
  }
}

// Merges two softmax denominators, each given as (maximum, sum of exp(logit - maximum)).
vec2 add_denominators(vec2 a, vec2 b) {
  const float maximum = max(a.x, b.x);
  return vec2(maximum, a.y * exp(a.x - maximum) + b.y * exp(b.x - maximum));
}

vec2 merge_denominators(uint first_chunk, uint end_chunk) {
  vec2 own = vec2(LOWEST, 0.0);
  for (uint chunk = first_chunk + thread_index(); chunk < end_chunk; chunk += THREADS) {
    own = add_denominators(own, read_partial(chunk, 0).xy);
  }
  const float maximum = max_over(own.x, THREADS);
  return vec2(maximum, sum_over(own.y * exp(own.x - maximum), THREADS));
}

void write_candidate(uint rank, Entry entry, vec2 denominator) {
  const float logprob = entry.id == float(NO_TOKEN) ? MINUS_INFINITY : entry.logit - denominator.x - log(denominator.y);
  const uint start = candidates_index(row, rank * CANDIDATE_WORDS);
  candidates_words[start + CANDIDATE_TOKEN] = int(entry.id);
  candidates_words[start + CANDIDATE_LOGPROB] = floatBitsToUint(logprob);
  candidates_words[start + CANDIDATE_BIAS] = floatBitsToUint(entry.bias);
}

void merge_chunks() {
  const vec2 text = merge_denominators(0, op.text_chunks), timestamps = merge_denominators(op.text_chunks, op.chunks);
  // A timestamp is forced if all timestamp tokens together are likelier than the best text token.
  const bool timestamp_forced = timestamps.y > 0.0 && timestamps.x + log(timestamps.y) > text.x;
  const vec2 denominator = timestamp_forced ? timestamps : add_denominators(text, timestamps);
  const uint first_entry = timestamp_forced ? op.text_chunks * op.top_k : 0;

  Entry previous = Entry(-MINUS_INFINITY, LOWEST, 0.0, 0.0);
  for (uint rank = 0; rank < op.top_k; ++rank) {
    Entry best = NO_ENTRY;
    for (uint i = first_entry + thread_index(); i < op.chunks * op.top_k; i += THREADS) {
      const vec4 partial = read_partial(i / op.top_k, 1 + i % op.top_k);
      consider(best, Entry(partial.x, partial.y, partial.z, partial.w), previous);
    }
    if (reduce_to_best(best, previous)) write_candidate(rank, best, denominator);
  }
}

void main() {
  row = group_index() / op.chunks;
  if (rows_int(row, ROW_SELF_SLOT) == NO_SLOT) return;
  process_chunk(group_index() % op.chunks);
  if (arrives_last(row, op.chunks)) merge_chunks();
}
