// What decoding needs to know of a model's tokenizer.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "core/text.h"
#include "text/transcript.h"

namespace pinna {

struct TextCodec {
  // Returns the text tokens that spell a text.
  std::function<TokenIds(std::string_view text)> encode;
  // Returns a token's bytes, which are empty for a special token and may be only a part of a character.
  std::function<std::string_view(int32_t id)> bytes;

  bool is_text(int32_t id) const { return !bytes(id).empty(); }

  // Returns the text of the text tokens, as valid UTF-8.
  std::string decode(std::span<const int32_t> ids) const {
    std::string joined;
    for (const int32_t id : ids) joined += bytes(id);
    return valid_utf8(joined);
  }
};

}  // namespace pinna
