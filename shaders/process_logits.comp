// A row's best tokens under the rules. A workgroup takes a chunk of ids that are all rising or all not, and notes its
// peak, its sum of exponentials and its best few. The last to finish decides whether the rising ids win, and picks
// among the notes. Bound by the latency of its reductions.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"

layout(constant_id = 20) const uint OWN_IDS = 1;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(8);
  uint vocabulary;
  uint first_timestamp;
  uint other_chunks;
  uint chunks;
  uint wanted;
} op;

INPUT(0, logits)
TABLE(1, rows, readonly)
TABLE(2, phases, readonly)
TABLE(3, nodes, readonly)
TABLE(4, edges, readonly)
TABLE(5, candidates, )
TABLE(6, notes, coherent)  // a row for each row and chunk: a quad of its peak and total, then a Pick for each wanted
VECTOR_VIEWS(6, notes, coherent)
TABLE(7, counters, coherent)

#include "decode_state.glsl"
#include "last_arrival.glsl"

// Ids are floats here, which hold them exactly, so that they can be reduced as ranks are.
struct Pick {
  float rank;
  float id;
  float logit;
  float bonus;
};

#define NO_PICK Pick(MINUS_INFINITY, float(NO_TOKEN), MINUS_INFINITY, 0.0)

uint row;

bool precedes(Pick a, Pick b) { return a.rank > b.rank || a.rank == b.rank && a.id < b.id; }

// Keeps the best of the picks that come after `previous`.
void consider(inout Pick best, Pick pick, Pick previous) {
  if (precedes(previous, pick) && precedes(pick, best)) best = pick;
}

// Makes the workgroup's best the next `previous`. True for one thread: that whose `own` it is.
bool elect(Pick own, out Pick previous) {
  previous.rank = max_over(own.rank, THREADS);
  previous.id = -max_over(own.rank == previous.rank ? -own.id : LOWEST, THREADS);
  return previous.id == float(NO_TOKEN) ? thread_index() == 0 : own.id == previous.id;
}

uint mix_bits(uint bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352du;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bu;
  return bits ^ (bits >> 16);
}

// -log(-log(uniform_draw)). The draws that win are near 1, where `log` may have no relative accuracy.
float gumbel_noise(uint stream, uint id) {
  const float draw = (float(mix_bits(stream ^ mix_bits(id)) >> 9) + 0.5) * exp2(-23.0);
  const float gap = 1.0 - draw;
  const float series = gap * (1.0 + gap * (1.0 / 2 + gap * (1.0 / 3 + gap * (1.0 / 4 + gap * (1.0 / 5 + gap / 6)))));
  return -log(gap < 0.1 ? series : -log(draw));
}

// The thread's ids of a chunk, with the logits of the banned ones at minus infinity.
void load_picks(uint chunk, out Pick picks[OWN_IDS]) {
  const bool rising = chunk >= op.other_chunks;
  const uint first =
      rising ? op.first_timestamp + (chunk - op.other_chunks) * OWN_IDS * THREADS : chunk * OWN_IDS * THREADS;
  const uint phase = rows_int(row, ROW_PHASE);
  const int lowest = rising ? rows_int(row, ROW_LAST_RISING) + phases_int(phase, PHASE_MIN_RISE) : 0;
  const int highest = rising ? min(rows_int(row, ROW_MAX_RISING), int(op.vocabulary) - 1) : int(op.first_timestamp) - 1;
  [[unroll]] for (uint i = 0; i < OWN_IDS; ++i) {
    const int id = int(first + i * THREADS + thread_index());
    const uint inside = min(id, op.vocabulary - 1);
    const float logit = logits_load(row, inside);
    const bool masked = (phases_int(phase, PHASE_WORDS + inside / 32) >> (inside % 32) & 1) != 0;
    const float left = masked || id < lowest || id > highest ? MINUS_INFINITY : logit;
    picks[i] = Pick(left, float(id), left, 0.0);
  }
}

void rank_picks(inout Pick picks[OWN_IDS]) {
  const int node = rows_int(row, ROW_NODE);
  const float temperature = intBitsToFloat(rows_int(row, ROW_TEMPERATURE));
  const uint stream = mix_bits(mix_bits(rows_int(row, ROW_SEED)) + rows_int(row, ROW_POSITION));
  [[unroll]] for (uint i = 0; i < OWN_IDS; ++i) {
    const Move move = follow(node, int(picks[i].id));
    float rank = picks[i].logit + move.bonus;
    if (temperature > 0.0) rank = rank / temperature + gumbel_noise(stream, uint(picks[i].id));
    picks[i].rank = move.allowed && !is_nan(rank) ? rank : MINUS_INFINITY;
    picks[i].bonus = move.bonus;
  }
}

uint note_index(uint chunk, uint quad) { return notes_index(row * op.chunks + chunk, 0) / 4 + quad; }
vec4 read_note(uint chunk, uint quad) { return uintBitsToFloat(notes_16_bytes[note_index(chunk, quad)]); }
void write_note(uint chunk, uint quad, vec4 note) { notes_16_bytes[note_index(chunk, quad)] = floatBitsToUint(note); }

void note_chunk(uint chunk) {
  Pick picks[OWN_IDS];
  load_picks(chunk, picks);
  float peak = LOWEST, total = 0.0;
  [[unroll]] for (uint i = 0; i < OWN_IDS; ++i) peak = max(peak, picks[i].logit);
  peak = max_over(peak, THREADS);
  [[unroll]] for (uint i = 0; i < OWN_IDS; ++i) total += exp(picks[i].logit - peak);
  total = sum_over(total, THREADS);
  if (thread_index() == 0) write_note(chunk, 0, vec4(peak, total, 0, 0));

  rank_picks(picks);
  Pick previous = Pick(-MINUS_INFINITY, LOWEST, 0.0, 0.0);
  for (uint place = 0; place < op.wanted; ++place) {
    Pick best = NO_PICK;
    [[unroll]] for (uint i = 0; i < OWN_IDS; ++i) consider(best, picks[i], previous);
    if (elect(best, previous)) write_note(chunk, 1 + place, vec4(best.rank, best.id, best.logit, best.bonus));
  }
}

// Weights are a peak and the sum of exponentials below it.
vec2 add_weights(vec2 a, vec2 b) {
  const float peak = max(a.x, b.x);
  return vec2(peak, a.y * exp(a.x - peak) + b.y * exp(b.x - peak));
}

vec2 merge_weights(uint first_chunk, uint end_chunk) {
  vec2 own = vec2(LOWEST, 0.0);
  for (uint chunk = first_chunk + thread_index(); chunk < end_chunk; chunk += THREADS) {
    own = add_weights(own, read_note(chunk, 0).xy);
  }
  const float peak = max_over(own.x, THREADS);
  return vec2(peak, sum_over(own.y * exp(own.x - peak), THREADS));
}

void write_candidate(uint place, Pick pick, vec2 weights) {
  const float logprob = pick.id == float(NO_TOKEN) ? MINUS_INFINITY : pick.logit - weights.x - log(weights.y);
  const uint start = candidates_index(row, place * CANDIDATE_WORDS);
  candidates_words[start + CANDIDATE_TOKEN] = int(pick.id);
  candidates_words[start + CANDIDATE_LOGPROB] = floatBitsToUint(logprob);
  candidates_words[start + CANDIDATE_BONUS] = floatBitsToUint(pick.bonus);
}

void merge_notes() {
  const vec2 other = merge_weights(0, op.other_chunks), rising = merge_weights(op.other_chunks, op.chunks);
  const bool rising_wins = rising.y > 0.0 && rising.x + log(rising.y) > other.x;
  const vec2 left = rising_wins ? rising : add_weights(other, rising);
  const uint first_note = rising_wins ? op.other_chunks * op.wanted : 0;

  Pick previous = Pick(-MINUS_INFINITY, LOWEST, 0.0, 0.0);
  for (uint place = 0; place < op.wanted; ++place) {
    Pick best = NO_PICK;
    for (uint i = first_note + thread_index(); i < op.chunks * op.wanted; i += THREADS) {
      const vec4 note = read_note(i / op.wanted, 1 + i % op.wanted);
      consider(best, Pick(note.x, note.y, note.z, note.w), previous);
    }
    if (elect(best, previous)) write_candidate(place, best, left);
  }
}

void main() {
  row = group_index() / op.chunks;
  if (rows_int(row, ROW_TEXT_SLOT) == NO_SLOT) return;
  note_chunk(group_index() % op.chunks);
  if (arrives_last(row, op.chunks)) merge_notes();
}
