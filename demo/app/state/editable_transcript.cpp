#include "demo/app/state/editable_transcript.h"

#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "cli/common/text.h"
#include "demo/app/state/segment_edits.h"

namespace pinna::demo {
namespace {

constexpr int64_t word_lingers_ms = 500;
constexpr int64_t shortest_pause_ms = 300;

// Returns the text in lower case and on one line, for searching. A letter whose lower case has a different length in
// UTF-8 is left alone, so that byte offsets still apply to the original.
std::string folded(const std::string& text) {
  std::string result;
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    const auto character = static_cast<utf8proc_int32_t>(utf8::unchecked::next(next));
    std::string lower;
    utf8::append(static_cast<char32_t>(utf8proc_tolower(character)), std::back_inserter(lower));
    result += std::ssize(lower) == next - start ? lower : std::string(start, next);
  }
  return single_line(result);
}

void append(SharedSegments& segments, Segment segment) {
  if (!trimmed(segment.text).empty()) segments.push_back(std::make_shared<StoredSegment>(std::move(segment)));
}

}  // namespace

StoredSegment::StoredSegment(Segment segment) : Segment(std::move(segment)), folded_text(folded(text)), size(text) {
  if (words.empty()) retime_words(*this);
}

std::vector<Segment> copy_of(const SharedSegments& segments) {
  std::vector<Segment> copy;
  copy.reserve(segments.size());
  for (const auto& segment : segments) copy.push_back(*segment);
  return copy;
}

void EditableTranscript::add(Segment segment) {
  Step step{.first = static_cast<size_t>(std::ranges::upper_bound(segments_, segment.from_ms, {}, &Segment::from_ms) -
                                         segments_.begin())};
  append(step.inserted, std::move(segment));
  if (step.first < size()) {  // The history's indices no longer apply.
    done_.clear();
    undone_.clear();
  }
  apply(step);
}

void EditableTranscript::replace(EditableTranscript other) {
  other.folded_query_ = std::move(folded_query_);
  other.revision_ = revision_ + 1;
  *this = std::move(other);
  find_matches(0);
}

void EditableTranscript::edit(size_t first, size_t count, std::vector<Segment> segments) {
  Step step{first, {segments_.begin() + first, segments_.begin() + first + count}};
  for (Segment& segment : segments) append(step.inserted, std::move(segment));
  record(std::move(step));
}

void EditableTranscript::rename_speaker(const std::string& old_name, const std::string& name) {
  Step step{0, segments_, segments_};
  for (std::shared_ptr<const StoredSegment>& segment : step.inserted) {
    if (segment->speaker != old_name) continue;
    const auto renamed = std::make_shared<StoredSegment>(*segment);
    renamed->speaker = name;
    segment = renamed;
  }
  record(std::move(step));
}

void EditableTranscript::replace_matches(std::span<const Match> matches, const std::string& replacement) {
  if (matches.empty()) return;
  Step step{matches.front().segment,
            {segments_.begin() + matches.front().segment, segments_.begin() + matches.back().segment + 1}};
  for (size_t index = step.first; index <= matches.back().segment; ++index) {
    const auto own = std::ranges::equal_range(matches, index, {}, &Match::segment);
    if (own.empty()) {
      step.inserted.push_back(segments_[index]);
      continue;
    }
    // The last match goes first, so that the offsets of the others still apply. Replacing one at a time keeps the times
    // of the words between them.
    Segment segment = *segments_[index];
    for (auto match = own.end(); match-- != own.begin();) {
      segment.text.replace(match->from, match->to - match->from, replacement);
      retime_words(segment);
    }
    append(step.inserted, with_text(segment, segment.text));
  }
  record(std::move(step));
}

void EditableTranscript::record(Step step) {
  apply(step);
  done_.push_back(std::move(step));
  undone_.clear();
  is_corrected = true;
}

void EditableTranscript::apply(const Step& step) {
  const bool appends = step.first == size();
  const auto first = segments_.begin() + step.first;
  segments_.insert(segments_.erase(first, first + step.removed.size()), step.inserted.begin(), step.inserted.end());
  ++revision_;
  find_speakers(appends ? step.first : 0);
  find_matches(step.first);
}

void EditableTranscript::find_speakers(size_t first_segment) {
  if (first_segment == 0) speakers_.clear();
  for (const auto& segment : std::span(segments_).subspan(first_segment)) {
    if (!segment->speaker.empty() && std::ranges::count(speakers_, segment->speaker) == 0)
      speakers_.push_back(segment->speaker);
  }
}

std::optional<size_t> EditableTranscript::revert_last(std::vector<Step>& from, std::vector<Step>& to) {
  if (from.empty()) return std::nullopt;
  Step& step = to.emplace_back(std::move(from.back()));
  from.pop_back();
  std::swap(step.removed, step.inserted);
  apply(step);
  return step.first;
}

size_t EditableTranscript::segment_at(int64_t ms) const {
  return std::max<ptrdiff_t>(std::ranges::upper_bound(segments_, ms, {}, &Segment::from_ms) - segments_.begin(), 1) - 1;
}

std::optional<size_t> EditableTranscript::segment_during(int64_t ms) const {
  const size_t index = segment_at(ms);
  const bool is_during = !empty() && ms >= segments_[index]->from_ms && ms < segments_[index]->to_ms;
  return is_during ? std::optional(index) : std::nullopt;
}

std::optional<WordPlace> EditableTranscript::word_at(int64_t ms) const {
  if (segments_.empty()) return std::nullopt;
  const size_t segment = segment_at(ms);
  const std::vector<Word>& words = segments_[segment]->words;
  const auto next = std::ranges::upper_bound(words, ms, {}, &Word::from_ms);
  if (next == words.begin() || ms > next[-1].to_ms + word_lingers_ms) return std::nullopt;
  return WordPlace{segment, static_cast<size_t>(next - words.begin() - 1)};
}

CueFaults EditableTranscript::faults(size_t index, const CueLimits& limits) const {
  const StoredSegment& cue = *segments_[index];
  return {cue.size, {cue.from_ms, cue.to_ms}, next_start_ms(index), limits};
}

std::vector<TimeSpan> EditableTranscript::spoken_spans() const {
  std::vector<TimeSpan> spans;
  for (const auto& segment : segments_) {
    for (const Word& word : segment->words) {
      if (spans.empty() || word.from_ms >= spans.back().to_ms + shortest_pause_ms)
        spans.push_back({word.from_ms, word.to_ms});
      spans.back().to_ms = std::max(spans.back().to_ms, word.to_ms);
    }
  }
  return spans;
}

void EditableTranscript::search(const std::string& query) {
  folded_query_ = folded(utf8::replace_invalid(query));
  find_matches(0);
}

std::span<const Match> EditableTranscript::matches_in(size_t segment) const {
  const auto found = std::ranges::equal_range(matches_, segment, {}, &Match::segment);
  return {found.begin(), found.end()};
}

void EditableTranscript::find_matches(size_t first_segment) {
  matches_.erase(std::ranges::lower_bound(matches_, first_segment, {}, &Match::segment), matches_.end());
  if (trimmed(folded_query_).empty()) return;
  for (size_t index = first_segment; index < segments_.size(); ++index) {
    const std::string& text = segments_[index]->folded_text;
    for (size_t at = 0; (at = text.find(folded_query_, at)) != std::string::npos; at += folded_query_.size())
      matches_.push_back({index, at, at + folded_query_.size()});
  }
}

}  // namespace pinna::demo
