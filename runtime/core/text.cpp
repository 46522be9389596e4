#include "core/text.h"

#include <utf8.h>

#include <bit>
#include <iterator>

namespace pinna {

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  utf8::replace_invalid(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

size_t unfinished_utf8(std::string_view bytes) {
  constexpr size_t longest_character = 4;
  for (size_t tail = 1; tail < longest_character && tail <= bytes.size(); ++tail) {
    // In a lead byte, the number of leading one bits is the character's length. A continuation byte has exactly one.
    const size_t ones = std::countl_one(static_cast<unsigned char>(bytes[bytes.size() - tail]));
    if (ones != 1) return ones > tail && ones <= longest_character ? tail : 0;
  }
  return 0;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view white_space = " \t\n\v\f\r";
  const size_t first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(white_space) + 1 - first);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

bool has_letters(std::string_view text) {
  return text.find_first_not_of(" \t\r\n!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~") != std::string_view::npos;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) joined.append(&part == parts.data() ? "" : separator).append(part);
  return joined;
}

}  // namespace pinna
