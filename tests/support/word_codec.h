// A tokenizer for tests, in which every word with its leading space is one token.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>

#include "text/text_codec.h"

namespace pinna::test {

// This id has no text, like a timestamp.
inline constexpr int32_t special_token = 0;

// Returns a codec that learns each word the first time that it encodes it. Only one thread may encode.
inline TextCodec word_codec() {
  const auto words = std::make_shared<std::deque<std::string>>(1);
  const auto encode = [words](std::string_view text) {
    TokenIds ids;
    for (size_t from = 0, to = 0; from < text.size(); from = to) {
      to = std::min(text.find(' ', from + 1), text.size());
      const std::string_view word = text.substr(from, to - from);
      ids.push_back(static_cast<int32_t>(std::ranges::find(*words, word) - words->begin()));
      if (ids.back() == std::ssize(*words)) words->emplace_back(word);
    }
    return ids;
  };
  return {encode, [words](int32_t id) -> std::string_view { return words->at(id); }};
}

inline std::string repeated(std::string_view text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

}  // namespace pinna::test
