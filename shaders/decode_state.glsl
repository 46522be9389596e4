// The records of runtime/compute/decode_state.h, as columns of their tables, and the token automaton. The kernel
// declares the TABLEs `nodes` and `edges`.

const uint ROW_TEXT_SLOT = 0, ROW_POSITION = 1, ROW_AUDIO_SLOT = 2, ROW_TOKEN = 4, ROW_LAST_POSITION = 5, ROW_STEP = 6,
           ROW_PHASE = 7, ROW_NODE = 8, ROW_LAST_RISING = 9, ROW_MAX_RISING = 10, ROW_ENDINGS_LEFT = 11, ROW_SCORE = 12,
           ROW_TEMPERATURE = 13, ROW_SEED = 14, ROW_WORDS = 16;
const uint PHASE_MIN_RISE = 0, PHASE_AFTER_RISING = 1, PHASE_AFTER_OTHER = 2, PHASE_WORDS = 4;
const uint NODE_FIRST_EDGE = 0, NODE_EDGE_COUNT = 1, NODE_FALLBACK = 2, NODE_TOLL = 3;
const uint EDGE_TOKEN = 0, EDGE_NEXT = 1, EDGE_BONUS = 2;
const uint CANDIDATE_TOKEN = 0, CANDIDATE_LOGPROB = 1, CANDIDATE_BONUS = 2, CANDIDATE_WORDS = 3;
const uint CHOICE_WORDS = 5;

const uint MAX_BEAMS = 8;
const int NO_SLOT = -1, NO_NODE = -1, NO_TOKEN = -1, NO_EDGE = -1;

struct Candidate {
  int token;
  float logprob;
  float bonus;
};

struct Move {
  bool allowed;
  int next;
  float bonus;
};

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

Move follow(int node, int token) {
  if (node == NO_NODE) return Move(true, NO_NODE, 0.0);
  const int fallback = nodes_int(node, NODE_FALLBACK);
  const float backoff_penalty = intBitsToFloat(nodes_int(node, NODE_TOLL));
  int edge = find_edge(node, token);
  if (edge == NO_EDGE && fallback != NO_NODE) edge = find_edge(fallback, token);
  if (edge == NO_EDGE) return Move(fallback != NO_NODE, fallback, backoff_penalty);
  return Move(true, edges_int(edge, EDGE_NEXT), intBitsToFloat(edges_int(edge, EDGE_BONUS)) + backoff_penalty);
}
