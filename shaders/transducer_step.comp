// One step of a transducer's greedy decoding. A workgroup takes one row: its threads find the best token and the
// log-sum-exp together, and one of them then advances the row as compute/transducer_state.h does. The kernel is bound
// by memory latency.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"
#include "arg_max.glsl"

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(6);
  uint tokens;
  uint durations;
  uint blank;
  uint max_symbols;
} op;

INPUT(0, logits)
TABLE(1, durations, readonly)
TABLE(2, nodes, readonly)
TABLE(3, edges, readonly)
TABLE(4, rows, )
TABLE(5, emissions, )

#include "decode_state.glsl"

// These are the columns of a TransducerRow's fields.
const uint FRAME = 0, END_FRAME = 1, TOKEN = 2, EMITTED = 3, SYMBOLS = 4, NODE = 5, EMISSION_COUNT = 6, SCORE = 7;
const uint EMISSION_WORDS = 4;
// A thread loads this many logits at a time.
const uint UNROLLED = 8;

#define field(column) rows_words[rows_index(group_index(), column)]

float logit_of(uint column) { return logits_load(group_index(), column); }
float token_logit(uint token) { return mix(MINUS_INFINITY, logit_of(min(token, op.tokens - 1)), token < op.tokens); }

// Neither a NaN nor minus infinity can be chosen.
Entry entry_of(float score, uint column) {
  return !is_nan(score) && score > MINUS_INFINITY ? Entry(rank_of(score), column) : NO_ENTRY;
}

uint best_token() {
  Entry best = NO_ENTRY;
  for (uint first = thread_index(); first < op.tokens; first += UNROLLED * THREADS) {
    [[unroll]] for (uint i = 0; i < UNROLLED; ++i) {
      best = better_of(best, entry_of(token_logit(first + i * THREADS), first + i * THREADS));
    }
  }
  best = best_over(best, THREADS);
  return best == NO_ENTRY ? op.blank : best.y;
}

// Returns log(sum(exp(logit - highest))). A driver's exp2 need not pass a NaN on, so that is done by hand.
float shifted_log_sum(float highest) {
  float sum = 0.0;
  for (uint first = thread_index(); first < op.tokens; first += UNROLLED * THREADS) {
    [[unroll]] for (uint i = 0; i < UNROLLED; ++i) {
      const float shifted = token_logit(first + i * THREADS) - highest;
      sum += mix(exp2(shifted * LOG2_E), shifted, is_nan(shifted));
    }
  }
  sum = sum_over(sum, THREADS);
  return is_nan(sum) ? sum : log(sum);
}

Entry biased_entry(int node, uint token) { return entry_of(logit_of(token) + follow(node, int(token)).bias, token); }

// Returns the best of `best` and the thread's share of the tokens that have an edge from `source`.
Entry best_edge(Entry best, int node, int source) {
  const uint first = nodes_int(source, NODE_FIRST_EDGE), count = nodes_int(source, NODE_EDGE_COUNT);
  for (uint edge = thread_index(); edge < count; edge += THREADS) {
    best = better_of(best, biased_entry(node, edges_int(first + edge, EDGE_TOKEN)));
  }
  return best;
}

uint best_biased_token(int node, uint token) {
  const Entry own = best_edge(best_edge(biased_entry(node, token), node, node), node, nodes_int(node, NODE_FALLBACK));
  const Entry best = best_over(own, THREADS);
  return best == NO_ENTRY ? token : best.y;
}

int best_duration() {
  if (op.durations == 0) return 0;
  Entry best = NO_ENTRY;
  for (uint i = 0; i < op.durations; ++i) best = better_of(best, entry_of(logit_of(op.tokens + i), i));
  return durations_int(0, best == NO_ENTRY ? 0 : best.y);
}

void take_token(uint token, int duration, float logprob) {
  field(SCORE) = floatBitsToUint(uintBitsToFloat(field(SCORE)) + logprob);
  field(EMITTED) = uint(token != op.blank);
  if (token != op.blank) {
    const uint start = emissions_index(group_index(), field(EMISSION_COUNT)++ * EMISSION_WORDS);
    const uvec4 emission = uvec4(token, field(FRAME), duration, floatBitsToUint(logprob));
    [[unroll]] for (uint i = 0; i < EMISSION_WORDS; ++i) emissions_words[start + i] = emission[i];
    field(TOKEN) = token;
    field(NODE) = follow(int(field(NODE)), int(token)).next;
    ++field(SYMBOLS);
  }
  const bool must_move = token == op.blank || field(SYMBOLS) >= op.max_symbols;
  const int advance = duration == 0 && must_move ? 1 : duration;
  field(FRAME) += advance;
  if (advance > 0) field(SYMBOLS) = 0;
}

void main() {
  if (int(field(FRAME)) >= int(field(END_FRAME))) {
    if (thread_index() == 0) field(EMITTED) = 0;
    return;
  }
  const int node = int(field(NODE));
  uint token = best_token();
  const float highest = logit_of(token), log_sum = shifted_log_sum(highest);
  if (token != op.blank && node != NO_NODE) token = best_biased_token(node, token);
  // Every thread must have read the row before it changes.
  groupMemoryBarrier();
  barrier();
  if (thread_index() == 0) take_token(token, best_duration(), logit_of(token) - highest - log_sum);
}
