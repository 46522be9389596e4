// Builds the token automata that the ProcessLogits op follows, for contextual biasing and for lists of commands. Node 0
// is the start.
#pragma once

#include <span>
#include <vector>

#include "compute/decode_state.h"
#include "text/transcript.h"

namespace pinna {

struct TokenAutomaton {
  // An automaton may have this many nodes, and as many edges.
  static constexpr int32_t capacity = 1 << 15;

  std::vector<Node> nodes;
  std::vector<Edge> edges;
};

// What is added to the logits of a phrase's tokens, in nats.
struct PhraseBias {
  float first_token = 0;
  float later_tokens = 0;
  // If this is set, a hypothesis that breaks a phrase off loses the bias that it has gained. Only a beam search can
  // afford that penalty: a lone hypothesis would rather finish any phrase that it has begun.
  bool backoff_penalty = false;
};

// Returns an automaton that allows any text, and biases these phrases wherever they occur. It fails as `limit` if they
// exceed the capacity.
TokenAutomaton bias_phrases(std::span<const TokenIds> phrases, const PhraseBias& bias);

// Returns an automaton that allows exactly one of these phrases, followed by `end_token`. It fails as `limit` if they
// exceed the capacity.
TokenAutomaton allow_only_phrases(std::span<const TokenIds> phrases, int32_t end_token);

}  // namespace pinna
