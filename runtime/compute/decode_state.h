// What changes from token to token, and the tables that rule it, as they lie in device memory.
// Every field is 32 bits wide: a table is an i32 tensor with a record in each row. CUDA kernels include this file.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define PINNA_HOST_DEVICE __host__ __device__
#else
#define PINNA_HOST_DEVICE
#endif

namespace pinna {

// The columns that a record takes in a table.
template <class Record>
inline constexpr int64_t words_of = sizeof(Record) / sizeof(int32_t);

inline constexpr int32_t max_beams = 8;
inline constexpr int32_t no_slot = -1;
inline constexpr int32_t no_node = -1;
inline constexpr int32_t no_token = -1;

// Where a row writes to a Cache, or the last position that it attends to. With `no_slot` the row is idle.
struct KvSlot {
  int32_t slot;
  int32_t position;
};

// One hypothesis that is being decoded. Both slots become `no_slot` when it finishes.
struct DecodeRow {
  KvSlot text;             // self-attention: where `token` goes
  KvSlot audio;            // cross-attention: the slot and its last key
  int32_t token;           // the next input
  int32_t last_position;   // the row finishes once it has chosen a token here
  int32_t step;            // where its next Choice goes; the host resets it when it has read them
  int32_t phase;           // a row of Rules::phases
  int32_t node;            // a row of Rules::nodes, or `no_node`
  int32_t last_timestamp;  // the latest id chosen from the rising range
  int32_t max_timestamp;   // the highest id allowed from it
  int32_t endings_left;    // beam search: how many more hypotheses must end before the group finishes
  float score;             // summed log-probabilities and bonuses
  float temperature;
  uint32_t seed;
  int32_t unused;  // rows are 64 bytes
};

// A state of the machine that bans ids. It steps on whether the chosen id is in the rising range: the ids from
// Rules::first_timestamp up, which may not go back (a model's timestamps). In Rules::phases it is followed by its ban
// mask, where id is banned if bit id % 32 of word id / 32 is set.
struct Phase {
  int32_t min_advance;  // a rising id is at least last_timestamp + min_advance
  int32_t after_timestamp;
  int32_t after_other;
  int32_t unused;  // masks start on 16 bytes
};

// A state of a token automaton. A token takes the node's own edge if there is one, else the fallback node's edge,
// else goes to the fallback node with a bonus of 0. With a fallback of `no_node`, only the own edges can be chosen.
struct Node {
  int32_t first_edge;
  int32_t edge_count;  // sorted by token
  int32_t fallback;
  float backoff_penalty;  // added to the bonus of every token: how a phrase that is broken off pays its bonuses back
};

struct Edge {
  int32_t token;
  int32_t next;
  float bonus;
};

// A token that a row could take next. Where too few are left: `no_token`, minus infinity and 0.
struct Candidate {
  int32_t token;
  float logprob;  // after the bans; the automaton and the temperature play no part
  float bonus;    // toll included
};

// What one step did to one row. The host follows `parent` back to read a hypothesis.
struct Choice {
  int32_t token;
  float logprob;
  int32_t parent;     // beam search: the row of the group that this one continues; otherwise 0
  float end_logprob;  // beam search: the hypothesis that was in this row before the step ended, with this
  float end_score;    // log-probability and total; both are minus infinity if it did not
};

PINNA_HOST_DEVICE inline uint32_t mix_bits(uint32_t bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352dU;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
  return bits ^ (bits >> 16);
}

// The random number in (0, 1) of one id at one position. It has no state, so every back end draws the same.
PINNA_HOST_DEVICE inline float uniform_draw(uint32_t seed, int32_t position, int32_t id) {
  const uint32_t stream = mix_bits(mix_bits(seed) + static_cast<uint32_t>(position));
  return (static_cast<float>(mix_bits(stream ^ mix_bits(static_cast<uint32_t>(id))) >> 9) + 0.5F) * 0x1p-23F;
}

}  // namespace pinna
