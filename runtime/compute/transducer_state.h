// The state of a transducer's greedy decoding as it lies in device memory, and how a chosen token updates it. The CPU
// back end and the CUDA kernels share this code, and Vulkan's shader has a GLSL version of it.
#pragma once

#include "compute/decode_rules.h"

namespace pinna {

struct TransducerRow {
  int32_t frame;           // The encoder's frame that the joint network reads next.
  int32_t end_frame;       // The row is idle once `frame` has reached this.
  int32_t token;           // The token that was emitted last.
  int32_t emitted;         // This is 1 if the prediction network has yet to take `token`, and otherwise 0.
  int32_t symbols;         // How many tokens have been emitted at this frame.
  int32_t node;            // The current node of the token automaton, or `no_node` for no biasing.
  int32_t emission_count;  // The index of the row's next Emission. The host resets it after reading them.
  float score;             // The sum of the log-probabilities of all choices, blanks included.
};

struct Emission {
  int32_t token;
  int32_t frame;
  int32_t duration;  // The number of frames that the model gave the token, which may be 0.
  float logprob;
};

// Updates a row that is not idle, and appends to its emissions. Only the nodes and edges of `automaton` are read.
PINNA_HOST_DEVICE inline void take_transducer_token(const RuleTables& automaton, int32_t blank, int32_t max_symbols,
                                                    int32_t token, int32_t duration, float logprob, TransducerRow& row,
                                                    Emission* emissions) {
  row.score += logprob;
  row.emitted = token != blank ? 1 : 0;
  if (token != blank) {
    emissions[row.emission_count++] = {token, row.frame, duration, logprob};
    row.token = token;
    row.node = automaton.follow(row.node, token).next;
    row.symbols += 1;
  }
  const bool must_move = token == blank || row.symbols >= max_symbols;
  const int32_t advance = duration == 0 && must_move ? 1 : duration;
  row.frame += advance;
  if (advance > 0) row.symbols = 0;
}

}  // namespace pinna
