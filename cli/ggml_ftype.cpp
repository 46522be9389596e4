#include "cli/ggml_ftype.h"

#include <array>
#include <fstream>

namespace pinna::demo {

// A ggml file starts with twelve 32-bit words: its signature, ten sizes and `ftype`. The version of the quantisation
// formats is stored in the thousands of `ftype`, and whisper-cli reports the rest.
std::optional<int32_t> read_ggml_ftype(const std::string& path) {
  constexpr int32_t ggml_signature = 0x67676d6c;
  constexpr int32_t version_factor = 1000;
  std::array<int32_t, 12> header{};
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(header.data()), sizeof header) || header.front() != ggml_signature)
    return std::nullopt;
  return header.back() % version_factor;
}

}  // namespace pinna::demo
