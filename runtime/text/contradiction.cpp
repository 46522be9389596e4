#include "text/contradiction.h"

#include <algorithm>
#include <array>

namespace pinna {
namespace {

using WordPair = std::pair<std::string_view, std::string_view>;

// The normaliser splits "don't" into "don" and "t".
constexpr auto negations = std::to_array<std::string_view>(
    {"no", "not", "t", "never", "none", "nothing", "nobody", "neither", "cannot", "dont", "without", "minus"});

constexpr auto homophones = std::to_array<WordPair>({{"won", "1"},
                                                     {"to", "2"},
                                                     {"too", "2"},
                                                     {"for", "4"},
                                                     {"fore", "4"},
                                                     {"ate", "8"},
                                                     {"know", "no"},
                                                     {"tee", "t"},
                                                     {"tea", "t"}});

constexpr auto opposites = std::to_array<WordPair>(
    {{"on", "off"},          {"up", "down"},        {"in", "out"},          {"left", "right"},
     {"north", "south"},     {"east", "west"},      {"forward", "back"},    {"forward", "backward"},
     {"front", "back"},      {"top", "bottom"},     {"over", "under"},      {"above", "below"},
     {"inside", "outside"},  {"to", "from"},        {"open", "close"},      {"open", "shut"},
     {"start", "stop"},      {"go", "stop"},        {"begin", "end"},       {"play", "pause"},
     {"resume", "pause"},    {"show", "hide"},      {"buy", "sell"},        {"give", "take"},
     {"push", "pull"},       {"add", "remove"},     {"save", "load"},       {"raise", "lower"},
     {"enter", "exit"},      {"attack", "defend"},  {"advance", "retreat"}, {"accept", "reject"},
     {"accept", "decline"},  {"allow", "deny"},     {"confirm", "cancel"},  {"hire", "fire"},
     {"next", "previous"},   {"first", "last"},     {"before", "after"},    {"more", "less"},
     {"high", "low"},        {"higher", "lower"},   {"fast", "slow"},       {"faster", "slower"},
     {"hot", "cold"},        {"heat", "cool"},      {"warmer", "cooler"},   {"louder", "quieter"},
     {"brighter", "darker"}, {"bigger", "smaller"}, {"maximum", "minimum"}, {"true", "false"},
     {"yes", "no"},          {"on", "down"},        {"off", "up"}});

// Two words are opposites too if they are one stem after these prefixes, as "lock" and "unlock" are.
constexpr auto opposite_prefixes = std::to_array<WordPair>({{"", "un"},
                                                            {"", "de"},
                                                            {"", "dis"},
                                                            {"en", "dis"},
                                                            {"en", "de"},
                                                            {"in", "de"},
                                                            {"in", "ex"},
                                                            {"im", "ex"},
                                                            {"up", "down"}});

constexpr auto ordinals =
    std::to_array<std::string_view>({"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth",
                                     "ninth", "tenth", "eleventh", "twelfth"});

// Returns the words of each text that lie outside their longest common subsequence.
std::pair<Words, Words> differences(const Words& one, const Words& other) {
  std::vector common(one.size() + 1, std::vector<size_t>(other.size() + 1));  // This is for each pair of suffixes.
  for (size_t i = one.size(); i-- > 0;) {
    for (size_t j = other.size(); j-- > 0;) {
      common[i][j] = one[i] == other[j] ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    }
  }
  std::pair<Words, Words> left;
  for (size_t i = 0, j = 0; i < one.size() || j < other.size();) {
    if (i < one.size() && j < other.size() && one[i] == other[j]) {
      ++i;
      ++j;
    } else if (j == other.size() || (i < one.size() && common[i + 1][j] >= common[i][j + 1])) {
      left.first.push_back(one[i++]);
    } else {
      left.second.push_back(other[j++]);
    }
  }
  return left;
}

// Writes the words that sound the same in one way.
Words by_sound(Words words) {
  for (const auto& [word, same] : homophones) std::ranges::replace(words, word, std::string(same));
  return words;
}

bool is_negation(const std::string& word) { return std::ranges::count(negations, word) > 0; }

bool is_opposite(std::string_view one, std::string_view other) {
  const auto shares_stem = [&](const WordPair& prefixes) {
    return one.starts_with(prefixes.first) && other.starts_with(prefixes.second) &&
           one.substr(prefixes.first.size()) == other.substr(prefixes.second.size());
  };
  if (one != other && std::ranges::count(ordinals, one) > 0 && std::ranges::count(ordinals, other) > 0) return true;
  return std::ranges::count(opposites, WordPair(one, other)) > 0 || std::ranges::any_of(opposite_prefixes, shares_stem);
}

}  // namespace

bool contradicts(const Words& heard, const Words& phrase) {
  const auto [only_heard, unheard] = differences(heard, phrase);
  for (const std::string& one : only_heard) {
    for (const std::string& other : unheard) {
      if (is_opposite(one, other) || is_opposite(other, one)) return true;
    }
  }
  const auto negates = [](const Words& words, const Words& other) {
    return std::ranges::any_of(words, is_negation) && std::ranges::none_of(by_sound(other), is_negation);
  };
  if (negates(only_heard, unheard) || negates(unheard, only_heard)) return true;
  return !differences(digit_runs(only_heard), digit_runs(by_sound(unheard))).first.empty();
}

}  // namespace pinna
