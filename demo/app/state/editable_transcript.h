// A transcript that can be extended, edited and searched, and whose edits can be undone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/common/transcript.h"
#include "demo/app/state/cue_rules.h"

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

// A stored segment never changes, so the undo history and other threads can share it. Its words join to give its text.
struct StoredSegment : Segment {
  explicit StoredSegment(Segment segment);

  std::string folded_text;
  CueSize size;
};

// A copy of this list is cheap enough to make in a frame, even for hours of speech.
using SharedSegments = std::vector<std::shared_ptr<const StoredSegment>>;

std::vector<Segment> copy_of(const SharedSegments& segments);

// The segments are kept in the order of their starts.
class EditableTranscript {
 public:
  size_t size() const { return segments_.size(); }
  bool empty() const { return segments_.empty(); }
  const StoredSegment& operator[](size_t index) const { return *segments_[index]; }
  const SharedSegments& segments() const { return segments_; }

  // The revision increases with every change to the segments.
  uint64_t revision() const { return revision_; }

  // These three are not edits, and cannot be undone. replace() keeps the current search query.
  void add(Segment segment);
  void replace(EditableTranscript other);
  void clear() { replace({}); }

  // Replaces `count` segments from `first` on, as one step of the undo history. Segments without text are left out. The
  // caller keeps the order.
  void edit(size_t first, size_t count, std::vector<Segment> segments);
  void edit_all(EditableTranscript other) { record({0, segments_, std::move(other.segments_)}); }
  // Renames a speaker throughout, as one step. With another speaker's name, the two become one.
  void rename_speaker(const std::string& old_name, const std::string& name);
  // Replaces the text of these matches, as one step.
  void replace_matches(std::span<const Match> matches, const std::string& replacement);

  bool can_undo() const { return !done_.empty(); }
  bool can_redo() const { return !undone_.empty(); }
  // These return the index of the first segment that changed, if there was a step to take.
  std::optional<size_t> undo() { return revert_last(done_, undone_); }
  std::optional<size_t> redo() { return revert_last(undone_, done_); }

  // Returns the index of the last segment that starts at or before `ms`, or 0 if there is none.
  size_t segment_at(int64_t ms) const;
  // Returns the segment whose time includes `ms`.
  std::optional<size_t> segment_during(int64_t ms) const;
  // Returns the word that is being spoken at `ms`, or that ended just before.
  std::optional<WordPlace> word_at(int64_t ms) const;
  // Returns the start of the segment after `index`, or the latest time of all if there is none.
  int64_t next_start_ms(size_t index) const { return index + 1 < size() ? segments_[index + 1]->from_ms : INT64_MAX; }
  CueFaults faults(size_t index, const CueLimits& limits) const;

  // Returns the speakers in the order in which they first speak.
  const std::vector<std::string>& speakers() const { return speakers_; }

  // Returns the stretches of time that the words cover, merged across short gaps.
  std::vector<TimeSpan> spoken_spans() const;

  // The search ignores case, and takes a line break for a space. Its matches are in order, and are kept up to date as
  // the transcript changes.
  void search(const std::string& query);
  const std::vector<Match>& matches() const { return matches_; }
  std::span<const Match> matches_in(size_t segment) const;

  // This is set by every edit, and for corrections that were brought back from an earlier run.
  bool is_corrected = false;

 private:
  struct Step {
    size_t first = 0;
    SharedSegments removed;
    SharedSegments inserted;
  };

  void record(Step step);
  void apply(const Step& step);
  std::optional<size_t> revert_last(std::vector<Step>& from, std::vector<Step>& to);
  void find_speakers(size_t first_segment);
  void find_matches(size_t first_segment);

  SharedSegments segments_;
  std::vector<Step> done_;
  std::vector<Step> undone_;
  std::vector<std::string> speakers_;
  std::string folded_query_;
  std::vector<Match> matches_;
  uint64_t revision_ = 0;
};

}  // namespace pinna::demo
