// The text of a window of live audio that is heard again and again as it grows: which words are final already, and
// which the latest passes agree on.
#pragma once

#include <string>
#include <vector>

#include "text/text_normaliser.h"
#include "text/transcript.h"

namespace pinna {

// The words from `from` up to `to`, with their text, tokens and times.
Segment words_of_segment(const Segment& segment, size_t from, size_t to);

// Word times are too rough to cut audio by. So the window keeps the sound of some final words, and each pass is lined
// up with their text: whatever the cut does to the first of them, no word is lost or doubled after the last.
class LiveText {
 public:
  // What follows the final words, in a pass over the window.
  Segment fresh(const Segment& heard) const;

  // How many leading words the pass before this one had too.
  size_t agree(const Segment& fresh);

  void commit(const Segment& words);

  // The window now starts here. Final words that end by then become history.
  void cut(int64_t ms);

  // The next window has nothing of this one.
  void close();

  // The latest final text from before the window.
  const std::string& history() const { return history_; }

 private:
  TextNormaliser normaliser_;
  std::vector<Word> anchor_;           // final, and still in the window
  std::vector<std::string> previous_;  // the keys of the last pass's words after those
  std::string history_;
};

}  // namespace pinna
