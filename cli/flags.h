// A table of command-line flags, which both parses and explains them. Short flags may have several letters, as
// whisper-cli's do.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/common/failure.h"

namespace pinna::demo {

// The command line is wrong.
class UsageError : public Failure {
 public:
  using Failure::Failure;
};

struct Flag {
  const char* short_name;  // without its dash; may be empty
  const char* long_name;
  const char* value_name;  // empty if it takes no value
  const char* help;        // empty to leave it out of the help
  // Fails with what it expected instead.
  std::function<void(const std::string& value)> apply;
};

struct FlagGroup {
  const char* title;
  std::vector<Flag> flags;
};

// Applies the flags in order, and appends the other words to `operands`. The first word is skipped.
void parse_flags(std::span<char*> words, const std::vector<FlagGroup>& groups, std::vector<std::string>& operands);

std::string flags_help(const std::vector<FlagGroup>& groups);

}  // namespace pinna::demo
