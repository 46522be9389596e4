#include "demo/app/state/text_units.h"

#include <utf8.h>
#include <utf8proc.h>

#include "cli/common/text.h"

namespace pinna::demo {
namespace {

// Returns Unicode's general category, such as "Lu".
std::string_view category(char32_t character) {
  return utf8proc_category_string(static_cast<utf8proc_int32_t>(character));
}

bool is_opening(char32_t character) { return category(character) == "Ps" || category(character) == "Pi"; }

// Marks, closing punctuation and signs of length or repetition stay with the character before them.
bool clings(char32_t character) {
  const std::string_view kind = category(character);
  return kind.starts_with('M') || kind == "Lm" || kind == "Cf" || (kind.starts_with('P') && !is_opening(character));
}

}  // namespace

// Hangul lies between the first two ranges, and is written with spaces.
bool is_ideograph(char32_t character) {
  return (character >= 0x2e80 && character < 0xa000) || (character >= 0xf900 && character < 0xfb00) ||
         (character >= 0xff00 && character < 0xfff0) || (character >= 0x20000 && character < 0x40000);
}

bool starts_word(char32_t before, char32_t after) {
  if (is_blank(before) || is_blank(after)) return !is_blank(before);
  return (is_ideograph(before) || is_ideograph(after)) && !clings(after) && !is_opening(before);
}

bool starts_word(std::string_view before, std::string_view after) {
  if (before.empty() || after.empty()) return true;
  auto end = before.end();
  return starts_word(utf8::prior(end, before.begin()), utf8::peek_next(after.begin(), after.end()));
}

std::vector<std::string> split_words(const std::string& text) {
  std::vector<std::string> words;
  char32_t previous = 0;
  for (const char32_t character : utf8::utf8to32(text)) {
    // The dash that opens a line of dialogue belongs to its first word.
    if (words.empty() || (starts_word(previous, character) && trimmed(words.back()) != "-")) words.emplace_back();
    utf8::append(character, std::back_inserter(words.back()));
    previous = character;
  }
  return words;
}

std::vector<size_t> grapheme_offsets(std::string_view text) {
  std::vector<size_t> offsets;
  utf8proc_int32_t state = 0;
  utf8proc_int32_t previous = 0;
  for (auto next = text.begin(); next != text.end();) {
    const size_t offset = next - text.begin();
    const auto character = static_cast<utf8proc_int32_t>(utf8::unchecked::next(next));
    if (offset == 0 || utf8proc_grapheme_break_stateful(previous, character, &state)) offsets.push_back(offset);
    previous = character;
  }
  offsets.push_back(text.size());
  return offsets;
}

}  // namespace pinna::demo
