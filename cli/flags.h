// One table of flags drives both the parsing of the command line and the help text. A short flag may have several
// letters, as whisper-cli's do.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/common/failure.h"

namespace pinna::demo {

// This is thrown when the command line itself is wrong, which gives the exit status 2.
class UsageError : public Failure {
 public:
  using Failure::Failure;
};

struct Flag {
  const char* short_name;  // Names are written without dashes, and the short one may be empty.
  const char* long_name;
  const char* value_name;  // This is empty if the flag takes no value.
  const char* help;        // An empty text hides the flag from --help.
  // For a bad value, this throws a Failure that says what was expected, such as "a whole number".
  std::function<void(const std::string& value)> apply;
};

struct FlagGroup {
  const char* title;
  std::vector<Flag> flags;
};

// Applies the flags in order, and appends the other words to `operands`. The first word is skipped, since
// it is the name of the program or the subcommand.
void parse_flags(std::vector<std::string> words, const std::vector<FlagGroup>& groups,
                 std::vector<std::string>& operands);

std::string flags_help(const std::vector<FlagGroup>& groups);

}  // namespace pinna::demo
