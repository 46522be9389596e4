#include "decoding/biasing.h"

#include <set>

#include "core/error.h"
#include "core/text.h"

namespace pinna {
namespace {

// A first token is often a word in its own right, so it gets less bias than those that tell the phrase apart.
constexpr PhraseBias beam_bias{.first_token = 3.5F, .later_tokens = 4.0F, .backoff_penalty = true};
constexpr PhraseBias lone_bias{.first_token = 1.5F, .later_tokens = 4.0F};

std::string capitalised(std::string text, bool every_word) {
  for (size_t index = 0; index < text.size(); ++index) {
    const bool starts_word = index == 0 || (every_word && (text[index - 1] == ' ' || text[index - 1] == '-'));
    if (starts_word && text[index] >= 'a' && text[index] <= 'z') text[index] += 'A' - 'a';
  }
  return text;
}

std::set<std::string> spellings_of(const std::string& phrase) {
  std::set<std::string> spellings = {concat(" ", phrase), concat(" ", capitalised(phrase, false))};
  // A list may be kept in capitals, which the model would use only for an acronym.
  const bool all_capitals = phrase.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
  if (all_capitals) spellings.insert(concat(" ", capitalised(lower_case(phrase), true)));
  // Scripts that put no space before a word, such as Thai and Chinese, take three or more bytes a character in UTF-8.
  if (static_cast<unsigned char>(phrase.front()) >= 0xe0) spellings.insert(phrase);
  return spellings;
}

}  // namespace

TokenAutomaton biasing_automaton(const TextCodec& codec, std::span<const std::string> phrases, bool beams) {
  std::vector<TokenIds> spelt;
  for (const std::string& phrase : phrases) {
    if (trim(phrase).empty()) continue;
    for (const std::string& spelling : spellings_of(std::string(trim(phrase)))) {
      spelt.push_back(codec.encode(spelling));
    }
  }
  return bias_phrases(spelt, beams ? beam_bias : lone_bias);
}

}  // namespace pinna
