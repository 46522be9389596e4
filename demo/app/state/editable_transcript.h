// A transcript that can be extended, corrected and searched.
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
  size_t from = 0;  // `from` and `to` are byte offsets into the segment's text.
  size_t to = 0;
};

// The segments are kept in order of time, and each one's words join to give its text.
class EditableTranscript {
 public:
  const std::vector<Segment>& segments() const { return segments_; }

  // The revision increases with every change to the segments, except when one is added at the end.
  uint64_t revision() const { return revision_; }

  void add(Segment segment);
  // Takes the segments of `other`, and keeps the current search query.
  void replace(EditableTranscript other);
  void clear() { replace({}); }

  // Replaces a segment's text, and returns whether anything changed. Unchanged words at either end keep their times. An
  // empty text removes the segment.
  bool correct(size_t index, const std::string& text);

  // Returns the index of the last segment that starts at or before `ms`, or 0 if there is none.
  size_t segment_at(int64_t ms) const;
  // Returns the word that is being spoken at `ms`, or that ended just before.
  std::optional<WordPlace> word_at(int64_t ms) const;

  // Returns the stretches of time that the words cover, merged across short gaps.
  std::vector<TimeSpan> spoken_spans() const;

  // The search ignores case. Its matches are in order, and are kept up to date as the transcript changes.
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

// Splits text into words, each with its leading space. In scripts written without spaces, each character is a word.
std::vector<std::string> split_words(const std::string& text);

}  // namespace pinna::demo
