// LocalAgreement: a live window is decoded again and again as it grows, and words can become final once two passes in a
// row agree on them.
#pragma once

#include <string>
#include <vector>

#include "text/text_normaliser.h"
#include "text/transcript.h"

namespace pinna {

// Word times are too rough to cut audio by. So the window keeps the sound of some final words, and each pass is lined
// up with their text by edit distance. Whatever the cut does to the first of those words, none is lost or doubled after
// the last.
class LocalAgreement {
 public:
  // Returns the words of a pass that follow the final ones.
  Segment new_words(const Segment& pass) const;

  // Takes the new words of a pass, and returns how many of them, from the first, the previous pass had too.
  size_t agree(const Segment& words);

  // Makes the words final.
  void commit(const Segment& words);

  // Starts the window at this time. Final words that end by then become history.
  void cut(int64_t ms);

  // Ends the window, so that the next shares no words with it.
  void close();

  // Returns the latest final text from before the window, as far back as it is in one language.
  const std::string& history() const { return history_; }
  const std::string& history_language() const { return language_; }

 private:
  TextNormaliser normaliser_;
  std::vector<Word> anchor_;           // These words are final, and their sound is still in the window.
  std::vector<std::string> previous_;  // These are the keys of the previous pass's new words.
  std::string history_;
  std::string language_;
};

}  // namespace pinna
