#include "formats/vocabulary.h"

#include <utf8.h>

#include <algorithm>
#include <array>

#include "formats/stored_tensor.h"

namespace pinna {
namespace {

// Tokens are spelt in visible characters. A byte that is one in Latin-1 stands for itself, and the 68 others take the
// code points from U+0100. The table has -1 for a code point that stands for no byte.
constexpr auto byte_of_code_point = [] {
  std::array<int, 256 + 68> table{};
  table.fill(-1);
  int next = 256;
  for (int byte = 0; byte < 256; ++byte) {
    const bool visible = (byte >= 33 && byte <= 126) || (byte >= 161 && byte != 173);
    table[visible ? byte : next++] = byte;
  }
  return table;
}();

std::string token_bytes(const Json& entry) {
  const std::string& spelling = entry.key();
  std::string bytes;
  for (auto at = spelling.begin(); at != spelling.end();) {
    const uint32_t code_point = utf8::next(at, spelling.end());
    if (code_point >= byte_of_code_point.size() || byte_of_code_point[code_point] < 0) {
      refuse(entry.file(), "is not a byte-level vocabulary: it has the token \"", spelling, "\"");
    }
    bytes += static_cast<char>(byte_of_code_point[code_point]);
  }
  return bytes;
}

}  // namespace

std::vector<std::string> parse_vocabulary(const Json& ids, int count) {
  std::vector<std::string> tokens(count);
  std::vector<char> seen(count);
  for (const Json& entry : ids.items()) {
    const int64_t id = entry.integer();
    if (id >= count) continue;
    if (id < 0 || seen[id] != 0) refuse(ids.file(), "is damaged: the token id ", id, " is negative or given twice");
    seen[id] = 1;
    tokens[id] = token_bytes(entry);
  }
  const auto missing = std::find(seen.begin(), seen.end(), 0);
  if (missing != seen.end()) refuse(ids.file(), "does not fit the model: it lacks token ", missing - seen.begin());
  return tokens;
}

}  // namespace pinna
