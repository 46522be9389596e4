#include "text/script.h"

#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <set>

#include "core/error.h"
#include "text/text_pieces.h"
#include "text/unicode.h"

namespace pinna {
namespace {

constexpr std::u32string_view spoken_signs = U"%&+=@°";

bool is_numeral(char32_t character) {
  return category(character).starts_with('N') || category(character) == "Sc" ||
         spoken_signs.find(character) != std::u32string_view::npos;
}

// Returns the text up to the next line break, and removes both from `text`.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

// A no-break space parts words as any other does.
std::string with_plain_spaces(std::string_view line) {
  std::u32string text = utf8::utf8to32(line);
  std::ranges::replace_if(text, [](char32_t character) { return category(character) == "Zs"; }, U' ');
  return utf8::utf32to8(text);
}

void add_line(std::string_view line, int32_t number, std::vector<ScriptWord>& words) {
  const Word whole{concat(" ", with_plain_spaces(line))};
  bool has_word = false;
  bool word_has_letters = false;
  bool starts_sentence = true;
  for (const TextPiece& piece : cut_into_pieces({&whole, 1})) {
    const std::string& text = piece.parts.front().timed.text;
    const bool has_letters = !find_letters(text).empty();
    if (!has_word || (word_has_letters && has_letters)) {
      words.push_back({.line = number, .starts_sentence = starts_sentence});
    }
    words.back().text += text;
    has_word = true;
    word_has_letters |= has_letters;
    starts_sentence = piece.boundary <= Boundary::sentence;
  }
}

bool overlap(const auto& one, const auto& other) { return one.from < other.to && other.from < one.to; }

}  // namespace

std::vector<ScriptWord> split_script(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\ufeff";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::vector<ScriptWord> words;
  for (int32_t number = 1; !text.empty(); ++number) add_line(take_line(text), number, words);
  return words;
}

std::vector<ByteRange> find_letters(std::string_view text) {
  std::vector<ByteRange> letters;
  for (auto next = text.begin(); next != text.end();) {
    const size_t from = next - text.begin();
    const char32_t character = utf8::next(next, text.end());
    const size_t to = next - text.begin();
    if (category(character).starts_with('L') || is_numeral(character)) {
      letters.push_back({from, to});
    } else if (category(character).starts_with('M') && !letters.empty() && letters.back().to == from) {
      letters.back().to = to;
    }
  }
  return letters;
}

bool is_numeral(std::string_view letter) { return is_numeral(utf8::peek_next(letter.begin(), letter.end())); }

bool is_syllabic(std::string_view text) {
  constexpr char32_t first_kana = 0x3040;
  return !text.empty() && utf8::peek_next(text.begin(), text.end()) >= first_kana;
}

std::vector<SpeltLabel> spell_word(std::string_view word, const LabelVocabulary& vocabulary) {
  const std::vector<ByteRange> letters = find_letters(word);
  if (letters.empty()) return {};
  // Quotation marks are not spoken, even if the vocabulary has them as apostrophes.
  const size_t start = letters.front().from;
  const std::vector<SpeltLabel> spelt = vocabulary.spell(word.substr(start, letters.back().to - start));
  std::vector<SpeltLabel> labels;
  auto letter = letters.begin();
  const auto add_wildcard_before = [&](size_t end) {
    const auto first = letter;
    while (letter != letters.end() && letter->to <= end) ++letter;
    if (letter != first) labels.push_back({wildcard_label, first->from, std::prev(letter)->to});
  };
  for (const auto& [label, from, to] : spelt) {
    if (label == vocabulary.separator()) continue;
    add_wildcard_before(start + from);
    labels.push_back({label, start + from, start + to});
    while (letter != letters.end() && letter->from < start + to) ++letter;
  }
  add_wildcard_before(word.size());
  return labels;
}

LabelVocabulary alphabet_of(std::span<const ScriptWord> words) {
  std::set<char32_t> alphabet;
  for (const ScriptWord& word : words) {
    for (const char32_t character : utf8::utf8to32(word.text)) {
      if (!category(character).starts_with('L')) continue;
      alphabet.insert(static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character))));
    }
  }
  std::vector<std::string> texts(2);
  for (const char32_t character : alphabet) utf8::append(character, texts.emplace_back());
  return {std::move(texts), 0};
}

Word time_word(std::string text, std::span<const TimedBytes> parts) {
  Word word{std::move(text), parts.front().from_ms, parts.back().to_ms};
  const std::vector<ByteRange> letters = find_letters(word.text);
  int rated_letters = 0;
  auto part = parts.begin();
  for (const ByteRange& letter : letters) {
    while (part->to <= letter.from && std::next(part) != parts.end()) ++part;
    const auto shares = [&](const ByteRange& other) { return overlap(other, *part); };
    const int64_t count = std::max<int64_t>(std::ranges::count_if(letters, shares), 1);
    const int64_t earlier = std::count_if(letters.data(), &letter, shares);
    const int64_t from_ms = part->from_ms + (part->to_ms - part->from_ms) * earlier / count;
    if (!word.letters.empty()) word.letters.back().to_ms = from_ms;
    word.letters.push_back({word.text.substr(letter.from, letter.to - letter.from),
                            word.letters.empty() ? word.from_ms : from_ms, word.to_ms, part->probability.value_or(0)});
    word.probability += word.letters.back().probability;
    rated_letters += part->probability ? 1 : 0;
  }
  word.probability /= static_cast<float>(std::max(rated_letters, 1));
  return word;
}

}  // namespace pinna
