// The vocabulary of a byte-level BPE tokenizer, from Hugging Face's files or from tiktoken's.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/json.h"

namespace pinna {

inline constexpr int32_t max_vocabulary = 1 << 18;

// A token that follows the BPE tokens: a control token such as "<|endoftext|>", or a word that a fine-tune has added.
struct AddedToken {
  std::string text;
  bool special = false;  // A special token is left out of decoded text.
};

struct Vocabulary {
  std::string source;                   // the file that the tokens are from, for messages
  std::vector<std::string> tokens;      // the bytes of each BPE token, by id, up to the first control token
  std::map<int32_t, AddedToken> added;  // by id

  std::optional<int32_t> find_added(std::string_view text) const;
};

// Whether a token has the form "<|name|>".
bool is_control_token(std::string_view text);

// Parses a tokenizer.json.
Vocabulary parse_tokenizer_json(const Json& tokenizer);

// Parses a vocab.json, which maps each token to its id. `added` are the tokens that other files list.
Vocabulary parse_vocabulary(const Json& ids, std::map<int32_t, AddedToken> added = {});

// Parses a .tiktoken file, in which each line has a token in base64 and its id. Such a file lists no added tokens.
Vocabulary parse_tiktoken(const File& file);

// Returns the text of a .tiktoken file with these tokens.
std::string tiktoken_text(std::span<const std::string> tokens);

// Reads a folder's tokenizer.json, or else its vocab.json with the files of added tokens beside it. The result is empty
// if the folder has neither.
std::optional<Vocabulary> read_folder_vocabulary(const std::string& folder);

}  // namespace pinna
