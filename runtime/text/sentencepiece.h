// A SentencePiece vocabulary of the BPE kind.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/text_codec.h"

namespace pinna {

// Converts between text and token ids. It needs no list of merges, because a piece's id is also its merge rank. It is
// immutable, so any thread may use it.
class SentencePiece {
 public:
  // The pieces are as SentencePiece writes them, with "▁" for a space. One in angle brackets writes nothing, unless it
  // names a byte, as "<0x0A>" does.
  explicit SentencePiece(std::span<const std::string> pieces);

  // Spells a text as it is: a space before its first word must be part of it. A character that has no piece is spelt
  // in bytes if the vocabulary has them, or else in the other case if it is an ASCII letter, or else is left out.
  TokenIds encode(std::string_view text) const;

  // The bytes are empty for an id that writes nothing, or is no token.
  std::string_view bytes(int32_t id) const;

  // The result refers to this object.
  TextCodec codec() const;

 private:
  void append_characters(std::string_view text, TokenIds& ids) const;

  std::vector<std::string> texts_;
  std::map<std::string, int32_t, std::less<>> ids_;
  std::map<char, int32_t> byte_ids_;
};

}  // namespace pinna
