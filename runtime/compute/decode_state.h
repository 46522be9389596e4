// The state of autoregressive decoding and the tables of its rules, as they lie in device memory. Keeping them there
// lets a GPU run several steps without the host. Every field is 32 bits wide, so an array of these structs is an i32
// tensor with one struct in each row. CUDA kernels include this file.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define PINNA_HOST_DEVICE __host__ __device__
#else
#define PINNA_HOST_DEVICE
#endif

namespace pinna {

// The number of i32 columns that one Record takes in a tensor.
template <class Record>
inline constexpr int64_t words_of = sizeof(Record) / sizeof(int32_t);

inline constexpr int32_t max_beams = 8;
inline constexpr int32_t no_slot = -1;
inline constexpr int32_t no_node = -1;
inline constexpr int32_t no_token = -1;

// An entry of a slot mapping: the place in a KvCache that a row writes, or the last position that a row attends to.
// A row whose slot is `no_slot` is idle: it is padding, or its hypothesis has finished.
struct KvSlot {
  int32_t slot;
  int32_t position;
};

// One hypothesis that is being decoded. Both slots become `no_slot` when the hypothesis finishes.
struct DecodeRow {
  KvSlot self;             // Where the key and value of `token` go in the self-attention KV cache.
  KvSlot cross;            // The row's slot in the cross-attention KV cache, and the last position of that slot.
  int32_t token;           // The decoder's input at the next step.
  int32_t last_position;   // The row finishes once it has chosen a token at this position.
  int32_t step;            // The index of the row's next Choice. The host resets it after reading the choices.
  int32_t phase;           // The current row of Rules::phases.
  int32_t node;            // The current row of Rules::nodes, or `no_node` for no biasing.
  int32_t last_timestamp;  // The timestamp token that was chosen most recently.
  int32_t max_timestamp;   // The highest timestamp token that may be chosen.
  int32_t endings_left;    // Beam search finishes once this many more hypotheses have chosen the end token.
  float score;             // The sum of the chosen tokens' log-probabilities and biases.
  float temperature;
  uint32_t seed;
  int32_t unused;  // This pads the struct to 64 bytes.
};

// A state of the state machine that decides which tokens are suppressed. The next state depends only on whether the
// chosen token is a timestamp. In Rules::phases each Phase is followed by its suppression mask, which suppresses token
// t if bit t % 32 of word t / 32 is set.
struct Phase {
  int32_t min_advance;  // In this phase a timestamp token must be at least last_timestamp + min_advance.
  int32_t after_timestamp;
  int32_t after_other;
  int32_t unused;  // This pads the struct to 16 bytes, which aligns the mask.
};

// A state of the token automaton for contextual biasing and constrained decoding. A token follows the node's own edge
// if there is one, and otherwise the fallback node's edge. If neither node has an edge for the token, it leads to the
// fallback node with a bias of 0. If the fallback is `no_node`, only the tokens of the node's own edges are allowed.
struct Node {
  int32_t first_edge;
  int32_t edge_count;  // A node's edges lie together in Rules::edges, sorted by token.
  int32_t fallback;
  // This is added to the bias of every token. It takes back the bias that a phrase has earned if the phrase breaks off.
  float backoff_penalty;
};

struct Edge {
  int32_t token;
  int32_t next;
  float bias;
};

// A token that a row could take next. If too few tokens are allowed, the remaining candidates of the row have
// `no_token`, a log-probability of minus infinity and a bias of 0.
struct Candidate {
  int32_t token;
  float logprob;  // The log-softmax after suppression, without the bias and the temperature.
  float bias;     // The automaton's bias for the token, including the node's back-off penalty.
};

// The record of one step of one row. The host reads a hypothesis by following `parent` back through the steps.
struct Choice {
  int32_t token;
  float logprob;
  int32_t parent;  // In beam search, the beam that this row continues. Otherwise it is 0.
  // In beam search, the hypothesis that this row held before the step may have ended. These are then its end token's
  // log-probability and its final score. Otherwise both are minus infinity.
  float end_logprob;
  float end_score;
};

// An integer hash in which every input bit affects every output bit.
PINNA_HOST_DEVICE inline uint32_t mix_bits(uint32_t bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352dU;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
  return bits ^ (bits >> 16);
}

// Returns the uniform random number in (0, 1) for one token id at one position. The generator is counter-based, so
// every back end draws the same numbers whatever the order of its threads.
PINNA_HOST_DEVICE inline float uniform_draw(uint32_t seed, int32_t position, int32_t id) {
  const uint32_t stream = mix_bits(mix_bits(seed) + static_cast<uint32_t>(position));
  return (static_cast<float>(mix_bits(stream ^ mix_bits(static_cast<uint32_t>(id))) >> 9) + 0.5F) * 0x1p-23F;
}

}  // namespace pinna
