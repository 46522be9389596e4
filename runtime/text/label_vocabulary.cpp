#include "text/label_vocabulary.h"

#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "core/text.h"

namespace pinna {
namespace {

bool in_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= first && category <= last;
}

bool is_mark(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME); }
bool is_punctuation(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO); }
bool is_dash(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_PD, UTF8PROC_CATEGORY_PD); }
bool parts_words(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_CC); }

std::u32string lowered(std::u32string text) {
  for (char32_t& code : text) code = static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code)));
  return text;
}

std::u32string decomposed(const std::u32string& text, int options) {
  std::u32string result;
  for (const char32_t code : text) {
    std::array<utf8proc_int32_t, 32> parts{};  // The longest decomposition in Unicode has 18.
    const utf8proc_ssize_t count =
        utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts.data(), std::ssize(parts),
                                static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | options), nullptr);
    result.append(parts.begin(), parts.begin() + std::clamp<utf8proc_ssize_t>(count, 0, std::ssize(parts)));
  }
  return result;
}

std::u32string composed(const std::u32string& text) {
  std::vector<utf8proc_int32_t> codes(text.begin(), text.end());
  const utf8proc_ssize_t count = utf8proc_normalize_utf32(codes.data(), std::ssize(codes), UTF8PROC_COMPOSE);
  return {codes.begin(), codes.begin() + std::max<utf8proc_ssize_t>(count, 0)};
}

// Removes the punctuation. A dash parts words, as a space does.
std::u32string spoken(std::u32string text) {
  std::ranges::replace_if(text, is_dash, U' ');
  std::erase_if(text, is_punctuation);
  return text;
}

// Reads the character at `position`, with the combining marks that follow it. A byte that is not UTF-8 gives U+FFFD.
std::u32string next_character(std::string_view text, size_t& position) {
  std::u32string character;
  while (position < text.size()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&text[position]),
                                                   static_cast<utf8proc_ssize_t>(text.size() - position), &code);
    const char32_t next = size > 0 ? static_cast<char32_t>(code) : U'\uFFFD';
    if (!character.empty() && !is_mark(next)) break;
    character += next;
    position += std::max<utf8proc_ssize_t>(size, 1);
  }
  return character;
}

}  // namespace

LabelVocabulary::LabelVocabulary(std::vector<std::string> texts, int32_t blank)
    : texts_(std::move(texts)), blank_(blank) {
  bool has_subwords = false;
  for (int32_t label = 0; label < size(); ++label) {
    const std::u32string text = lowered(utf8::utf8to32(texts_[label]));
    keys_.push_back(utf8::utf32to8(spoken(text)));
    if (text.empty()) continue;
    labels_by_text_.emplace(text, label);
    alphabet_.insert(text.begin(), text.end());
    longest_label_ = std::max(longest_label_, text.size());
    if (text == U" " && !separator_) separator_ = label;
    has_subwords |= text.size() > 1 && text.front() == U' ';
  }
  if (has_subwords) separator_.reset();
}

std::u32string LabelVocabulary::in_alphabet(const std::u32string& character) const {
  if (parts_words(character.front())) return U" ";
  const auto is_known = [this](char32_t code) { return alphabet_.contains(code); };
  const std::u32string plain = character == U"’" ? U"'" : lowered(character);
  for (const std::u32string& form : {composed(plain), decomposed(plain, 0), character}) {
    if (std::ranges::all_of(form, is_known)) return form;
  }
  if (is_dash(character.front())) return U" ";
  std::u32string parts = decomposed(plain, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  std::erase_if(parts, [&](char32_t code) { return code == U' ' || !is_known(code); });
  return parts;
}

// Each word has one space before it, unless the alphabet has no space.
std::vector<LabelVocabulary::Letter> LabelVocabulary::letters_of(std::string_view text) const {
  std::vector<Letter> letters;
  bool starts_word = true;
  for (size_t from = 0, to = 0; from < text.size(); from = to) {
    for (const char32_t code : in_alphabet(next_character(text, to))) {
      if (code != U' ' && starts_word && alphabet_.contains(U' ')) letters.push_back({U' ', from, from});
      starts_word = code == U' ';
      if (!starts_word) letters.push_back({code, from, to});
    }
  }
  return letters;
}

std::vector<SpeltLabel> LabelVocabulary::spell(std::string_view text) const {
  const std::vector<Letter> letters = letters_of(text);
  std::vector<SpeltLabel> spelt;
  for (size_t first = separator_ ? 1 : 0; first < letters.size();) {
    std::u32string piece;
    for (size_t index = first; index < letters.size() && piece.size() < longest_label_; ++index) {
      piece += letters[index].code;
    }
    while (!piece.empty() && !labels_by_text_.contains(piece)) piece.pop_back();
    if (!piece.empty()) {
      const size_t from = letters[first].from;
      const size_t to = letters[first + piece.size() - 1].to;
      // Among labels that differ in letter case only, the text's own is taken.
      const auto [begin, end] = labels_by_text_.equal_range(piece);
      const auto same = std::find_if(
          begin, end, [&](const auto& entry) { return trim(texts_[entry.second]) == text.substr(from, to - from); });
      spelt.push_back({(same != end ? same : begin)->second, from, to});
    }
    first += std::max<size_t>(piece.size(), 1);
  }
  return spelt;
}

bool LabelVocabulary::can_spell(std::string_view text) const {
  for (size_t position = 0; position < text.size();) {
    const std::u32string character = next_character(text, position);
    if (in_alphabet(character).empty() && !is_punctuation(character.front())) return false;
  }
  return true;
}

std::string LabelVocabulary::key(std::string_view text) const {
  std::u32string letters;
  for (const Letter& letter : letters_of(text)) letters += letter.code;
  std::u32string key = spoken(letters);
  key.erase(std::ranges::unique(key, [](char32_t one, char32_t next) { return one == U' ' && next == U' '; }).begin(),
            key.end());
  if (key.ends_with(U' ')) key.pop_back();
  return utf8::utf32to8(key);
}

}  // namespace pinna
