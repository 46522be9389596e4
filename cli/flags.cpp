#include "cli/flags.h"

#include <getopt.h>

namespace pinna::demo {
namespace {

constexpr int operand = 1;  // getopt returns this for a word that is not a flag.

// Returns the name of a flag as it was typed: "model" for "--model=base".
std::string_view spelled_name(std::string_view word) {
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  return word.substr(0, word.find('='));
}

}  // namespace

void parse_flags(std::vector<std::string> words, const std::vector<FlagGroup>& groups,
                 std::vector<std::string>& operands) {
  std::vector<option> options;
  std::vector<const Flag*> owners;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      for (const char* name : {flag.short_name, flag.long_name}) {
        if (*name == '\0') continue;
        options.push_back({.name = name, .has_arg = *flag.value_name != '\0' ? required_argument : no_argument});
        owners.push_back(&flag);
      }
    }
  }
  options.push_back({});

  std::vector<char*> pointers(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) pointers[index] = words[index].data();
  const int count = static_cast<int>(words.size());
  while (optind < count) {
    const std::string& word = words[optind];
    int index = 0;
    const int result = getopt_long_only(count, pointers.data(), "-:", options.data(), &index);
    if (result == -1) break;
    if (result == operand) {
      operands.emplace_back(optarg);
      continue;
    }
    if (result == ':') throw UsageError(word + " needs a value");
    // getopt accepts abbreviations. They are refused here, since their meaning would change as flags are added.
    if (result != 0 || spelled_name(word) != options[index].name) throw UsageError("unknown flag " + word);
    const std::string value = optarg != nullptr ? optarg : "";
    try {
      owners[index]->apply(value);
    } catch (const Failure& expected) {
      throw UsageError(fmt::format("{} takes {}, not '{}'", word.substr(0, word.find('=')), expected.what(), value));
    }
  }
  operands.insert(operands.end(), words.begin() + optind, words.end());  // The words after "--" are all operands.
}

std::string flags_help(const std::vector<FlagGroup>& groups) {
  std::string help;
  for (const FlagGroup& group : groups) {
    if (*group.title != '\0') help += fmt::format("\n{}\n", group.title);
    for (const Flag& flag : group.flags) {
      if (*flag.help == '\0') continue;
      const std::string short_name = *flag.short_name != '\0' ? fmt::format("-{},", flag.short_name) : "";
      help += fmt::format("  {:<6}{:<26}{}\n", short_name, fmt::format("--{} {}", flag.long_name, flag.value_name),
                          flag.help);
    }
  }
  return help;
}

}  // namespace pinna::demo
