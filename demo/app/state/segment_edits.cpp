#include "demo/app/state/segment_edits.h"

#include <utf8.h>

#include <algorithm>

#include "cli/common/text.h"
#include "demo/app/state/text_units.h"

namespace pinna::demo {
namespace {

constexpr std::string_view blanks = " \n";

// Returns the length of the start of `text` that spells `word`, with any blanks before it, or 0 if it does not.
size_t length_at_start(std::string_view text, const Word& word) {
  const size_t start = std::min(text.find_first_not_of(blanks), text.size());
  const std::string_view letters = trimmed(word.text);
  return !letters.empty() && text.substr(start).starts_with(letters) ? start + letters.size() : 0;
}

size_t length_at_end(std::string_view text, const Word& word) {
  const std::string_view letters = trimmed(word.text);
  if (letters.empty() || !text.ends_with(letters)) return 0;
  return text.size() - (text.substr(0, text.size() - letters.size()).find_last_not_of(blanks) + 1);
}

Word respelled(Word word, std::string_view text) {
  word.text = text;
  return word;
}

// Makes the text the join of the words, after the blanks at the start have been replaced by `lead`.
void join_words(Segment& segment, std::string_view lead) {
  std::erase_if(segment.words, [](const Word& word) { return word.text.empty(); });
  std::string& first = segment.words.front().text;
  first.replace(0, first.find_first_not_of(blanks), lead);
  segment.text.clear();
  for (const Word& word : segment.words) segment.text += word.text;
  segment = with_text(segment, segment.text);
}

std::string_view lead_of(const Segment& segment) { return segment.text.starts_with(' ') ? " " : ""; }

}  // namespace

std::string tidy_lines(const std::string& text) {
  const std::string valid = utf8::replace_invalid(text);
  std::string lines;
  for (const std::string_view line : split(valid, "\n")) {
    const std::string shown(trimmed(single_line(line)));
    lines += lines.empty() || shown.empty() ? shown : "\n" + shown;
  }
  return lines;
}

void retime_words(Segment& segment) {
  const std::vector<Word> old = std::exchange(segment.words, {});
  std::string_view rest = segment.text;
  auto first = old.begin();
  auto last = old.end();
  // A model may give one written word in parts, as in "self" and "-made", so a part also ends where the next one
  // starts.
  while (const size_t length = first != last ? length_at_start(rest, *first) : 0) {
    const bool next_follows = first + 1 != last && rest.substr(length).starts_with(first[1].text);
    if (!next_follows && !starts_word(rest.substr(0, length), rest.substr(length))) break;
    segment.words.push_back(respelled(*first++, rest.substr(0, length)));
    rest.remove_prefix(length);
  }
  std::vector<Word> ending;
  while (const size_t length = first != last ? length_at_end(rest, last[-1]) : 0) {
    const std::string_view before = rest.substr(0, rest.size() - length);
    const bool previous_leads = first + 1 != last && length_at_end(before, last[-2]) > 0;
    if (!previous_leads && !starts_word(before, rest.substr(before.size()))) break;
    ending.push_back(respelled(*--last, rest.substr(before.size())));
    rest = before;
  }

  const int64_t gap_from = first == old.begin() ? segment.from_ms : first[-1].to_ms;
  const int64_t gap_to = std::max(gap_from, last == old.end() ? segment.to_ms : last->from_ms);
  const int64_t from = first != last ? first->from_ms : gap_from;
  const int64_t span = (first != last ? last[-1].to_ms : gap_to) - from;
  const std::vector<std::string> texts = split_words(std::string(rest));
  for (int64_t i = 0, count = std::ssize(texts); i < count; ++i) {
    segment.words.push_back({texts[i], from + span * i / count, from + span * (i + 1) / count});
  }
  segment.words.insert(segment.words.end(), ending.rbegin(), ending.rend());
}

Segment with_text(Segment segment, const std::string& text) {
  segment.text = std::string(lead_of(segment)) + tidy_lines(text);
  segment.has_lines = true;
  segment.tokens.clear();
  retime_words(segment);
  return segment;
}

Segment with_times(Segment segment, TimeSpan span) {
  segment.from_ms = span.from_ms;
  segment.to_ms = span.to_ms;
  const TimeSpan spoken{segment.words.front().from_ms, segment.words.back().to_ms};
  TimeSpan kept{std::max(spoken.from_ms, span.from_ms), std::min(spoken.to_ms, span.to_ms)};
  if (kept == spoken) return segment;
  if (kept.to_ms <= kept.from_ms) kept = span;
  const double scale =
      static_cast<double>(kept.to_ms - kept.from_ms) / std::max<int64_t>(spoken.to_ms - spoken.from_ms, 1);
  const auto fit = [&](Word& part) {
    for (int64_t* ms : {&part.from_ms, &part.to_ms})
      *ms = kept.from_ms + static_cast<int64_t>((*ms - spoken.from_ms) * scale);
  };
  for (Word& word : segment.words) {
    fit(word);
    std::ranges::for_each(word.letters, fit);
  }
  segment.tokens.clear();
  return segment;
}

std::optional<std::pair<Segment, Segment>> split_at(const Segment& segment, size_t offset) {
  const std::string_view text = segment.text;
  // The blanks at the cut go with the word after them.
  offset = text.substr(0, offset).find_last_not_of(blanks) + 1;
  if (offset == 0 || trimmed(text.substr(offset)).empty()) return std::nullopt;
  Segment first = segment;
  Segment second = segment;
  first.words.clear();
  second.words.clear();
  for (const Word& word : segment.words) {
    const size_t taken = std::min(offset, word.text.size());
    offset -= taken;
    if (taken == 0 || taken == word.text.size()) {
      (taken == 0 ? second : first).words.push_back(word);
      continue;
    }
    const int64_t cut_ms = word.from_ms + (word.to_ms - word.from_ms) * taken / word.text.size();
    first.words.push_back({word.text.substr(0, taken), word.from_ms, cut_ms, word.probability});
    second.words.push_back({word.text.substr(taken), cut_ms, word.to_ms, word.probability});
  }
  join_words(first, lead_of(segment));
  join_words(second, lead_of(segment));
  second.from_ms = std::clamp(second.words.front().from_ms, segment.from_ms, segment.to_ms);
  first.to_ms = std::clamp(first.words.back().to_ms, segment.from_ms, second.from_ms);
  return std::pair(std::move(first), std::move(second));
}

Segment merged(Segment first, const Segment& second) {
  const std::string_view next = trimmed(second.text);
  const bool needs_space = !starts_word(trimmed(first.text), next);
  const size_t seam = first.words.size();
  first.words.insert(first.words.end(), second.words.begin(), second.words.end());
  std::string& opening = first.words[seam].text;
  opening.replace(0, opening.find_first_not_of(blanks), next.starts_with("- ") ? "\n" : needs_space ? " " : "");
  first.to_ms = std::max(first.to_ms, second.to_ms);
  join_words(first, lead_of(first));
  return first;
}

}  // namespace pinna::demo
