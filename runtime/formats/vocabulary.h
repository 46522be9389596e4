// The vocabulary of a byte-level BPE tokenizer, as Hugging Face stores it.
#pragma once

#include <string>
#include <vector>

#include "formats/json.h"

namespace pinna {

// The bytes of the tokens with ids below `count`, from a vocab.json or from a tokenizer.json's "vocab".
std::vector<std::string> parse_vocabulary(const Json& ids, int count);

}  // namespace pinna
