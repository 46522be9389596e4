// Turns a CTC head's log-probabilities into text. A path has one label for each frame.
#pragma once

#include "decoding/ctc_logprobs.h"
#include "decoding/token_automaton.h"
#include "text/label_vocabulary.h"

namespace pinna {

// Returns the likeliest label of each frame. Without a bias, no search finds a likelier path.
TokenIds greedy_ctc_path(const CtcLogprobs& logprobs);

// Takes labels with their probabilities and times, and returns their text with its tokens and words. Labels without
// text are dropped. So is the separator, whose space goes to the next token.
Segment segment_of_labels(std::vector<Token> labels, const LabelVocabulary& vocabulary);
// These are its two halves, for labels that come a few at a time. `owes_space` carries a space from one call to the
// next, and is true at the start. A token's text must not be empty.
std::vector<Token> spell_labels(std::vector<Token> labels, const LabelVocabulary& vocabulary, bool& owes_space);
Segment segment_of_tokens(std::vector<Token> tokens);

// Does what segment_of_labels does for a path. A run of one label is one token, which has the probability of its best
// frame.
Segment collapse_ctc_path(std::span<const int32_t> path, const CtcLogprobs& logprobs,
                          const LabelVocabulary& vocabulary);

// Returns the log-probability that the frames say `key`, which comes from LabelVocabulary::key. It is the sum over all
// paths with those letters, whatever their case, their spaces, their punctuation and their division into subwords.
float ctc_key_logprob(std::string_view key, const CtcLogprobs& logprobs, const LabelVocabulary& vocabulary);

// Contextual biasing: a Viterbi beam search in which each letter of a phrase earns a bias. A path that breaks the
// phrase off, or runs on into a longer word, loses it again. The search is immutable, so threads can share one.
class BiasedCtcSearch {
 public:
  // The keys come from LabelVocabulary::key, and the vocabulary must outlive the search. It fails as `limit` if the
  // keys exceed an automaton's capacity.
  BiasedCtcSearch(std::span<const std::string> keys, const LabelVocabulary& vocabulary);

  TokenIds best_path(const CtcLogprobs& logprobs) const;

 private:
  struct State;

  void advance(State& state, char byte) const;
  std::vector<State> extend(std::span<const State> beam, std::span<const float> frame) const;

  const LabelVocabulary& vocabulary_;
  TokenAutomaton automaton_;  // Its tokens are the bytes of the keys.
};

}  // namespace pinna
