#include "text/text_pieces.h"

#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <utility>

namespace pinna {
namespace {

constexpr std::u32string_view sentence_ends = U".!?…。！？؟।۔";
constexpr std::u32string_view clause_ends = U",;:–—、，；：،؛";
// Unicode's line breaking rules (UAX #14) let no line start with these, nor with a mark or closing punctuation.
constexpr std::u32string_view non_starters = U"ぁぃぅぇぉっゃゅょゎァィゥェォッャュョヮヵヶーゝゞヽヾ々〜ๆฯะาำະາຳ";
// Thai and Lao write these vowels before their consonant.
constexpr std::u32string_view leading_vowels = U"เแโใไເແໂໃໄ";
constexpr std::u32string_view no_break_spaces = U"\u00a0\u2007\u202f";
constexpr size_t longest_short_word = 3;

bool is_in(std::u32string_view set, char32_t character) { return set.find(character) != std::u32string_view::npos; }

// Returns Unicode's general category, such as "Lu".
std::string_view category(char32_t character) {
  return utf8proc_category_string(static_cast<utf8proc_int32_t>(character));
}

bool is_space(char32_t character) {
  return (category(character).starts_with('Z') && !is_in(no_break_spaces, character)) || category(character) == "Cc";
}

bool is_hiragana(char32_t character) { return character >= 0x3041 && character <= 0x309f; }
bool is_katakana(char32_t character) { return character >= 0x30a1 && character <= 0x30ff; }

bool is_ideograph(char32_t character) {
  return is_hiragana(character) || is_katakana(character) || (character >= 0x3400 && character <= 0x9fff) ||
         (character >= 0xf900 && character <= 0xfaff) || (character >= 0x20000 && character <= 0x3ffff);
}

// Thai, Lao, Tibetan, Myanmar and Khmer have no spaces between words, and only a dictionary could find their ends.
bool needs_dictionary(char32_t character) {
  return (character >= 0xe00 && character <= 0x109f) || (character >= 0x1780 && character <= 0x17ff);
}

bool is_opening(char32_t character) { return category(character) == "Ps" || category(character) == "Pi"; }

bool is_closing(char32_t character) {
  return category(character) == "Pe" || category(character) == "Pf" || is_in(U"\"'", character);
}

bool is_stop(char32_t character) { return is_in(sentence_ends, character) || is_in(clause_ends, character); }

bool may_break_without_space(char32_t before, char32_t after) {
  const bool clings = category(after).starts_with('M') || (category(after).starts_with('P') && !is_opening(after)) ||
                      category(after) == "Cf" || is_in(non_starters, after);
  if (clings || is_opening(before) || is_in(leading_vowels, before)) return false;
  const bool is_wide_stop = is_stop(before) && utf8proc_charwidth(static_cast<utf8proc_int32_t>(before)) == 2;
  return is_ideograph(before) || is_ideograph(after) || is_wide_stop ||
         (needs_dictionary(before) && needs_dictionary(after));
}

// This knows an initial, and a title without a vowel, such as "Mr." or "Dr.".
bool is_abbreviation(std::u32string_view text) {
  return text.ends_with('.') && text.size() <= longest_short_word + 1 && category(text.front()) == "Lu" &&
         text.front() < 0x80 && text.find_first_of(U"aeiouyIO") == std::u32string_view::npos;
}

Boundary boundary_after(std::u32string_view text, bool has_space, char32_t next) {
  while (text.size() > 1 && is_closing(text.back())) text.remove_suffix(1);
  const char32_t last = text.back();
  if (is_abbreviation(text)) return Boundary::short_word;
  if (is_in(sentence_ends, last) && category(next) != "Ll") return Boundary::sentence;
  // A script without spaces between words uses them between phrases.
  const bool ends_phrase = has_space && (needs_dictionary(last) || (is_ideograph(last) && is_ideograph(next)));
  if (is_stop(last) || ends_phrase) return Boundary::clause;
  if (has_space) {
    return text.size() <= longest_short_word && category(last) == "Ll" ? Boundary::short_word : Boundary::space;
  }
  // A Japanese phrase mostly ends with a particle or an ending in hiragana.
  if (is_hiragana(last) && !is_hiragana(next)) return Boundary::space;
  const bool splits_word = is_hiragana(next) || (is_katakana(last) && is_katakana(next)) || needs_dictionary(next);
  return splits_word ? Boundary::inside_word : Boundary::ideograph;
}

class Cutter {
 public:
  void add_word(const Word& word, size_t index) {
    const std::u32string text = utf8::utf8to32(word.text);
    const int64_t from_ms = std::max(word.from_ms, spoken_ms_);
    spoken_ms_ = std::max(word.to_ms, from_ms);
    const int64_t visible = std::ssize(text) - std::ranges::count_if(text, is_space);
    int64_t done = 0;
    const auto now_ms = [&] { return from_ms + (spoken_ms_ - from_ms) * done / visible; };
    for (const char32_t character : text) {
      if (is_space(character)) {
        has_space_ = true;
        continue;
      }
      Word& part = part_for(character, index, {.from_ms = now_ms(), .probability = word.probability});
      if (std::exchange(has_space_, false)) part.text += ' ';
      utf8::append(character, part.text);
      ++done;
      part.to_ms = now_ms();
      last_text_ += character;
      pieces.back().characters += 1;
      pieces.back().has_ideographs |= is_ideograph(character);
    }
  }

  std::vector<TextPiece> pieces;

 private:
  // Returns the part that the next character goes into, which is `fresh` if the character starts a piece or a word.
  Word& part_for(char32_t character, size_t word, Word fresh) {
    if (pieces.empty() || breaks_before(character)) {
      if (!pieces.empty()) pieces.back().boundary = boundary_after(last_text_, has_space_, character);
      pieces.push_back({.has_space = has_space_});
      last_text_.clear();
    } else if (has_space_) {
      pieces.back().characters += 1;
    }
    std::vector<WordPart>& parts = pieces.back().parts;
    if (parts.empty() || parts.back().word != word) parts.push_back({word, std::move(fresh)});
    return parts.back().timed;
  }

  // French has a space before some punctuation and inside its quotation marks, and that space is no place for a break.
  bool breaks_before(char32_t character) const {
    if (!has_space_) return may_break_without_space(last_text_.back(), character);
    return !is_in(U"!?;:»", character) && last_text_.back() != U'«';
  }

  std::u32string last_text_;
  bool has_space_ = false;
  int64_t spoken_ms_ = 0;
};

}  // namespace

std::vector<TextPiece> cut_into_pieces(std::span<const Word> words) {
  Cutter cutter;
  for (size_t index = 0; index < words.size(); ++index) cutter.add_word(words[index], index);
  return std::move(cutter.pieces);
}

}  // namespace pinna
