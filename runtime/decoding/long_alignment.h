// Forced alignment of a recording of any length, in bounded memory. A window of about a minute is aligned with the
// words that come next, its first half is kept, and the window moves on. If those words are not what is spoken, the
// rest of the script is searched for a better place.
#pragma once

#include <utility>

#include "decoding/forced_alignment.h"

namespace pinna {

// A word of the script, or a stretch of speech that the script lacks, which has neither a line nor a text.
struct AlignedWord : Word {
  bool in_script() const { return line > 0; }

  int32_t line = 0;
};

class LongAligner {
 public:
  // The words must have their labels, and must outlive the aligner.
  LongAligner(std::span<const ScriptWord> script, std::stop_token stop);

  void push(AlignmentFrame frame);
  // Aligns the last frames, and gives up the words that are left as unspoken.
  void finish();

  // Returns the results that have become final since the last call, in order. Unspoken words have no times.
  std::vector<AlignedWord> take() { return std::exchange(results_, {}); }

  // Returns whether the results so far show that the script and the audio belong together. Either may be an excerpt of
  // the other. Once this is true, it stays so.
  bool matches() const { return matches_; }
  bool heard_speech() const { return heard_labels_ > 0; }

 private:
  // An alignment of the window's first frames with the words from `first_word` on.
  struct Pass : ForcedAlignment {
    size_t first_word = 0;
  };

  Pass align(size_t frames, size_t first_word, size_t end_word, OpenEnds open) const;
  std::optional<size_t> search_script(std::span<const int32_t> heard) const;
  void advance(bool is_last);
  void commit(const Pass& pass, size_t end_frame);
  void skip_to(size_t word);
  void add_unscripted(const AlignmentFrame& frame);

  const std::span<const ScriptWord> script_;
  const std::stop_token stop_;
  size_t next_word_ = 0;
  std::vector<AlignmentFrame> window_;
  size_t committed_frames_ = 0;  // These are at the window's start, until it moves on.
  size_t window_labels_ = 0;
  std::vector<AlignedWord> results_;

  // These count the labels that the model heard in the final frames, and those that agree with the script.
  int64_t heard_labels_ = 0;
  int64_t agreed_labels_ = 0;
  bool matches_ = false;
};

// Returns whether enough labels agree for a text to be that of some speech, given the fewer of the two's labels.
bool is_match(int64_t agreed_labels, int64_t labels);

// Counts the labels that are not wildcards.
int64_t count_known_labels(std::span<const ScriptWord> words);

}  // namespace pinna
