#include "formats/vocabulary.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/text.h"
#include "formats/refusal.h"

namespace pinna {
namespace {

// GPT-2's tokenizer files spell each byte as a printable character. A byte that is printable in Latin-1 stands for
// itself, and the 68 others take the code points from U+0100 in order. The table has -1 for any other code point.
constexpr auto byte_of_code_point = [] {
  std::array<int, 256 + 68> table{};
  table.fill(-1);
  int next = 256;
  for (int byte = 0; byte < 256; ++byte) {
    const bool printable = (byte >= 33 && byte <= 126) || (byte >= 161 && byte != 173);
    table[printable ? byte : next++] = byte;
  }
  return table;
}();

// The result is empty if a character of the spelling stands for no byte.
std::optional<std::string> spelt_bytes(const std::string& spelling) {
  std::string bytes;
  for (auto at = spelling.begin(); at != spelling.end();) {
    const uint32_t code_point = utf8::next(at, spelling.end());
    if (code_point >= byte_of_code_point.size() || byte_of_code_point[code_point] < 0) return std::nullopt;
    bytes += static_cast<char>(byte_of_code_point[code_point]);
  }
  return bytes;
}

int32_t checked_token_id(const File& file, int64_t id) {
  if (id < 0) refuse(file, "is damaged: the token id ", id, " is negative");
  if (id >= max_vocabulary) fail(ErrorCode::limit, file.name(), ": has over ", max_vocabulary, " tokens");
  return static_cast<int32_t>(id);
}

int32_t parse_token_id(const File& file, std::string_view digits) {
  int64_t id = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), id);
  if (error != std::errc() || end != digits.data() + digits.size()) refuse(file, "is damaged: a token id is no number");
  return checked_token_id(file, id);
}

// An added token is plain text, but people also add words in GPT-2's spelling, in which "Ġ" is a leading space.
AddedToken added_token(const std::string& content, bool special) {
  const bool spelt = content.starts_with("Ġ");
  return {spelt ? spelt_bytes(content).value_or(content) : content, special};
}

// Parses an entry of a tokenizer.json's "added_tokens" or of a tokenizer_config.json's "added_tokens_decoder".
AddedToken parse_added_token(const Json& entry) {
  const Json* special = entry.find("special");
  return added_token(entry.at("content").string(), special != nullptr && special->boolean());
}

// The BPE tokens end at the first control token.
int32_t count_bpe_tokens(const Json& ids, const std::map<int32_t, AddedToken>& added) {
  auto count = static_cast<int32_t>(ids.items().size());
  for (const Json& entry : ids.items()) {
    if (is_control_token(entry.key())) count = std::min(count, checked_token_id(ids.file(), entry.integer()));
  }
  for (const auto& [id, token] : added) {
    if (is_control_token(token.text)) count = std::min(count, id);
  }
  return count;
}

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// An empty token is written as "=", as in Whisper's own .tiktoken files.
std::string encode_base64(std::string_view bytes) {
  std::string text;
  uint32_t pending = 0;
  int pending_bits = 0;
  for (const unsigned char byte : bytes) {
    pending = pending << 8 | byte;
    for (pending_bits += 8; pending_bits >= 6; pending_bits -= 6)
      text += base64_digits[pending >> (pending_bits - 6) & 63];
  }
  if (pending_bits > 0) text += base64_digits[pending << (6 - pending_bits) & 63];
  text.append(text.empty() ? 1 : (4 - text.size() % 4) % 4, '=');
  return text;
}

std::string decode_base64(const File& file, std::string_view text) {
  std::string bytes;
  uint32_t pending = 0;
  int pending_bits = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    const size_t value = base64_digits.find(digit);
    if (value == std::string_view::npos) refuse_foreign(file, "a tiktoken file");
    pending = pending << 6 | value;
    pending_bits += 6;
    if (pending_bits < 8) continue;
    pending_bits -= 8;
    bytes += static_cast<char>(pending >> pending_bits);
  }
  return bytes;
}

// Reads the added tokens of a tokenizer that was saved without a tokenizer.json. Only tokenizer_config.json says which
// of them are special, and older versions of transformers do not list them there.
std::map<int32_t, AddedToken> read_added_tokens(const std::string& folder) {
  std::map<int32_t, AddedToken> added;
  if (const auto ids = JsonFile::open_if_present(folder, "added_tokens.json")) {
    for (const Json& entry : ids->root().items()) {
      added[checked_token_id(entry.file(), entry.integer())] = added_token(entry.key(), is_control_token(entry.key()));
    }
  }
  const auto config = JsonFile::open_if_present(folder, "tokenizer_config.json");
  if (const Json* entries = config ? config->root().find("added_tokens_decoder") : nullptr) {
    for (const Json& entry : entries->items())
      added[parse_token_id(entry.file(), entry.key())] = parse_added_token(entry);
  }
  return added;
}

}  // namespace

std::optional<int32_t> Vocabulary::find_added(std::string_view text) const {
  for (const auto& [id, token] : added) {
    if (token.text == text) return id;
  }
  return std::nullopt;
}

bool is_control_token(std::string_view text) {
  return text.size() > 4 && text.starts_with("<|") && text.ends_with("|>");
}

Vocabulary parse_tokenizer_json(const Json& tokenizer) {
  std::map<int32_t, AddedToken> added;
  if (const Json* entries = tokenizer.find("added_tokens")) {
    for (const Json& entry : entries->items()) {
      added[checked_token_id(entry.file(), entry.at("id").integer())] = parse_added_token(entry);
    }
  }
  return parse_vocabulary(tokenizer.at("model").at("vocab"), std::move(added));
}

Vocabulary parse_vocabulary(const Json& ids, std::map<int32_t, AddedToken> added) {
  const File& file = ids.file();
  const int32_t count = count_bpe_tokens(ids, added);
  // Adding a word that is already a BPE token lists it again, under its old id.
  added.erase(added.begin(), added.lower_bound(count));
  Vocabulary vocabulary{file.name(), std::vector<std::string>(count), std::move(added)};
  std::vector<char> seen(count);
  for (const Json& entry : ids.items()) {
    const int32_t id = checked_token_id(file, entry.integer());
    std::optional<std::string> bytes = spelt_bytes(entry.key());
    if (id >= count) {
      vocabulary.added.emplace(id, AddedToken{bytes.value_or(entry.key()), is_control_token(entry.key())});
      continue;
    }
    if (seen[id] != 0) refuse(file, "is damaged: the token id ", id, " is given twice");
    if (!bytes) refuse(file, "is not a byte-level vocabulary: it has the token \"", entry.key(), "\"");
    seen[id] = 1;
    vocabulary.tokens[id] = std::move(*bytes);
  }
  const auto missing = std::find(seen.begin(), seen.end(), 0);
  if (missing != seen.end()) refuse(file, "is damaged: it lacks token ", missing - seen.begin());
  return vocabulary;
}

Vocabulary parse_tiktoken(const File& file) {
  constexpr int64_t max_bytes = 16 << 20;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (file.size() > max_bytes) fail(ErrorCode::limit, file.name(), ": has over ", max_bytes, " bytes");
  const std::string text = file.read_string(0, file.size());
  Vocabulary vocabulary{file.name()};
  for (size_t start = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = trim(std::string_view(text).substr(start, end - start));
    start = end + 1;
    if (line.empty()) continue;
    const size_t space = line.rfind(' ');
    if (space == std::string_view::npos) refuse_foreign(file, "a tiktoken file");
    vocabulary.tokens.push_back(decode_base64(file, line.substr(0, space)));
    const int64_t id = std::ssize(vocabulary.tokens) - 1;
    if (parse_token_id(file, line.substr(space + 1)) != id) refuse(file, "is damaged: it lacks token ", id);
  }
  return vocabulary;
}

std::string tiktoken_text(std::span<const std::string> tokens) {
  std::string text;
  for (size_t id = 0; id < tokens.size(); ++id) text += concat(encode_base64(tokens[id]), " ", id, "\n");
  return text;
}

std::optional<Vocabulary> read_folder_vocabulary(const std::string& folder) {
  if (const auto file = JsonFile::open_if_present(folder, "tokenizer.json")) return parse_tokenizer_json(file->root());
  if (const auto file = JsonFile::open_if_present(folder, "vocab.json")) {
    return parse_vocabulary(file->root(), read_added_tokens(folder));
  }
  return std::nullopt;
}

}  // namespace pinna
