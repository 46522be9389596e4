// A transcript that grows, is corrected and is searched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/common/transcript.h"

namespace pinna::demo {

struct WordPlace {
  bool operator==(const WordPlace&) const = default;

  size_t segment = 0;
  size_t word = 0;
};

struct Match {
  size_t segment = 0;
  size_t from = 0;  // bytes into its text
  size_t to = 0;
};

// Each segment has words that join to its text, and they are in order of time.
class EditableTranscript {
 public:
  const std::vector<Segment>& segments() const { return segments_; }

  // Changes whenever segments do in any other way than by a new last one.
  uint64_t revision() const { return revision_; }

  void add(Segment segment);
  // Takes the other's segments. The search stays.
  void replace(EditableTranscript other);
  void clear() { replace({}); }

  // Words at either end that stay the same keep their times; the new ones share the time between. An empty text
  // removes the segment. Returns whether anything changed.
  bool correct(size_t index, const std::string& text);

  // The last segment to have begun by then, or else the first.
  size_t segment_at(int64_t ms) const;
  // The word that is being spoken then, or was just before.
  std::optional<WordPlace> word_at(int64_t ms) const;

  // Where the words are, without the short gaps between them.
  std::vector<TimeSpan> spoken_spans() const;

  // Ignores case. The matches are in order, and follow later changes.
  void search(const std::string& query);
  const std::vector<Match>& matches() const { return matches_; }
  std::span<const Match> matches_in(size_t segment) const;

 private:
  void find_matches(size_t first_segment);

  std::vector<Segment> segments_;
  std::vector<std::string> folded_texts_;
  std::string folded_query_;
  std::vector<Match> matches_;
  uint64_t revision_ = 0;
};

// Each with its leading space. Scripts that are written without spaces give a word for each character.
std::vector<std::string> split_words(const std::string& text);

}  // namespace pinna::demo
