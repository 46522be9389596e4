#include "text/sentencepiece.h"

#include <algorithm>
#include <charconv>
#include <optional>

namespace pinna {
namespace {

std::optional<char> byte_named_by(std::string_view piece) {
  if (piece.size() != std::string_view("<0x00>").size() || !piece.starts_with("<0x")) return std::nullopt;
  uint8_t byte = 0;
  const char* end = std::from_chars(&piece[3], &piece.back(), byte, 16).ptr;
  return end == &piece.back() ? std::optional(static_cast<char>(byte)) : std::nullopt;
}

std::string with_spaces(std::string piece) {
  constexpr std::string_view mark = "▁";
  for (size_t at = piece.find(mark); at != std::string::npos; at = piece.find(mark, at)) {
    piece.replace(at, mark.size(), 1, ' ');
  }
  return piece;
}

bool is_ascii_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }

}  // namespace

SentencePiece::SentencePiece(std::span<const std::string> pieces) : texts_(pieces.size()) {
  for (int32_t id = 0; id < std::ssize(pieces); ++id) {
    const std::string& piece = pieces[id];
    if (piece.size() <= 2 || !piece.starts_with('<') || !piece.ends_with('>')) {
      texts_[id] = with_spaces(piece);
      ids_.try_emplace(texts_[id], id);
    } else if (const std::optional<char> byte = byte_named_by(piece)) {
      texts_[id] = *byte;
      byte_ids_[*byte] = id;
    }
  }
}

void SentencePiece::append_characters(std::string_view text, TokenIds& ids) const {
  for (size_t from = 0, to = 1; from < text.size(); from = to++) {
    while (to < text.size() && (text[to] & 0xC0) == 0x80) ++to;
    std::string character(text.substr(from, to - from));
    if (!ids_.contains(character) && byte_ids_.empty() && is_ascii_letter(character[0])) character[0] ^= 'a' - 'A';
    if (const auto found = ids_.find(character); found != ids_.end()) {
      ids.push_back(found->second);
      continue;
    }
    for (const char byte : character) {
      if (const auto found = byte_ids_.find(byte); found != byte_ids_.end()) ids.push_back(found->second);
    }
  }
}

TokenIds SentencePiece::encode(std::string_view text) const {
  TokenIds ids;
  append_characters(text, ids);
  for (;;) {
    std::optional<std::pair<int32_t, size_t>> best;  // This is the merged piece, and the place of its left half.
    for (size_t left = 0; left + 1 < ids.size(); ++left) {
      const auto merged = ids_.find(texts_[ids[left]] + texts_[ids[left + 1]]);
      if (merged != ids_.end() && (!best || merged->second < best->first)) best = {merged->second, left};
    }
    if (!best) return ids;
    ids[best->second] = best->first;
    ids.erase(ids.begin() + best->second + 1);
  }
}

std::string_view SentencePiece::bytes(int32_t id) const {
  return id >= 0 && id < std::ssize(texts_) ? std::string_view(texts_[id]) : std::string_view();
}

TextCodec SentencePiece::codec() const {
  return {.encode = [this](std::string_view text) { return encode(text); },
          .bytes = [this](int32_t id) { return bytes(id); }};
}

}  // namespace pinna
