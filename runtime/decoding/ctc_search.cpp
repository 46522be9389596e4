#include "decoding/ctc_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "core/error.h"
#include "core/text.h"

namespace pinna {
namespace {

constexpr float log_zero = -std::numeric_limits<float>::infinity();

// A phrase's first letter is shared by too many words to deserve a bias. With much more than a nat for each other
// letter, long lists of phrases put more wrong words in than they mend.
constexpr PhraseBias letter_bias{.first_token = 0, .later_tokens = 1, .backoff_penalty = true};
constexpr size_t beam_width = 24;
// A frame offers this many of its labels at most, and none that is so many nats below its best.
constexpr size_t labels_tried = 12;
constexpr float label_margin = 16;

// Chinese and Japanese have no spaces, so each of their characters counts as a word. These are their lead bytes.
bool starts_ideograph(char byte) {
  return static_cast<unsigned char>(byte) >= 0xe3 && static_cast<unsigned char>(byte) <= 0xe9;
}

float log_add(float one, float other) {
  const auto [low, high] = std::minmax(one, other);
  return low == log_zero ? high : high + std::log1p(std::exp(low - high));
}

std::string without_spaces(std::string_view text) {
  std::string letters(text);
  std::erase(letters, ' ');
  return letters;
}

// A word's probability is the mean of its tokens'. Its punctuation takes no time, as a model may emit that much later.
std::vector<Word> group_into_words(std::span<const Token> tokens) {
  std::vector<Word> words;
  float count = 0;
  for (const Token& token : tokens) {
    if (words.empty() || token.text.front() == ' ' || starts_ideograph(token.text.front())) {
      words.push_back({.from_ms = token.from_ms, .to_ms = token.to_ms});
      count = 0;
    }
    Word& word = words.back();
    word.text += token.text;
    if (has_letters(token.text)) word.to_ms = token.to_ms;
    word.probability += (token.probability - word.probability) / ++count;
  }
  return words;
}

// The forward algorithm on the lattice of all the ways to spell some letters.
class SpellingLattice {
 public:
  SpellingLattice(const std::string& letters, const LabelVocabulary& vocabulary)
      : arcs_to_(letters.size() + 1), resting_(letters.size() + 1, log_zero) {
    resting_[0] = 0;
    for (int32_t label = 0; label < vocabulary.size(); ++label) {
      const std::string part = without_spaces(vocabulary.key(label));
      if (part.empty()) {
        silent_labels_.push_back(label);
        continue;
      }
      for (size_t at = letters.find(part); at != std::string::npos; at = letters.find(part, at + 1)) {
        arcs_to_[at + part.size()].push_back({label, at});
      }
    }
  }

  // The positions are updated from the last to the first, so that each still reads the previous frame's values.
  void advance(std::span<const float> frame) {
    float silence = log_zero;
    for (const int32_t label : silent_labels_) silence = log_add(silence, frame[label]);
    for (size_t position = resting_.size(); position-- > 0;) {
      resting_[position] = reaching(position) + silence;
      for (Arc& arc : arcs_to_[position]) {
        arc.logprob = log_add(arc.logprob, reaching(arc.from, arc.label)) + frame[arc.label];
      }
    }
  }

  float logprob() const { return reaching(resting_.size() - 1); }

 private:
  struct Arc {
    int32_t label = 0;
    size_t from = 0;
    float logprob = log_zero;  // This is for the paths whose latest frame is this arc's label.
  };

  // Sums the paths that have spelt the letters up to a position. A label cannot follow itself without a blank.
  float reaching(size_t position, int32_t next_label = -1) const {
    float sum = resting_[position];
    for (const Arc& arc : arcs_to_[position]) {
      if (arc.label != next_label) sum = log_add(sum, arc.logprob);
    }
    return sum;
  }

  TokenIds silent_labels_;  // These are the blank, the separator and punctuation.
  std::vector<std::vector<Arc>> arcs_to_;
  std::vector<float> resting_;  // This is for the paths whose latest frame is a silent label.
};

TokenIds likely_labels(std::span<const float> frame) {
  const float floor = *std::ranges::max_element(frame) - label_margin;
  TokenIds labels;
  for (int32_t label = 0; label < std::ssize(frame); ++label) {
    if (frame[label] >= floor) labels.push_back(label);
  }
  std::ranges::stable_sort(labels, std::greater(), [&](int32_t label) { return frame[label]; });
  labels.resize(std::min(labels.size(), labels_tried));
  return labels;
}

const Edge* find_edge(const TokenAutomaton& automaton, int32_t node, char byte) {
  if (node == no_node) return nullptr;
  const auto edges =
      std::span(automaton.edges).subspan(automaton.nodes[node].first_edge, automaton.nodes[node].edge_count);
  const auto found = std::ranges::find(edges, static_cast<unsigned char>(byte), &Edge::token);
  return found != edges.end() ? &*found : nullptr;
}

}  // namespace

TokenIds greedy_ctc_path(const CtcLogprobs& logprobs) {
  TokenIds path;
  for (int64_t index = 0; index < logprobs.frames(); ++index) {
    const std::span<const float> frame = logprobs.frame(index);
    path.push_back(static_cast<int32_t>(std::ranges::max_element(frame) - frame.begin()));
  }
  return path;
}

std::vector<Token> spell_labels(std::vector<Token> labels, const LabelVocabulary& vocabulary, bool& owes_space) {
  std::vector<Token> tokens;
  for (Token& token : labels) {
    const std::string& text = vocabulary.text(token.id);
    owes_space |= text.starts_with(' ');
    if (trim(text).empty()) continue;
    token.text = concat(std::exchange(owes_space, false) ? " " : "", trim(text));
    tokens.push_back(std::move(token));
  }
  return tokens;
}

Segment segment_of_tokens(std::vector<Token> tokens) {
  Segment segment{.tokens = std::move(tokens)};
  if (segment.tokens.empty()) return segment;
  segment.words = group_into_words(segment.tokens);
  segment.from_ms = segment.tokens.front().from_ms;
  segment.to_ms = segment.tokens.back().to_ms;
  for (const Token& token : segment.tokens) {
    segment.text += token.text;
    segment.mean_logprob += std::log(token.probability) / static_cast<float>(segment.tokens.size());
  }
  return segment;
}

Segment segment_of_labels(std::vector<Token> labels, const LabelVocabulary& vocabulary) {
  bool owes_space = true;
  return segment_of_tokens(spell_labels(std::move(labels), vocabulary, owes_space));
}

Segment collapse_ctc_path(std::span<const int32_t> path, const CtcLogprobs& logprobs,
                          const LabelVocabulary& vocabulary) {
  std::vector<Token> runs;
  for (int64_t frame = 0; frame < std::ssize(path); ++frame) {
    if (runs.empty() || runs.back().id != path[frame]) runs.push_back({path[frame], 0, logprobs.ms_at(frame)});
    runs.back().probability = std::max(runs.back().probability, std::exp(logprobs.frame(frame)[path[frame]]));
    runs.back().to_ms = logprobs.ms_at(frame + 1);
  }
  return segment_of_labels(std::move(runs), vocabulary);
}

float ctc_key_logprob(std::string_view key, const CtcLogprobs& logprobs, const LabelVocabulary& vocabulary) {
  SpellingLattice lattice(without_spaces(key), vocabulary);
  for (int64_t index = 0; index < logprobs.frames(); ++index) lattice.advance(logprobs.frame(index));
  return lattice.logprob();
}

// The best path among those that end in one label at one place of the automaton.
struct BiasedCtcSearch::State {
  int32_t label = 0;
  int32_t node = 0;  // This is `no_node` inside a word that begins no phrase.
  bool after_space = true;
  float score = 0;
  int32_t parent = 0;  // This is an index into the previous frame's beam.
};

BiasedCtcSearch::BiasedCtcSearch(std::span<const std::string> keys, const LabelVocabulary& vocabulary)
    : vocabulary_(vocabulary) {
  std::vector<TokenIds> phrases;
  for (const std::string& key : keys) {
    TokenIds& bytes = phrases.emplace_back();
    for (const char byte : trim(key)) bytes.push_back(static_cast<unsigned char>(byte));
    if (std::ranges::none_of(key, starts_ideograph)) bytes.push_back(' ');
  }
  automaton_ = bias_phrases(phrases, letter_bias);
}

void BiasedCtcSearch::advance(State& state, char byte) const {
  const bool at_word_start = std::exchange(state.after_space, byte == ' ');
  if (at_word_start && byte == ' ') return;
  // An edge's bias makes up for the penalty of the node that it leaves.
  if (state.node != no_node) state.score += automaton_.nodes[state.node].backoff_penalty;
  const Edge* edge = find_edge(automaton_, state.node, byte);
  if (edge == nullptr && (at_word_start || starts_ideograph(byte))) edge = find_edge(automaton_, 0, byte);
  state.node = edge != nullptr ? edge->next : no_node;
  if (edge != nullptr) state.score += edge->bias;
}

std::vector<BiasedCtcSearch::State> BiasedCtcSearch::extend(std::span<const State> beam,
                                                            std::span<const float> frame) const {
  std::map<std::tuple<int32_t, int32_t, bool>, State> merged;
  for (const int32_t label : likely_labels(frame)) {
    for (int32_t parent = 0; parent < std::ssize(beam); ++parent) {
      State state = beam[parent];
      if (label != state.label) {
        for (const char byte : vocabulary_.key(label)) advance(state, byte);
      }
      state = {label, state.node, state.after_space, state.score + frame[label], parent};
      State& best = merged.try_emplace({label, state.node, state.after_space}, state).first->second;
      if (state.score > best.score) best = state;
    }
  }
  std::vector<State> next;
  next.reserve(merged.size());
  for (const auto& [place, state] : merged) next.push_back(state);
  // A bias may yet be lost, so the path that would then be the best is never pruned.
  const auto secure_score = [this](const State& state) {
    return state.score + (state.node != no_node ? automaton_.nodes[state.node].backoff_penalty : 0);
  };
  std::iter_swap(next.begin(), std::ranges::max_element(next, {}, secure_score));
  std::ranges::stable_sort(std::span(next).subspan(1), std::greater(), &State::score);
  next.resize(std::min(next.size(), beam_width));
  return next;
}

TokenIds BiasedCtcSearch::best_path(const CtcLogprobs& logprobs) const {
  std::vector<std::vector<State>> beams{{State{.label = vocabulary_.blank()}}};
  for (int64_t index = 0; index < logprobs.frames(); ++index) {
    beams.push_back(extend(beams.back(), logprobs.frame(index)));
  }
  // The end of the audio ends the last word, and then breaks off any phrase that is still open.
  for (State& state : beams.back()) {
    advance(state, ' ');
    advance(state, '\0');
  }
  TokenIds path(logprobs.frames());
  auto index = std::ranges::max_element(beams.back(), {}, &State::score) - beams.back().begin();
  for (size_t frame = path.size(); frame > 0; --frame) {
    path[frame - 1] = beams[frame][index].label;
    index = beams[frame][index].parent;
  }
  return path;
}

}  // namespace pinna
