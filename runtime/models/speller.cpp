#include "models/speller.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>

#include "core/error.h"

namespace pinna {
namespace {

using Words = std::vector<std::string>;
using Glossary = std::vector<std::pair<Words, Words>>;

constexpr int highest_number = 100;

Words split_at_spaces(std::string_view text) {
  Words words;
  for (size_t from = 0, to = 0; from < text.size(); from = to + 1) {
    to = std::min(text.find(' ', from), text.size());
    if (to > from) words.emplace_back(text.substr(from, to - from));
  }
  return words;
}

std::string join(const Words& words, std::string_view between) {
  std::string text;
  for (const std::string& word : words) text += concat(text.empty() || word == "%" ? "" : between, word);
  return text;
}

Words name_of_number(int number) {
  static constexpr std::array below_twenty = {
      "zero", "one",    "two",    "three",    "four",     "five",    "six",     "seven",     "eight",    "nine",
      "ten",  "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};
  static constexpr std::array tens = {"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"};
  if (number < 20) return {below_twenty[number]};
  if (number == highest_number) return {"one", "hundred"};
  if (number % 10 == 0) return {tens[number / 10 - 2]};
  return {tens[number / 10 - 2], below_twenty[number % 10]};
}

// `text` with each run of words that is a key of `table` replaced; the first key that fits wins.
Words translate(const Words& text, const Glossary& table) {
  Words result;
  for (auto word = text.begin(); word != text.end();) {
    const auto entry = std::ranges::find_if(table, [&](const auto& each) {
      return std::mismatch(each.first.begin(), each.first.end(), word, text.end()).first == each.first.end();
    });
    if (entry == table.end()) {
      result.push_back(*word++);
    } else {
      result.insert(result.end(), entry->second.begin(), entry->second.end());
      word += std::ssize(entry->first);
    }
  }
  return result;
}

// Replaces every match of a pattern.
class Rewrite {
 public:
  Rewrite(const char* pattern, const char* replacement) : replacement_(replacement) {
    int error = 0;
    PCRE2_SIZE position = 0;
    code_.reset(
        pcre2_compile(bytes(pattern), PCRE2_ZERO_TERMINATED, PCRE2_UTF | PCRE2_UCP, &error, &position, nullptr));
    if (!code_) throw std::bad_alloc();
  }

  std::string operator()(std::string_view text) const {
    std::string result(3 * text.size() + 1, '\0');  // no rewrite here grows a text more
    PCRE2_SIZE size = result.size();
    const int matches = pcre2_substitute(
        code_.get(), bytes(text), text.size(), 0, PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_EXTENDED, nullptr, nullptr,
        bytes(replacement_), PCRE2_ZERO_TERMINATED, reinterpret_cast<PCRE2_UCHAR*>(result.data()), &size);
    if (matches < 0) fail(ErrorCode::internal, "a phrase cannot be respelt (PCRE2 error ", matches, ")");
    result.resize(size);
    return result;
  }

 private:
  static PCRE2_SPTR bytes(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

  const char* replacement_;
  std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code_{nullptr, pcre2_code_free};
};

}  // namespace

struct Speller::Rules {
  Rules() {
    // Downwards, so that "twenty one" is tried before "twenty".
    for (int number = highest_number; number >= 0; --number)
      to_digits.push_back({name_of_number(number), {concat(number)}});
    to_digits.push_back({{"percent"}, {"%"}});
    for (const auto& [words, digits] : to_digits) to_words.emplace_back(digits, words);
  }

  const Rewrite lower{R"(\p{Lu})", R"(\l$0)"};
  const Rewrite capitalise{R"(^\p{Ll}|\bi\b)", R"(\u$0)"};
  const Rewrite punctuation_to_spaces{R"((%)|[\p{P}\s])", " ${1:-}"};
  const Rewrite trim_punctuation{R"(^\s+|[\s.,!?\x{3002}]+$)", ""};
  Glossary to_digits;
  Glossary to_words;
};

Speller::Speller() : rules_(std::make_unique<Rules>()) {}

Speller::~Speller() = default;

std::string Speller::key(std::string_view text) const {
  return join(translate(split_at_spaces(rules_->punctuation_to_spaces(rules_->lower(text))), rules_->to_digits), "");
}

std::vector<std::string> Speller::spellings(std::string_view phrase) const {
  const std::string given = rules_->trim_punctuation(phrase);
  const Words words = split_at_spaces(rules_->lower(given));
  const std::string with_digits = join(translate(words, rules_->to_digits), " ");
  const std::string with_words = join(translate(words, rules_->to_words), " ");

  std::vector<std::string> all;
  for (const std::string& spelling :
       {rules_->capitalise(with_words), rules_->capitalise(with_digits), given, with_words, with_digits}) {
    if (!spelling.empty() && std::ranges::find(all, spelling) == all.end()) all.push_back(spelling);
  }
  return all;
}

}  // namespace pinna
