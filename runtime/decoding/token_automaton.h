// Boosted phrases and command lists, as the tables that ProcessLogits reads. Node 0 is the start.
#pragma once

#include <span>
#include <vector>

#include "compute/decode_state.h"

namespace pinna {

using TokenIds = std::vector<int32_t>;

struct TokenAutomaton {
  // The most nodes, and the most edges, that one may have.
  static constexpr int32_t capacity = 1 << 15;

  std::vector<Node> nodes;
  std::vector<Edge> edges;
};

struct Bonuses {
  float first = 0;  // for a phrase's first token
  float later = 0;  // for each of the others
  // Whether a phrase that is broken off pays its bonuses back. Only a search with other beams to fall back on can
  // afford that: a lone hypothesis would rather finish any phrase that it has begun.
  bool repay = false;
};

// Any text is allowed, and these phrases are favoured wherever they occur. Both fail as `limit` past the capacity.
TokenAutomaton favour_phrases(std::span<const TokenIds> phrases, const Bonuses& bonuses);

// Only one of these phrases is allowed, whole, and then `end_token`.
TokenAutomaton allow_only_phrases(std::span<const TokenIds> phrases, int32_t end_token);

}  // namespace pinna
