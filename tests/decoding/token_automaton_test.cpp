#include "decoding/token_automaton.h"

#include <doctest/doctest.h>

namespace pinna::test {
namespace {

// Returns the sum of the biases along a path.
float bias_of(const TokenAutomaton& automaton, const TokenIds& tokens) {
  float total = 0;
  int32_t at = 0;
  for (const int32_t token : tokens) {
    const Node& node = automaton.nodes.at(at);
    Edge taken{token, node.fallback, 0};
    for (const Node& from : {automaton.nodes.at(node.fallback), node}) {
      for (const Edge& edge : std::span(automaton.edges).subspan(from.first_edge, from.edge_count)) {
        if (edge.token == token) taken = edge;
      }
    }
    total += node.backoff_penalty + taken.bias;
    at = taken.next;
  }
  return total;
}

TEST_CASE("a biased phrase keeps its bias only if it is finished") {
  const std::vector<TokenIds> phrases = {{1, 2, 3}, {1, 2, 3, 4, 5}, {6}};
  const TokenAutomaton automaton =
      bias_phrases(phrases, {.first_token = 1, .later_tokens = 10, .backoff_penalty = true});
  CHECK(bias_of(automaton, {9, 1, 2, 3, 9}) == 21);
  CHECK(bias_of(automaton, {1, 2, 9}) == 0);
  CHECK(bias_of(automaton, {1, 2, 3, 4, 9}) == 21);
  CHECK(bias_of(automaton, {1, 1, 2, 3, 6, 9}) == 22);
  CHECK(bias_of(bias_phrases(phrases, {.first_token = 1, .later_tokens = 10}), {1, 2, 9}) == 11);
}

}  // namespace
}  // namespace pinna::test
