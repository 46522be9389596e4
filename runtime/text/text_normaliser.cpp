#include "text/text_normaliser.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>

#include "core/error.h"
#include "core/text.h"

namespace pinna {
namespace {

Words split_at_spaces(std::string_view text) {
  Words words;
  for (size_t from = 0, to = 0; from < text.size(); from = to + 1) {
    to = std::min(text.find(' ', from), text.size());
    if (to > from) words.emplace_back(text.substr(from, to - from));
  }
  return words;
}

std::string join_spaced(const Words& words) {
  std::string text;
  for (const std::string& word : words) text += concat(text.empty() || word == "%" ? "" : " ", word);
  return text;
}

Words with_digits(const Words& words) {
  Words result = numbers_as_digits(words);
  std::ranges::replace(result, std::string("percent"), std::string("%"));
  for (size_t index = 1; index < result.size(); ++index) {
    if (result[index - 1] == "negative" && parse_digits(result[index])) result[index - 1] = "minus";
  }
  return result;
}

Words with_names(const Words& words) {
  Words result = numbers_as_names(words);
  std::ranges::replace(result, std::string("%"), std::string("percent"));
  return result;
}

std::string normalise(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                             &mapped, static_cast<utf8proc_option_t>(options));
  if (size < 0) fail(ErrorCode::internal, "a phrase cannot be normalised: ", utf8proc_errmsg(size));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return {mapped, mapped + size};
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
    std::string result((std::strlen(replacement_) + 1) * text.size() + 1, '\0');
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

std::string rewritten(std::string text, std::span<const Rewrite> rewrites) {
  for (const Rewrite& rewrite : rewrites) text = rewrite(text);
  return text;
}

}  // namespace

struct TextNormaliser::Rules {
  // The key must match text in capitals too, where Turkish i and ı look alike and Greek has no accents.
  const std::array<Rewrite, 11> to_key{{{R"(\x{131}|i\x{307})", "i"},
                                        {R"((?<=[α-ω])\p{Mn}+)", ""},
                                        {R"((?<=\d),(?=\d{3}\b))", ""},
                                        {R"(\$(\d+(?:\.\d+)?))", "$1 dollars"},
                                        {R"(€(\d+(?:\.\d+)?))", "$1 euros"},
                                        {R"(£(\d+(?:\.\d+)?))", "$1 pounds"},
                                        {R"((?<![\p{L}\d\p{Pd}])[\p{Pd}\x{2212}](?=\.?\d))", " minus "},
                                        {R"((?<=\d),(?=\d)|(?<![\p{L}.])\.(?=\d))", " point "},
                                        {R"([#\x{266f}])", " sharp "},
                                        {R"(\+)", " plus "},
                                        {R"(([%&*/@\\])|[\p{P}\s])", " ${1:-} "}}};
  const std::array<Rewrite, 3> to_lower_case{{{"İ", "i"}, {R"((?<=\p{L})Σ\b)", "ς"}, {R"(\p{Lu})", R"(\l$0)"}}};
  const Rewrite join_words{R"((?<=\D) | (?=\D))", ""};
  // Chinese has no spaces around its numbers, and the model may write "16 eggs" as "16x".
  const Rewrite part_digits{R"(\d(?=[\p{L}%])|\p{L}(?=\d))", "$0 "};
  const Rewrite capitalise{R"(^\p{Ll}|\bi\b)", R"(\u$0)"};
  const Rewrite trim_punctuation{R"(^\s+|[\s.,!?\x{964}\x{3002}\x{ff01}\x{ff1f}]+$)", ""};
  const Rewrite unspaced_start{
      R"(^\P{L}*+[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}])", ""};
};

TextNormaliser::TextNormaliser() : rules_(std::make_unique<Rules>()) {}

TextNormaliser::~TextNormaliser() = default;

Words TextNormaliser::words(std::string_view text) const {
  const std::string folded =
      normalise(text, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  return with_digits(split_at_spaces(rewritten(folded, rules_->to_key)));
}

std::string TextNormaliser::key(std::string_view text) const {
  return normalise(rules_->join_words(join_spaced(words(text))), UTF8PROC_COMPOSE);
}

std::string TextNormaliser::letters(std::string_view text) const {
  return normalise(join(with_names(split_at_spaces(rules_->part_digits(join_spaced(words(text))))), ""),
                   UTF8PROC_COMPOSE);
}

std::string TextNormaliser::spelt_like(std::string_view phrase, std::string_view model) const {
  const Words written = split_at_spaces(rules_->trim_punctuation(model));
  Words words = split_at_spaces(rules_->trim_punctuation(phrase));
  auto unused = written.begin();
  for (std::string& word : words) {
    const std::string wanted = key(word);
    const auto same =
        std::find_if(unused, written.end(), [&](const std::string& other) { return key(other) == wanted; });
    if (same == written.end()) continue;
    word = *same;
    unused = same + 1;
  }
  return rules_->capitalise(rules_->trim_punctuation(join_spaced(words)));
}

bool TextNormaliser::goes_beyond(std::string_view heard, std::string_view phrase) const {
  constexpr size_t longest_ending = 2;
  const std::string whole = key(heard);
  const std::string part = key(phrase);
  const size_t at = whole.find(part);
  if (whole == part || at == std::string::npos || at != whole.rfind(part)) return false;
  const std::string ending = whole.substr(at + part.size());
  const std::string last_word = key(heard.substr(heard.rfind(' ') + 1));
  return at > 0 || ending.size() > longest_ending || is_digit(ending.back()) || ending == last_word;
}

bool TextNormaliser::is_unspaced(std::string_view text) const { return rules_->unspaced_start(text) != text; }

std::vector<std::string> TextNormaliser::spellings(std::string_view phrase) const {
  const std::string given = rules_->trim_punctuation(normalise(phrase, UTF8PROC_COMPOSE));
  const Words words = split_at_spaces(rewritten(given, rules_->to_lower_case));
  const std::string in_digits = join_spaced(with_digits(words));
  const std::string in_names = join_spaced(with_names(words));

  std::vector<std::string> all;
  for (const std::string& spelling :
       {rules_->capitalise(in_names), rules_->capitalise(in_digits), given, in_names, in_digits}) {
    if (!spelling.empty() && std::ranges::find(all, spelling) == all.end()) all.push_back(spelling);
  }
  return all;
}

}  // namespace pinna
