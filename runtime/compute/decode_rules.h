// How a token moves a DecodeRow, for the back ends that are written in C++. CUDA kernels include this file.
#pragma once

#include "compute/decode_state.h"

namespace pinna {

// The tables of Rules, by address.
struct RuleTables {
  const int32_t* phases;
  int64_t phase_stride;  // words
  const Node* nodes;
  const Edge* edges;
  int32_t first_timestamp;
  int32_t end_token;

  PINNA_HOST_DEVICE const Phase& phase(int32_t index) const {
    return *reinterpret_cast<const Phase*>(phases + index * phase_stride);
  }

  // Null if the node has no edge of its own for the token.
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

  // Where a token leads, with the toll in its bonus. The edge has `no_token` if the token cannot be chosen.
  PINNA_HOST_DEVICE Edge follow(int32_t from, int32_t token) const {
    if (from == no_node) return {token, no_node, 0};
    const Node node = nodes[from];
    const Edge* edge = find_edge(node, token);
    if (edge == nullptr && node.fallback == no_node) return {no_token, no_node, 0};
    if (edge == nullptr) edge = find_edge(nodes[node.fallback], token);
    return edge != nullptr ? Edge{token, edge->next, edge->bonus + node.backoff_penalty}
                           : Edge{token, node.fallback, node.backoff_penalty};
  }

  // Makes the token the row's next input. The end token moves neither its phase nor its node.
  PINNA_HOST_DEVICE void advance(DecodeRow& row, int32_t token) const {
    row.token = token;
    row.text.position += 1;
    if (token == end_token) return;
    const bool rising = token >= first_timestamp;
    row.phase = rising ? phase(row.phase).after_timestamp : phase(row.phase).after_other;
    if (rising) row.last_timestamp = token;
    row.node = follow(row.node, token).next;
  }
};

PINNA_HOST_DEVICE inline void go_idle(DecodeRow& row) { row.text.slot = row.audio.slot = no_slot; }

// AppendToken, for a row that is not idle, but for writing its Choice.
PINNA_HOST_DEVICE inline void take_candidate(const RuleTables& rules, DecodeRow& row, const Candidate& candidate) {
  row.step += 1;
  row.score += candidate.logprob + candidate.bonus;
  if (candidate.token == rules.end_token || candidate.token == no_token || row.text.position >= row.last_position) {
    go_idle(row);
  } else {
    rules.advance(row, candidate.token);
  }
}

}  // namespace pinna
