// The records of runtime/compute/decode_state.h, as the column of each field in its table, and the token automaton that
// applies contextual biasing and grammars. The kernel declares TABLEs named `nodes` and `edges`.

const uint ROW_SELF_SLOT = 0, ROW_POSITION = 1, ROW_CROSS_SLOT = 2, ROW_TOKEN = 4, ROW_LAST_POSITION = 5, ROW_STEP = 6,
           ROW_PHASE = 7, ROW_NODE = 8, ROW_LAST_TIMESTAMP = 9, ROW_MAX_TIMESTAMP = 10, ROW_ENDINGS_LEFT = 11,
           ROW_SCORE = 12, ROW_TEMPERATURE = 13, ROW_SEED = 14, ROW_WORDS = 16;
const uint PHASE_MIN_ADVANCE = 0, PHASE_AFTER_TIMESTAMP = 1, PHASE_AFTER_OTHER = 2, PHASE_WORDS = 4;
const uint NODE_FIRST_EDGE = 0, NODE_EDGE_COUNT = 1, NODE_FALLBACK = 2, NODE_BACKOFF_PENALTY = 3;
const uint EDGE_TOKEN = 0, EDGE_NEXT = 1, EDGE_BIAS = 2;
const uint CANDIDATE_TOKEN = 0, CANDIDATE_LOGPROB = 1, CANDIDATE_BIAS = 2, CANDIDATE_WORDS = 3;
const uint CHOICE_WORDS = 5;

const int NO_SLOT = -1, NO_NODE = -1, NO_TOKEN = -1, NO_EDGE = -1;

struct Candidate {
  int token;
  float logprob;
  float bias;
};

// The result of feeding one token to the automaton: whether it is allowed, the next node, and the bias on its score.
struct Transition {
  bool allowed;
  int next;
  float bias;
};

// Finds a node's edge for a token by binary search, or returns NO_EDGE.
int find_edge(int node, int token) {
  int low = nodes_int(node, NODE_FIRST_EDGE);
  int high = low + nodes_int(node, NODE_EDGE_COUNT);
  while (low < high) {
    const int middle = (low + high) / 2;
    const int found = edges_int(middle, EDGE_TOKEN);
    if (found == token) return middle;
    if (found < token) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return NO_EDGE;
}

// Takes the node's own edge for the token, or else its fallback node's edge, or else moves to the fallback node.
Transition follow(int node, int token) {
  if (node == NO_NODE) return Transition(true, NO_NODE, 0.0);
  const int fallback = nodes_int(node, NODE_FALLBACK);
  const float backoff_penalty = intBitsToFloat(nodes_int(node, NODE_BACKOFF_PENALTY));
  int edge = find_edge(node, token);
  if (edge == NO_EDGE && fallback != NO_NODE) edge = find_edge(fallback, token);
  if (edge == NO_EDGE) return Transition(fallback != NO_NODE, fallback, backoff_penalty);
  return Transition(true, edges_int(edge, EDGE_NEXT), intBitsToFloat(edges_int(edge, EDGE_BIAS)) + backoff_penalty);
}
