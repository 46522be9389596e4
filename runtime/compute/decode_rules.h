// How a chosen token updates a DecodeRow. The CPU back end and the CUDA kernels share this code, and Vulkan's shaders
// have a GLSL version of it.
#pragma once

#include "compute/decode_state.h"

namespace pinna {

// The tables of Rules as plain pointers, which a kernel can follow.
struct RuleTables {
  const int32_t* phases;
  int64_t phase_stride;  // The stride counts 32-bit words.
  const Node* nodes;
  const Edge* edges;
  int32_t first_timestamp;  // This is Rules::first_timestamp().
  int32_t end_token;

  PINNA_HOST_DEVICE const Phase& phase(int32_t index) const {
    return *reinterpret_cast<const Phase*>(phases + index * phase_stride);
  }

  // Returns the node's own edge for the token, found by binary search, or null if there is none.
  PINNA_HOST_DEVICE const Edge* find_edge(const Node& node, int32_t token) const {
    const Edge* first = edges + node.first_edge;
    for (int32_t count = node.edge_count; count > 0;) {
      const Edge* middle = first + count / 2;
      if (middle->token == token) return middle;
      first = middle->token < token ? middle + 1 : first;
      count = middle->token < token ? (count - 1) / 2 : count / 2;
    }
    return nullptr;
  }

  // Returns the edge that a token takes from a node, with the node's back-off penalty added to its bias. The edge's
  // token is `no_token` if the automaton forbids the token.
  PINNA_HOST_DEVICE Edge follow(int32_t from, int32_t token) const {
    if (from == no_node) return {token, no_node, 0};
    const Node node = nodes[from];
    const Edge* edge = find_edge(node, token);
    if (edge == nullptr && node.fallback == no_node) return {no_token, no_node, 0};
    if (edge == nullptr) edge = find_edge(nodes[node.fallback], token);
    return edge != nullptr ? Edge{token, edge->next, edge->bias + node.backoff_penalty}
                           : Edge{token, node.fallback, node.backoff_penalty};
  }

  // Makes the token the row's next input. The end token leaves the row's phase and node as they are.
  PINNA_HOST_DEVICE void advance(DecodeRow& row, int32_t token) const {
    row.token = token;
    row.self.position += 1;
    if (token == end_token) return;
    const bool is_timestamp = token >= first_timestamp;
    row.phase = is_timestamp ? phase(row.phase).after_timestamp : phase(row.phase).after_other;
    if (is_timestamp) row.last_timestamp = token;
    row.node = follow(row.node, token).next;
  }
};

PINNA_HOST_DEVICE inline void go_idle(DecodeRow& row) { row.self.slot = row.cross.slot = no_slot; }

// Updates a row that is not idle as AppendToken specifies. The caller writes the row's Choice.
PINNA_HOST_DEVICE inline void take_candidate(const RuleTables& rules, DecodeRow& row, const Candidate& candidate) {
  row.step += 1;
  row.score += candidate.logprob + candidate.bias;
  if (candidate.token == rules.end_token || candidate.token == no_token || row.self.position >= row.last_position) {
    go_idle(row);
  } else {
    rules.advance(row, candidate.token);
  }
}

}  // namespace pinna
