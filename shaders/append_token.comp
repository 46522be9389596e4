// Appends each row's chosen token and advances its decoding state, for the ops AppendToken and BeamSelect. Without beam
// search, one thread takes one row. With it, one workgroup takes the beams of one search: each candidate has a thread,
// which counts the better candidates to find the beam that it becomes. The work is so small that the dispatch overhead
// bounds it.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"

layout(constant_id = 20) const uint BEAMS = 1;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(7);
  uint rows;
  uint first_timestamp;
  uint end_token;
} op;

TABLE(0, candidates, readonly)
TABLE(1, rows, )
TABLE(2, phases, readonly)
TABLE(3, nodes, readonly)
TABLE(4, edges, readonly)
// The beam indirection is bound only for beam search, and its presence selects that mode.
TABLE(5, beam_indirection, )
TABLE(6, choices, )

#include "decode_state.glsl"

const uint ROW_CANDIDATES = BEAMS + 1;
const uint GROUP_CANDIDATES = BEAMS * ROW_CANDIDATES;
const int NONE = -1;

shared Candidate group_candidates[GROUP_CANDIDATES];
shared float totals[GROUP_CANDIDATES];
shared int group_rows[BEAMS][ROW_WORDS];
// For each beam, `kept` is the index of the candidate that it continues with. `ended` is the index of the beam's own
// end-token candidate, if that ranked high enough to finish a hypothesis. Either may be NONE.
shared int kept[BEAMS], ended[BEAMS];

int state[ROW_WORDS];

Candidate read_candidate(uint row, uint rank) {
  const uint start = rank * CANDIDATE_WORDS;
  return Candidate(candidates_int(row, start + CANDIDATE_TOKEN),
                   intBitsToFloat(candidates_int(row, start + CANDIDATE_LOGPROB)),
                   intBitsToFloat(candidates_int(row, start + CANDIDATE_BIAS)));
}

float total_of(int score, Candidate candidate) {
  precise float total = intBitsToFloat(score) + candidate.logprob + candidate.bias;
  return total;
}

void write_choice(uint row, Candidate chosen, uint parent, float end_logprob, float end_score) {
  const uint words[CHOICE_WORDS] = {chosen.token, floatBitsToUint(chosen.logprob), parent, floatBitsToUint(end_logprob),
                                    floatBitsToUint(end_score)};
  [[unroll]] for (uint i = 0; i < CHOICE_WORDS; ++i) {
    choices_words[choices_index(row, state[ROW_STEP] * CHOICE_WORDS + i)] = words[i];
  }
  ++state[ROW_STEP];
}

void follow_token(int token) {
  const bool is_timestamp = token >= int(op.first_timestamp);
  state[ROW_PHASE] = phases_int(state[ROW_PHASE], is_timestamp ? PHASE_AFTER_TIMESTAMP : PHASE_AFTER_OTHER);
  if (is_timestamp) state[ROW_LAST_TIMESTAMP] = token;
  state[ROW_NODE] = follow(state[ROW_NODE], token).next;
}

void feed_token(int token) {
  state[ROW_TOKEN] = token;
  ++state[ROW_POSITION];
}

void write_state(uint row, bool idle) {
  if (idle) state[ROW_SELF_SLOT] = state[ROW_CROSS_SLOT] = NO_SLOT;
  [[unroll]] for (uint i = 0; i < ROW_WORDS; ++i) rows_words[rows_index(row, i)] = state[i];
}

void append_to_row(uint row) {
  [[unroll]] for (uint i = 0; i < ROW_WORDS; ++i) state[i] = rows_int(row, i);
  const Candidate chosen = read_candidate(row, 0);
  if (state[ROW_SELF_SLOT] == NO_SLOT) return;
  write_choice(row, chosen, 0, MINUS_INFINITY, MINUS_INFINITY);
  state[ROW_SCORE] = floatBitsToInt(total_of(state[ROW_SCORE], chosen));
  const bool done =
      chosen.token == int(op.end_token) || chosen.token == NO_TOKEN || state[ROW_POSITION] >= state[ROW_LAST_POSITION];
  if (!done) {
    follow_token(chosen.token);
    feed_token(chosen.token);
  }
  write_state(row, done);
}

// Ranks one candidate among all of the group's, not counting end tokens, and records it if it is within the beam width.
void rank_candidate(uint own) {
  if (!(totals[own] > MINUS_INFINITY)) return;
  uint kept_before = 0;
  for (uint i = 0; i < GROUP_CANDIDATES; ++i) {
    const bool before = totals[i] > totals[own] || totals[i] == totals[own] && i < own;
    if (before && group_candidates[i].token != int(op.end_token)) ++kept_before;
  }
  if (kept_before >= BEAMS) return;
  if (group_candidates[own].token == int(op.end_token)) {
    ended[own / ROW_CANDIDATES] = int(own);
  } else {
    kept[kept_before] = int(own);
  }
}

uint parent_of(uint beam) { return kept[beam] == NONE ? 0 : kept[beam] / ROW_CANDIDATES; }

void continue_beam(uint first_row, uint beam) {
  [[unroll]] for (uint i = 0; i < ROW_WORDS; ++i) {
    state[i] = group_rows[i == ROW_SELF_SLOT || i == ROW_SEED ? beam : parent_of(beam)][i];
  }
  Candidate chosen = Candidate(int(op.end_token), MINUS_INFINITY, 0.0);
  state[ROW_SCORE] = floatBitsToInt(MINUS_INFINITY);
  if (kept[beam] != NONE) {
    chosen = group_candidates[kept[beam]];
    state[ROW_SCORE] = floatBitsToInt(totals[kept[beam]]);
    follow_token(chosen.token);
  }
  const int end = ended[beam];
  write_choice(first_row + beam, chosen, parent_of(beam), end == NONE ? MINUS_INFINITY : group_candidates[end].logprob,
               end == NONE ? MINUS_INFINITY : totals[end]);
  for (uint i = 0; i < BEAMS; ++i) state[ROW_ENDINGS_LEFT] -= int(ended[i] != NONE);
  const bool done = state[ROW_ENDINGS_LEFT] <= 0 || kept[0] == NONE || state[ROW_POSITION] >= state[ROW_LAST_POSITION];
  feed_token(chosen.token);
  write_state(first_row + beam, done);
}

// Reorders the beam indirection at one position, so that each beam reads the KV cache slot that its parent read.
void reorder_beam_indirection(uint first_row, uint position) {
  int slots[BEAMS];
  [[unroll]] for (uint i = 0; i < BEAMS; ++i) slots[i] = beam_indirection_int(first_row + parent_of(i), position);
  [[unroll]] for (uint i = 0; i < BEAMS; ++i) {
    beam_indirection_words[beam_indirection_index(first_row + i, position)] = slots[i];
  }
}

// Runs one step of beam search. The host launches at least one thread for each word of the group's rows, which is also
// enough for one thread per candidate.
void select_beams(uint first_row) {
  const uint own = thread_index();
  if (own < BEAMS * ROW_WORDS) {
    group_rows[own / ROW_WORDS][own % ROW_WORDS] = rows_int(first_row + own / ROW_WORDS, own % ROW_WORDS);
  }
  if (own < BEAMS) kept[own] = ended[own] = NONE;
  if (own < GROUP_CANDIDATES) {
    const uint row = first_row + own / ROW_CANDIDATES;
    group_candidates[own] = read_candidate(row, own % ROW_CANDIDATES);
    totals[own] = total_of(rows_int(row, ROW_SCORE), group_candidates[own]);
  }
  barrier();
  if (group_rows[0][ROW_SELF_SLOT] == NO_SLOT) return;
  if (own < GROUP_CANDIDATES) rank_candidate(own);
  barrier();
  for (uint position = own; position <= group_rows[0][ROW_POSITION]; position += THREADS) {
    reorder_beam_indirection(first_row, position);
  }
  if (own < BEAMS) continue_beam(first_row, own);
}

void main() {
  const uint row = group_index() * THREADS + thread_index();
  if (beam_indirection_format != ABSENT) {
    select_beams(group_index() * BEAMS);
  } else if (row < op.rows) {
    append_to_row(row);
  }
}
