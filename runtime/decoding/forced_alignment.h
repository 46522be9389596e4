// CTC forced alignment: the Viterbi path of known words through a model's log-probabilities. Unlike the textbook's
// lattice, this one has a filler state between words for speech that the script lacks, and arcs that skip words which
// nobody speaks.
#pragma once

#include <stop_token>

#include "text/script.h"

namespace pinna {

// One frame of a CTC head's output. Frames need not be evenly spaced.
struct AlignmentFrame {
  static constexpr int32_t no_label = -1;

  // The separator between words counts as a blank, since scripts and models often disagree on where words part.
  AlignmentFrame(std::span<const float> label_logprobs, const LabelVocabulary& vocabulary, int64_t start_ms,
                 int64_t end_ms);

  std::vector<float> logprobs;
  float blank_logprob;
  int32_t heard = no_label;  // This is the likeliest label, unless the blank is likelier.
  int64_t from_ms;
  int64_t to_ms;
  bool is_speech = true;  // This is the VAD's verdict. It never moves a word.
};

// Returns the labels of greedy decoding.
TokenIds heard_labels(std::span<const AlignmentFrame> frames);

struct WordPlacement {
  bool spoken() const { return !parts.empty(); }

  std::vector<TimedBytes> parts;  // A spoken word has a part for each label.
  size_t first_frame = 0;
  size_t end_frame = 0;
  // The model would have written these by itself, or nearly so. A syllable counts twice, since it seldom agrees by
  // chance, and is often written in another way.
  int64_t agreed_labels = 0;
};

struct ForcedAlignment {
  int64_t agreed_labels() const;

  std::vector<WordPlacement> words;
  std::vector<size_t> filler_frames;  // In these frames, the model hears labels that belong to no word.
};

// Says on which sides the frames may cover only a part of the words, so that words are left out there at no cost.
struct OpenEnds {
  bool start = false;
  bool end = false;
};

// The time and the memory that this takes are in proportion to the frames times the labels.
ForcedAlignment force_align(std::span<const AlignmentFrame> frames, std::span<const ScriptWord> words, OpenEnds open,
                            const std::stop_token& stop);

}  // namespace pinna
