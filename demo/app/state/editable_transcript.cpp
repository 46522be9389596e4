#include "demo/app/state/editable_transcript.h"

#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr int64_t word_lingers_ms = 500;
constexpr int64_t shortest_pause_ms = 300;

// Returns the text in lower case, for searching. A letter whose lower case has a different length in UTF-8 is left
// alone, so that byte offsets still apply to the original.
std::string folded(const std::string& text) {
  std::string result;
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    const auto character = static_cast<utf8proc_int32_t>(utf8::unchecked::next(next));
    std::string lower;
    utf8::append(static_cast<char32_t>(utf8proc_tolower(character)), std::back_inserter(lower));
    result += std::ssize(lower) == next - start ? lower : std::string(start, next);
  }
  return result;
}

// Returns whether a character counts as a word by itself, as CJK ideographs, kana and their punctuation do. Hangul lies
// between the two ranges, and is written with spaces.
bool stands_alone(char32_t character) {
  return (character >= 0x2e80 && character < 0xa000) || (character >= 0xf900 && character < 0xfff0);
}

// Rebuilds a segment's words after its text has changed. Unchanged words at either end keep their times, and the new
// words share the time between them evenly.
void retime_words(Segment& segment) {
  const std::vector<Word> old = std::exchange(segment.words, {});
  std::string_view rest = segment.text;
  auto first = old.begin();
  auto last = old.end();
  const auto is_boundary = [](std::string_view before, std::string_view after) {
    return before.empty() || after.empty() || after.starts_with(' ') ||
           stands_alone(utf8::peek_next(after.begin(), after.end()));
  };
  while (first != last && rest.starts_with(first->text) && is_boundary(first->text, rest.substr(first->text.size()))) {
    rest.remove_prefix(first++->text.size());
  }
  while (first != last && rest.ends_with(last[-1].text) &&
         is_boundary(rest.substr(0, rest.size() - last[-1].text.size()), last[-1].text)) {
    rest.remove_suffix((--last)->text.size());
  }

  const int64_t gap_from = first == old.begin() ? segment.from_ms : first[-1].to_ms;
  const int64_t gap_to = std::max(gap_from, last == old.end() ? segment.to_ms : last->from_ms);
  const int64_t from = first != last ? first->from_ms : gap_from;
  const int64_t span = (first != last ? last[-1].to_ms : gap_to) - from;
  const std::vector<std::string> texts = split_words(std::string(rest));
  segment.words.assign(old.begin(), first);
  for (int64_t i = 0, count = std::ssize(texts); i < count; ++i) {
    segment.words.push_back({texts[i], from + span * i / count, from + span * (i + 1) / count});
  }
  segment.words.insert(segment.words.end(), last, old.end());
}

}  // namespace

std::vector<std::string> split_words(const std::string& text) {
  std::vector<std::string> words;
  char32_t previous = 0;
  for (const char32_t character : utf8::utf8to32(text)) {
    const bool starts_word =
        previous != U' ' && (character == U' ' || stands_alone(character) || stands_alone(previous));
    if (words.empty() || starts_word) words.emplace_back();
    utf8::append(character, std::back_inserter(words.back()));
    previous = character;
  }
  return words;
}

void EditableTranscript::add(Segment segment) {
  if (trimmed(segment.text).empty()) return;
  if (segment.words.empty()) retime_words(segment);
  const size_t index = std::ranges::upper_bound(segments_, segment.from_ms, {}, &Segment::from_ms) - segments_.begin();
  if (index < segments_.size()) ++revision_;
  folded_texts_.insert(folded_texts_.begin() + index, folded(segment.text));
  segments_.insert(segments_.begin() + index, std::move(segment));
  find_matches(index);
}

void EditableTranscript::replace(EditableTranscript other) {
  segments_ = std::move(other.segments_);
  folded_texts_ = std::move(other.folded_texts_);
  ++revision_;
  find_matches(0);
}

bool EditableTranscript::correct(size_t index, const std::string& text) {
  Segment& segment = segments_.at(index);
  const std::string typed(trimmed(single_line(utf8::replace_invalid(text))));
  if (typed == trimmed(segment.text)) return false;
  if (typed.empty()) {
    segments_.erase(segments_.begin() + index);
    folded_texts_.erase(folded_texts_.begin() + index);
  } else {
    segment.text = (segment.text.starts_with(' ') ? " " : "") + typed;
    segment.tokens.clear();
    retime_words(segment);
    folded_texts_[index] = folded(segment.text);
  }
  ++revision_;
  find_matches(index);
  return true;
}

size_t EditableTranscript::segment_at(int64_t ms) const {
  return std::max<ptrdiff_t>(std::ranges::upper_bound(segments_, ms, {}, &Segment::from_ms) - segments_.begin(), 1) - 1;
}

std::optional<WordPlace> EditableTranscript::word_at(int64_t ms) const {
  if (segments_.empty()) return std::nullopt;
  const size_t segment = segment_at(ms);
  const std::vector<Word>& words = segments_[segment].words;
  const auto next = std::ranges::upper_bound(words, ms, {}, &Word::from_ms);
  if (next == words.begin() || ms > next[-1].to_ms + word_lingers_ms) return std::nullopt;
  return WordPlace{segment, static_cast<size_t>(next - words.begin() - 1)};
}

std::vector<TimeSpan> EditableTranscript::spoken_spans() const {
  std::vector<TimeSpan> spans;
  for (const Segment& segment : segments_) {
    for (const Word& word : segment.words) {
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
    for (size_t at = 0; (at = folded_texts_[index].find(folded_query_, at)) != std::string::npos;
         at += folded_query_.size()) {
      matches_.push_back({index, at, at + folded_query_.size()});
    }
  }
}

}  // namespace pinna::demo
