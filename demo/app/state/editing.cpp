#include "demo/app/state/editing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cli/common/text.h"
#include "demo/app/state/segment_edits.h"

namespace pinna::demo {
namespace {

constexpr int64_t briefest_dragged_ms = 100;
constexpr int64_t inserted_ms = 2000;

std::optional<int64_t> parse_digits(std::string_view digits) {
  constexpr size_t most_digits = 6;
  if (digits.empty() || digits.size() > most_digits || digits.find_first_not_of("0123456789") != digits.npos)
    return std::nullopt;
  return std::stoll(std::string(digits));
}

// Returns why the draft's times cannot be used, or an empty string if they can.
std::string check_times(const EditableTranscript& transcript, const Draft& draft) {
  const std::optional<int64_t> from_ms = parse_time(draft.from);
  const std::optional<int64_t> to_ms = parse_time(draft.to);
  if (!from_ms || !to_ms)
    return fmt::format("\u201c{}\u201d is not a time such as 1:02.500", from_ms ? draft.to : draft.from);
  if (*to_ms < *from_ms) return "a cue cannot end before it starts";
  if (draft.segment > 0 && *from_ms < transcript[draft.segment - 1].from_ms)
    return "a cue cannot start before the one above it";
  return *from_ms > transcript.next_start_ms(draft.segment) ? "a cue cannot start after the one below it" : "";
}

// Commits the draft, and returns the index that `segment` has afterwards, unless that has removed it.
std::optional<size_t> index_after_commit(Document& document, size_t segment) {
  const size_t count = document.transcript.size();
  const size_t drafted = document.draft ? document.draft->segment : count;
  commit_draft(document);
  const bool removed_one = document.transcript.size() < count;
  if (segment >= count || (removed_one && segment == drafted)) return std::nullopt;
  return removed_one && segment > drafted ? segment - 1 : segment;
}

std::optional<size_t> current_segment(Document& document, int64_t playhead_ms) {
  return index_after_commit(document,
                            document.draft ? document.draft->segment : document.transcript.segment_at(playhead_ms));
}

size_t offset_of_word_at(const Segment& segment, int64_t ms) {
  size_t offset = 0;
  for (const Word& word : segment.words) offset += word.to_ms <= ms ? word.text.size() : 0;
  return offset;
}

}  // namespace

std::optional<int64_t> parse_time(std::string_view text) {
  text = trimmed(text);
  const size_t mark = std::min(text.find_first_of(".,"), text.size());
  std::string fraction(text.substr(std::min(mark + 1, text.size())));
  if (fraction.size() > 3 || std::ranges::count(text, ':') > 2) return std::nullopt;
  fraction.resize(3, '0');
  int64_t seconds = 0;
  for (size_t start = 0, end = 0; start <= mark; start = end + 1) {
    end = std::min(text.find(':', start), mark);
    const std::optional<int64_t> part = parse_digits(text.substr(start, end - start));
    if (!part || (start > 0 && *part >= 60)) return std::nullopt;
    seconds = seconds * 60 + *part;
  }
  const std::optional<int64_t> ms = parse_digits(fraction);
  constexpr int64_t latest_seconds = int64_t{1000} * 3600;
  return ms && seconds < latest_seconds ? std::optional(1000 * seconds + *ms) : std::nullopt;
}

void begin_draft(Document& document, size_t segment) {
  const std::optional<size_t> index = index_after_commit(document, segment);
  if (!index) return;
  const Segment& drafted = document.transcript[*index];
  document.draft = {*index, tidy_lines(drafted.text), timestamp(drafted.from_ms), timestamp(drafted.to_ms)};
}

std::optional<Segment> Document::drafted_segment() const {
  if (!draft) return std::nullopt;
  const Segment& old = transcript[draft->segment];
  const TimeSpan old_span{old.from_ms, old.to_ms};
  const TimeSpan span =
      check_times(transcript, *draft).empty() ? TimeSpan{*parse_time(draft->from), *parse_time(draft->to)} : old_span;
  const bool has_new_text = tidy_lines(draft->text) != tidy_lines(old.text);
  if (!has_new_text && span == old_span) return std::nullopt;
  const Segment retimed = span == old_span ? old : with_times(old, span);
  return has_new_text ? with_text(retimed, draft->text) : retimed;
}

void commit_draft(Document& document) {
  if (!document.draft) return;
  if (const std::string problem = check_times(document.transcript, *document.draft); !problem.empty())
    document.warning = "the times were left as they were: " + problem;
  if (std::optional<Segment> changed = document.drafted_segment())
    document.transcript.edit(document.draft->segment, 1, {std::move(*changed)});
  document.draft.reset();
}

void split_segment(Document& document, int64_t playhead_ms) {
  const std::optional<Draft> draft = document.draft;
  const std::optional<size_t> index = current_segment(document, playhead_ms);
  if (!index) return;
  // The caret counts the bytes of tidied text, and a file's own text may have blanks around its line breaks.
  const Segment& stored = document.transcript[*index];
  const Segment segment = draft ? with_text(stored, stored.text) : stored;
  const size_t offset =
      draft ? segment.text.find_first_not_of(" \n") + tidy_lines(draft->text.substr(0, draft->caret)).size()
            : offset_of_word_at(segment, playhead_ms);
  auto parts = split_at(segment, offset);
  if (!parts) return;
  parts->second.from_ms = std::min(parts->second.from_ms, document.transcript.next_start_ms(*index));
  document.transcript.edit(*index, 1, {std::move(parts->first), std::move(parts->second)});
}

void merge_with_next(Document& document, int64_t playhead_ms) {
  const std::optional<size_t> index = current_segment(document, playhead_ms);
  EditableTranscript& transcript = document.transcript;
  if (index && *index + 1 < transcript.size())
    transcript.edit(*index, 2, {merged(transcript[*index], transcript[*index + 1])});
}

void remove_segment(Document& document, int64_t playhead_ms) {
  if (const std::optional<size_t> index = current_segment(document, playhead_ms))
    document.transcript.edit(*index, 1, {});
}

std::optional<size_t> insert_segment(Document& document, int64_t ms) {
  commit_draft(document);
  EditableTranscript& transcript = document.transcript;
  const size_t index = transcript.empty() || ms < transcript[0].from_ms ? 0 : transcript.segment_at(ms) + 1;
  const int64_t from_ms = index > 0 ? std::max(ms, transcript[index - 1].to_ms) : ms;
  const int64_t to_ms =
      std::min(from_ms + inserted_ms, index < transcript.size() ? transcript[index].from_ms : INT64_MAX);
  if (to_ms < from_ms + briefest_dragged_ms) return std::nullopt;
  const std::string speaker = index > 0 ? transcript[index - 1].speaker : "";
  transcript.edit(index, 0, {{.text = " \u2026", .from_ms = from_ms, .to_ms = to_ms, .speaker = speaker}});
  return index;
}

// The diarizer's own turns would contradict the segments after these two edits, so they are dropped.
void rename_speaker(Document& document, const std::string& old_name, const std::string& name) {
  const std::string tidy = tidy_lines(single_line(name));
  if (tidy.empty() || tidy == old_name) return;
  commit_draft(document);
  document.transcript.rename_speaker(old_name, tidy);
  document.info.turns.clear();
}

void give_to_next_speaker(Document& document) {
  const std::vector<std::string>& speakers = document.transcript.speakers();
  if (!document.draft || speakers.empty()) return;
  Segment segment = document.transcript[document.draft->segment];
  segment.speaker = speakers[(std::ranges::find(speakers, segment.speaker) - speakers.begin() + 1) % speakers.size()];
  document.transcript.edit(document.draft->segment, 1, {std::move(segment)});
  document.info.turns.clear();
}

int64_t reachable_ms(const Document& document, Edge edge, int64_t ms) {
  const EditableTranscript& transcript = document.transcript;
  const Segment& segment = transcript[edge.segment];
  const int64_t now_ms = edge.is_start ? segment.from_ms : segment.to_ms;
  int64_t earliest = segment.from_ms + briefest_dragged_ms;
  int64_t latest = document.duration_ms();
  if (edge.is_start) {
    earliest = edge.segment > 0 ? transcript[edge.segment - 1].from_ms + briefest_dragged_ms : 0;
    latest = std::min(segment.to_ms - briefest_dragged_ms, transcript.next_start_ms(edge.segment));
  } else if (edge.segment + 1 < transcript.size()) {
    latest =
        std::min(transcript[edge.segment + 1].to_ms - briefest_dragged_ms, transcript.next_start_ms(edge.segment + 1));
  }
  return std::clamp(ms, std::min(earliest, now_ms), std::max(latest, now_ms));
}

void move_edge(Document& document, Edge edge, int64_t ms) {
  const std::optional<size_t> index = index_after_commit(document, edge.segment);
  if (!index) return;
  EditableTranscript& transcript = document.transcript;
  const Segment& segment = transcript[*index];
  ms = reachable_ms(document, {*index, edge.is_start}, ms);
  if (ms == (edge.is_start ? segment.from_ms : segment.to_ms)) return;
  const auto starting = [ms](const Segment& later) { return with_times(later, {ms, later.to_ms}); };
  const auto ending = [ms](const Segment& earlier) { return with_times(earlier, {earlier.from_ms, ms}); };
  if (edge.is_start && ms < segment.from_ms && *index > 0 && ms < transcript[*index - 1].to_ms) {
    transcript.edit(*index - 1, 2, {ending(transcript[*index - 1]), starting(segment)});
  } else if (!edge.is_start && ms > segment.to_ms && ms > transcript.next_start_ms(*index)) {
    transcript.edit(*index, 2, {ending(segment), starting(transcript[*index + 1])});
  } else {
    transcript.edit(*index, 1, {edge.is_start ? starting(segment) : ending(segment)});
  }
}

}  // namespace pinna::demo
