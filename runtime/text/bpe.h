// Byte-level byte-pair encoding (BPE), as in GPT-2 and tiktoken.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinna {

// Converts between text and token ids. It needs no list of merges, because a token's id is also its merge rank. It is
// immutable, so any thread may use it.
class ByteLevelBpe {
 public:
  // `tokens` are the bytes of each token, by id.
  explicit ByteLevelBpe(std::vector<std::string> tokens);
  ~ByteLevelBpe();
  ByteLevelBpe(ByteLevelBpe&&) noexcept;
  ByteLevelBpe& operator=(ByteLevelBpe&&) noexcept;

  // Fails if `text` is not valid UTF-8, or has a byte for which there is no token.
  std::vector<int32_t> encode(std::string_view text) const;

  // A token's bytes may begin or end in the middle of a character. They are empty for an id that is no token.
  std::string_view bytes(int32_t id) const;

  // Joins the tokens' bytes, and replaces any invalid UTF-8 with U+FFFD.
  std::string decode(std::span<const int32_t> ids) const;

 private:
  struct Encoder;

  std::vector<std::string> tokens_;
  std::unique_ptr<const Encoder> encoder_;
};

}  // namespace pinna
