#include "models/whisper/boost.h"

#include <set>

#include "core/error.h"
#include "core/text.h"

namespace pinna::whisper {
namespace {

// In nats. A first token is often a word in its own right, so it gets less than those that tell the phrase apart.
constexpr Bonuses beam_bonuses{.first = 3.5F, .later = 4.0F, .repay = true};
constexpr Bonuses lone_bonuses{.first = 1.5F, .later = 4.0F};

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
  // From U+0E00 on are the scripts that put no space before a word.
  if (static_cast<unsigned char>(phrase.front()) >= 0xe0) spellings.insert(phrase);
  return spellings;
}

}  // namespace

TokenAutomaton boost_automaton(const Tokenizer& tokenizer, std::span<const std::string> phrases, bool beams) {
  std::vector<TokenIds> spelt;
  for (const std::string& phrase : phrases) {
    if (trim(phrase).empty()) continue;
    for (const std::string& spelling : spellings_of(std::string(trim(phrase)))) {
      spelt.push_back(tokenizer.encode(spelling));
    }
  }
  return favour_phrases(spelt, beams ? beam_bonuses : lone_bonuses);
}

}  // namespace pinna::whisper
