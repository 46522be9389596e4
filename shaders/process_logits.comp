// Logit processing and top-k: finds the best tokens that the decoding rules allow each row. The vocabulary is cut into
// chunks that hold only text tokens or only timestamp tokens. A workgroup masks one chunk, and writes the chunk's
// maximum, sum of exponentials and top k to `partials`. The row's last workgroup to finish decides whether a timestamp
// is forced, and takes the top k of all chunks. The kernel is bound by the latency of its reductions.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"
#include "arg_max.glsl"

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
// `partials` has one row for each row and chunk: a vec4 with the maximum and the sum, then top_k Token records.
TABLE(6, partials, coherent)
VECTOR_VIEWS(6, partials, coherent)
TABLE(7, counters, coherent)

#include "decode_state.glsl"
#include "arrival_counters.glsl"

// A token in the top-k search. Its entry holds the rank of the value by which tokens are ordered, and its id.
struct Token {
  Entry entry;
  float logit;
  float bias;
};

#define NO_CANDIDATE Token(NO_ENTRY, MINUS_INFINITY, 0.0)
const Entry BEFORE_ALL = Entry(0xffffffffu, 0);
// In the merge, each thread keeps this many of the chunks' tokens in registers, and reads any others in every round.
const uint KEPT_TOKENS = 2;

uint row;

// Replaces `best` with `token` if that ranks higher, but still below `previous`, the winner of the round before.
void consider(inout Token best, Token token, Entry previous) {
  if (beats(previous, token.entry) && beats(token.entry, best.entry)) best = token;
}

// Stores the best of all threads' entries in `previous`. Returns true only in the thread that holds the winner, or in
// thread 0 if no token is left.
bool reduce_to_best(Token own, out Entry previous) {
  previous = best_over(own.entry, THREADS);
  return previous == NO_ENTRY ? thread_index() == 0 : own.entry == previous;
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
void load_tokens(uint chunk, out Token tokens[IDS_PER_THREAD]) {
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
    tokens[i] = Token(Entry(0, id), masked_logit, 0.0);
  }
}

// Ranks each token by logit + bias or, above temperature 0, by (logit + bias) / temperature + Gumbel noise.
void rank_tokens(inout Token tokens[IDS_PER_THREAD]) {
  const int node = rows_int(row, ROW_NODE);
  const float temperature = intBitsToFloat(rows_int(row, ROW_TEMPERATURE));
  const uint stream = mix_bits(mix_bits(rows_int(row, ROW_SEED)) + rows_int(row, ROW_POSITION));
  [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) {
    const uint id = tokens[i].entry.y;
    const Transition transition = follow(node, int(id));
    float key = tokens[i].logit + transition.bias;
    if (temperature > 0.0) key = key / temperature + gumbel_noise(stream, id);
    const bool is_candidate = transition.allowed && !is_nan(key) && key != MINUS_INFINITY;
    tokens[i].entry = is_candidate ? Entry(rank_of(key), id) : NO_ENTRY;
    tokens[i].bias = transition.bias;
  }
}

uint partial_index(uint chunk, uint quad) { return partials_index(row * op.chunks + chunk, 0) / 4 + quad; }

// Returns the best tokens of all chunks, one after the other.
Token read_token(uint index) {
  const uvec4 words = partials_16_bytes[partial_index(index / op.top_k, 1 + index % op.top_k)];
  return Token(words.xy, uintBitsToFloat(words.z), uintBitsToFloat(words.w));
}

void write_token(uint chunk, uint rank, Token token) {
  partials_16_bytes[partial_index(chunk, 1 + rank)] =
      uvec4(token.entry, floatBitsToUint(vec2(token.logit, token.bias)));
}

void process_chunk(uint chunk) {
  Token tokens[IDS_PER_THREAD];
  load_tokens(chunk, tokens);
  rank_tokens(tokens);
  float maximum = LOWEST, sum = 0.0;
  [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) maximum = max(maximum, tokens[i].logit);
  maximum = max_over(maximum, THREADS);
  [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) sum += exp(tokens[i].logit - maximum);
  sum = sum_over(sum, THREADS);
  if (thread_index() == 0) partials_16_bytes[partial_index(chunk, 0)] = floatBitsToUint(vec4(maximum, sum, 0, 0));

  Entry previous = BEFORE_ALL;
  for (uint rank = 0; rank < op.top_k; ++rank) {
    Token best = NO_CANDIDATE;
    [[unroll]] for (uint i = 0; i < IDS_PER_THREAD; ++i) consider(best, tokens[i], previous);
    if (reduce_to_best(best, previous)) write_token(chunk, rank, best);
  }
}

// Merges two softmax denominators, each given as (maximum, sum of exp(logit - maximum)).
vec2 add_denominators(vec2 a, vec2 b) {
  const float maximum = max(a.x, b.x);
  return vec2(maximum, a.y * exp(a.x - maximum) + b.y * exp(b.x - maximum));
}

vec2 reduce_denominators(vec2 own) {
  const float maximum = max_over(own.x, THREADS);
  return vec2(maximum, sum_over(own.y * exp(own.x - maximum), THREADS));
}

void merge_denominators(out vec2 text, out vec2 timestamps) {
  text = timestamps = vec2(LOWEST, 0.0);
  for (uint chunk = thread_index(); chunk < op.chunks; chunk += THREADS) {
    const vec2 partial = uintBitsToFloat(partials_16_bytes[partial_index(chunk, 0)].xy);
    if (chunk < op.text_chunks) {
      text = add_denominators(text, partial);
    } else {
      timestamps = add_denominators(timestamps, partial);
    }
  }
  text = reduce_denominators(text);
  timestamps = reduce_denominators(timestamps);
}

void write_candidate(uint rank, Token token, vec2 denominator) {
  const bool exists = token.entry != NO_ENTRY;
  const uint start = candidates_index(row, rank * CANDIDATE_WORDS);
  candidates_words[start + CANDIDATE_TOKEN] = exists ? token.entry.y : uint(NO_TOKEN);
  candidates_words[start + CANDIDATE_LOGPROB] =
      floatBitsToUint(exists ? token.logit - denominator.x - log(denominator.y) : MINUS_INFINITY);
  candidates_words[start + CANDIDATE_BIAS] = floatBitsToUint(token.bias);
}

void merge_chunks() {
  const uint count = op.chunks * op.top_k;
  Token kept[KEPT_TOKENS];
  [[unroll]] for (uint i = 0; i < KEPT_TOKENS; ++i) kept[i] = read_token(min(i * THREADS + thread_index(), count - 1));
  vec2 text, timestamps;
  merge_denominators(text, timestamps);
  // A timestamp is forced if all timestamp tokens together are likelier than the best text token.
  const bool timestamp_forced = timestamps.y > 0.0 && timestamps.x + log(timestamps.y) > text.x;
  const vec2 denominator = timestamp_forced ? timestamps : add_denominators(text, timestamps);
  const uint first = timestamp_forced ? op.text_chunks * op.top_k : 0;

  Entry previous = BEFORE_ALL;
  for (uint rank = 0; rank < op.top_k; ++rank) {
    Token best = NO_CANDIDATE;
    uint index = thread_index();
    [[unroll]] for (uint i = 0; i < KEPT_TOKENS; ++i, index += THREADS) {
      if (index >= first && index < count) consider(best, kept[i], previous);
    }
    for (; index < count; index += THREADS) {
      if (index >= first) consider(best, read_token(index), previous);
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
