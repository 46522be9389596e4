#include "text/english_numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

namespace pinna {
namespace {

using WordSpan = std::span<const std::string>;

constexpr std::array<std::string_view, 20> below_twenty = {
    "zero", "one",    "two",    "three",    "four",     "five",    "six",     "seven",     "eight",    "nine",
    "ten",  "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};
constexpr std::array<std::string_view, 8> tens = {"twenty", "thirty",  "forty",  "fifty",
                                                  "sixty",  "seventy", "eighty", "ninety"};

struct Scale {
  std::string_view name;
  int64_t value;
};

constexpr std::array<Scale, 3> scales{{{"million", 1'000'000}, {"thousand", 1000}, {"hundred", 100}}};

// A number at the start of some words. If there is none, it has a length of 0.
struct Reading {
  int64_t value = 0;
  size_t length = 0;
};

bool has_at(WordSpan words, size_t index, std::string_view word) {
  return index < words.size() && words[index] == word;
}

Reading read_below_hundred(WordSpan words) {
  if (words.empty()) return {};
  if (const std::optional<int64_t> digits = parse_digits(words[0]); digits && *digits < 100) return {*digits, 1};
  if (const auto* small = std::ranges::find(below_twenty, words[0]); small != below_twenty.end()) {
    return {small - below_twenty.begin(), 1};
  }
  const auto* ten = std::ranges::find(tens, words[0]);
  if (ten == tens.end()) return {};
  const int64_t value = 10 * (ten - tens.begin() + 2);
  for (int unit = 1; unit < 10; ++unit) {
    if (has_at(words, 1, below_twenty[unit])) return {value + unit, 2};
  }
  return {value, 1};
}

// The model mixes digits with names, as in "200 and 66". Without the "and", digits are a number of their own.
Reading read_round_digits(WordSpan words, const Scale& scale) {
  const std::optional<int64_t> digits = has_at(words, 1, "and") ? parse_digits(words[0]) : std::nullopt;
  return digits && *digits > 0 && *digits % scale.value == 0 ? Reading{*digits, 1} : Reading{};
}

// Reads a multiple of the first of the `allowed` scales and then a rest, each of which uses only the smaller scales.
Reading read_name(WordSpan words, std::span<const Scale> allowed) {
  if (allowed.empty()) return read_below_hundred(words);
  const Scale& scale = allowed.front();
  const Reading lower = read_name(words, allowed.subspan(1));
  const Reading factor = has_at(words, 0, "a") && lower.length == 0 ? Reading{1, 1} : lower;
  const bool is_named = factor.value > 0 && has_at(words, factor.length, scale.name);
  const Reading multiple =
      is_named ? Reading{factor.value * scale.value, factor.length + 1} : read_round_digits(words, scale);
  if (multiple.length == 0) return lower;

  const size_t rest_at = multiple.length + (has_at(words, multiple.length, "and") ? 1 : 0);
  const Reading rest = read_name(words.subspan(rest_at), allowed.subspan(1));
  // In "one hundred and two hundred", the rest starts a number of its own.
  if (rest.value == 0 || rest.value >= scale.value || has_at(words, rest_at + rest.length, scale.name)) return multiple;
  return {multiple.value + rest.value, rest_at + rest.length};
}

void append_name(Words& words, int64_t number) {
  const auto* scale = std::ranges::find_if(scales, [&](const Scale& each) { return number >= each.value; });
  int64_t rest = 0;
  if (scale != scales.end()) {
    append_name(words, number / scale->value);
    words.emplace_back(scale->name);
    rest = number % scale->value;
  } else if (number >= 20) {
    words.emplace_back(tens[number / 10 - 2]);
    rest = number % 10;
  } else {
    words.emplace_back(below_twenty[number]);
  }
  if (rest > 0) append_name(words, rest);
}

}  // namespace

std::optional<int64_t> parse_digits(std::string_view word) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size() || number > max_named_number) return std::nullopt;
  if (word.size() > 1 && word[0] == '0') return std::nullopt;
  return number;
}

Words digit_runs(const Words& words) {
  constexpr const char* digits = "0123456789";
  Words runs;
  for (const std::string& word : words) {
    for (size_t from = word.find_first_of(digits); from != std::string::npos;) {
      const size_t to = word.find_first_not_of(digits, from);
      runs.push_back(word.substr(from, to - from));
      from = word.find_first_of(digits, to);
    }
  }
  return runs;
}

Words numbers_as_digits(const Words& words) {
  Words result;
  for (WordSpan rest = words; !rest.empty();) {
    const Reading number = read_name(rest, scales);
    result.push_back(number.length > 0 ? std::to_string(number.value) : rest.front());
    rest = rest.subspan(std::max<size_t>(number.length, 1));
  }
  return result;
}

Words numbers_as_names(const Words& words) {
  Words result;
  for (const std::string& word : words) {
    if (const std::optional<int64_t> number = parse_digits(word)) {
      append_name(result, *number);
    } else {
      result.push_back(word);
    }
  }
  return result;
}

}  // namespace pinna
