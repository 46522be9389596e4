#include "text/text_pieces.h"

#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>

#include "text/unicode.h"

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
// Text that has more time than this for a character was only left on the screen, and its last piece takes the rest.
constexpr int64_t longest_character_ms = 300;

bool is_in(std::u32string_view set, char32_t character) { return set.find(character) != std::u32string_view::npos; }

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

// Returns whether a character is an ideograph, or a stop of the kind that has no space after it.
bool is_wide(char32_t character) {
  return is_ideograph(character) ||
         (is_stop(character) && utf8proc_charwidth(static_cast<utf8proc_int32_t>(character)) == 2);
}

bool may_break_without_space(char32_t before, char32_t after) {
  const bool clings = category(after).starts_with('M') || (category(after).starts_with('P') && !is_opening(after)) ||
                      category(after) == "Cf" || is_in(non_starters, after);
  if (clings || is_opening(before) || is_in(leading_vowels, before)) return false;
  return is_wide(before) || is_ideograph(after) || (needs_dictionary(before) && needs_dictionary(after));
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

// A dash at the start of a line of dialogue marks a speaker's turn, unless it is a minus sign or a hyphen.
bool opens_turn(std::u32string_view text, size_t at) {
  if (!is_in(U"-–—", text[at]) || at + 1 == text.size()) return false;
  const bool starts_line = (at > 0 && text[at - 1] == '\n') || text.substr(0, at) == U" ";
  return starts_line && (text[at + 1] == ' ' || category(text[at + 1]) == "Lu");
}

class Cutter {
 public:
  // `next_ms` is the start of the next word.
  void add_word(const Word& word, size_t index, int64_t next_ms) {
    const std::u32string text = utf8::utf8to32(word.text);
    const int64_t from_ms = std::max(word.from_ms, spoken_ms_);
    spoken_ms_ = std::max(std::min(word.to_ms, next_ms), from_ms);
    const int64_t visible = std::ssize(text) - std::ranges::count_if(text, is_space);
    const int64_t shared_ms = std::min(spoken_ms_ - from_ms, visible * longest_character_ms);
    int64_t done = 0;
    const auto now_ms = [&] { return done == visible ? spoken_ms_ : from_ms + shared_ms * done / visible; };
    for (size_t at = 0; at < text.size(); ++at) {
      if (is_space(text[at])) {
        has_space_ |= text[at] != '\n' || last_text_.empty() || !is_wide(last_text_.back());
        continue;
      }
      const bool is_turn = opens_turn(text, at);
      const bool is_new_speaker = !pieces.empty() && pieces.back().speaker() != word.speaker;
      if (pieces.empty() || is_turn || is_new_speaker || breaks_before(text[at])) start_piece(text[at], is_turn);
      if (is_new_speaker) pieces[pieces.size() - 2].boundary = Boundary::turn;
      std::vector<WordPart>& parts = pieces.back().parts;
      if (parts.empty() || parts.back().word != index)
        parts.push_back({index, {"", now_ms(), 0, word.probability, word.speaker}});
      append(text[at]);
      ++done;
      parts.back().timed.to_ms = now_ms();
    }
  }

  std::vector<TextPiece> pieces;

 private:
  void start_piece(char32_t first, bool is_turn) {
    if (!pieces.empty()) {
      pieces.back().boundary = is_turn ? Boundary::turn : boundary_after(last_text_, has_space_, first);
    }
    pieces.push_back({.has_space = has_space_});
    last_text_.clear();
    is_turn_ = is_turn;
  }

  void append(char32_t character) {
    TextPiece& piece = pieces.back();
    std::string& text = piece.parts.back().timed.text;
    if (has_space_) text += ' ';
    utf8::append(character, text);
    piece.characters += has_space_ && !last_text_.empty() ? 2 : 1;
    piece.has_ideographs |= is_ideograph(character);
    last_text_ += character;
    has_space_ = false;
  }

  // French has a space before some punctuation and inside its quotation marks, and that space is no place for a break.
  bool breaks_before(char32_t character) const {
    if (is_turn_ && last_text_.size() == 1) return false;
    if (!has_space_) return may_break_without_space(last_text_.back(), character);
    return !is_in(U"!?;:»", character) && last_text_.back() != U'«';
  }

  std::u32string last_text_;
  bool has_space_ = false;
  bool is_turn_ = false;  // The last piece starts with the dash of a turn.
  int64_t spoken_ms_ = 0;
};

}  // namespace

std::vector<TextPiece> cut_into_pieces(std::span<const Word> words) {
  Cutter cutter;
  for (size_t index = 0; index < words.size(); ++index) {
    cutter.add_word(words[index], index, index + 1 < words.size() ? words[index + 1].from_ms : INT64_MAX);
  }
  return std::move(cutter.pieces);
}

}  // namespace pinna
