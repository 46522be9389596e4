// The labels of a CTC head or a transducer, which are letters or subwords, and how they spell a text.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace pinna {

// A label, and the bytes of a text that it stands for. Several labels may share a character, as "SS" does "ß".
struct SpeltLabel {
  int32_t label = 0;
  size_t from = 0;
  size_t to = 0;
};

// A vocabulary is immutable, so threads can share one.
class LabelVocabulary {
 public:
  // Each text is valid UTF-8, with a space in place of the family's word mark ("|" or "▁"). It is empty for the blank
  // and for other labels that write nothing.
  LabelVocabulary(std::vector<std::string> texts, int32_t blank);

  int32_t size() const { return static_cast<int32_t>(texts_.size()); }
  int32_t blank() const { return blank_; }
  const std::string& text(int32_t label) const { return texts_[label]; }

  // Returns the label that stands between words. A vocabulary of subwords has none, since they carry their own spaces.
  std::optional<int32_t> separator() const { return separator_; }

  // Returns the labels that spell a text in any letter case, the longest subwords first. A letter that the alphabet
  // lacks loses its accents. What still has no label, as digits and punctuation seldom do, is left out. No separator
  // comes before the first word or after the last.
  std::vector<SpeltLabel> spell(std::string_view text) const;

  // Returns whether `spell` would leave out nothing but punctuation.
  bool can_spell(std::string_view text) const;

  // Returns what is spoken of a text: the letters that `spell` would give, in lower case and without punctuation, with
  // a space before each word. Any labels that say the text, however they split it, have keys that join to give this.
  std::string key(std::string_view text) const;
  const std::string& key(int32_t label) const { return keys_[label]; }

 private:
  struct Letter {
    char32_t code = 0;
    size_t from = 0;
    size_t to = 0;
  };

  std::u32string in_alphabet(const std::u32string& character) const;
  std::vector<Letter> letters_of(std::string_view text) const;

  std::vector<std::string> texts_;
  int32_t blank_;
  std::optional<int32_t> separator_;
  std::vector<std::string> keys_;
  std::set<char32_t> alphabet_;  // This and the next are in lower case.
  std::multimap<std::u32string, int32_t> labels_by_text_;
  size_t longest_label_ = 0;
};

}  // namespace pinna
