#include "cli/command_list.h"

#include <utf8.h>

#include <algorithm>

#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

// What editors and web pages leave in text, where a person sees a space, a line end or nothing.
std::string without_invisibles(const std::string& text) {
  std::u32string characters;
  for (const char32_t character : utf8::utf8to32(text)) {
    constexpr std::u32string_view spaces = U"\t\u00a0\u2007\u2009\u202f\u3000";
    constexpr std::u32string_view line_ends = U"\r\f\v\u0085\u2028\u2029";
    constexpr std::u32string_view marks = U"\x1a\u00ad\u200b\u200e\u200f\ufeff";
    if (spaces.find(character) != spaces.npos) {
      characters += U' ';
    } else if (line_ends.find(character) != line_ends.npos) {
      characters += U'\n';
    } else if (marks.find(character) == marks.npos) {
      characters += character;
    }
  }
  return utf8::utf32to8(characters);
}

}  // namespace

std::vector<std::string> read_command_list(const std::string& path) {
  const std::string bytes = read_file(path);
  // UTF-16 text in ASCII's range is valid UTF-8 too, but for its zero bytes.
  const size_t invalid = std::min(utf8::find_invalid(bytes), bytes.find('\0'));
  if (invalid != std::string::npos) {
    fail("{} is not in UTF-8 (see line {}): save it with that encoding", path,
         1 + std::count(bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(invalid), '\n'));
  }
  const std::string text = without_invisibles(bytes);
  std::vector<std::string> phrases;
  for (const std::string_view line : split(text, "\n")) {
    std::string phrase;
    for (const std::string_view word : split(line, " ")) phrase.append(phrase.empty() ? "" : " ").append(word);
    if (!phrase.empty()) phrases.push_back(phrase);
  }
  if (phrases.empty()) fail("{} has no commands: write a phrase on each line", path);
  return phrases;
}

}  // namespace pinna::demo
