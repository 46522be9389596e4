#include "decoding/token_automaton.h"

#include <map>

#include "core/error.h"

namespace pinna {
namespace {

struct TrieNode {
  std::map<int32_t, int32_t> children;  // This maps a token to its node.
  int32_t parent = no_node;
  bool ends_phrase = false;
};

// Returns the phrases' prefix tree, in which parents come before their children.
std::vector<TrieNode> build_trie(std::span<const TokenIds> phrases) {
  std::vector<TrieNode> trie(1);
  for (const TokenIds& phrase : phrases) {
    int32_t node = 0;
    for (const int32_t token : phrase) {
      const auto [child, added] = trie[node].children.try_emplace(token, static_cast<int32_t>(trie.size()));
      const int32_t parent = node;
      node = child->second;
      if (added) trie.push_back({.parent = parent});
    }
    trie[node].ends_phrase = true;
    if (trie.size() > TokenAutomaton::capacity) {
      fail(ErrorCode::limit, "the phrases, in all their spellings, come to more than ", TokenAutomaton::capacity,
           " tokens");
    }
  }
  return trie;
}

void add_node(TokenAutomaton& automaton, const TrieNode& node, int32_t fallback, float backoff_penalty, float bias) {
  automaton.nodes.push_back({static_cast<int32_t>(automaton.edges.size()), static_cast<int32_t>(node.children.size()),
                             fallback, backoff_penalty});
  for (const auto& [token, child] : node.children) automaton.edges.push_back({token, child, bias - backoff_penalty});
}

}  // namespace

TokenAutomaton bias_phrases(std::span<const TokenIds> phrases, const PhraseBias& bias) {
  const std::vector<TrieNode> trie = build_trie(phrases);
  const auto bias_from = [&](size_t node) { return node == 0 ? bias.first_token : bias.later_tokens; };
  std::vector<float> owed(trie.size());  // This is the bias gained since a phrase was last complete.
  TokenAutomaton automaton;
  for (size_t node = 0; node < trie.size(); ++node) {
    if (node > 0 && bias.backoff_penalty && !trie[node].ends_phrase) {
      owed[node] = owed[trie[node].parent] + bias_from(trie[node].parent);
    }
    add_node(automaton, trie[node], 0, -owed[node], bias_from(node));
  }
  return automaton;
}

TokenAutomaton allow_only_phrases(std::span<const TokenIds> phrases, int32_t end_token) {
  std::vector<TrieNode> trie = build_trie(phrases);
  TokenAutomaton automaton;
  for (TrieNode& node : trie) {
    if (node.ends_phrase) node.children.emplace(end_token, 0);
    add_node(automaton, node, no_node, 0, 0);
  }
  if (automaton.edges.size() > TokenAutomaton::capacity) {
    fail(ErrorCode::limit, "the commands, in all their spellings, come to more than ", TokenAutomaton::capacity,
         " tokens");
  }
  return automaton;
}

}  // namespace pinna
