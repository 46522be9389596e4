// Templates of voice commands, such as `give {amount: 1..999} {item: gold|arrows} [please]`. Each becomes an acyclic
// automaton whose paths are its phrases. docs/commands.md has the syntax.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinna {

struct CommandTemplate {
  struct Range {
    int64_t lowest = 0;
    int64_t highest = 0;
  };

  // An arc stands for its text, which may be empty, or for any number of its range.
  struct Arc {
    int from = 0;
    int to = 0;
    std::string text;  // This keeps the template's own spaces, so that a phrase is its arcs' texts run together.
    std::optional<Range> numbers;
    std::string slot;  // If this is not empty, the arc gives the value of the slot with this name.
  };

  // Returns the greatest and the least sum of `length` over the arcs of one phrase.
  int64_t longest(const std::function<int64_t(const Arc&)>& length) const;
  int64_t shortest(const std::function<int64_t(const Arc&)>& length) const;

  // Returns one of the phrases. Consecutive indices give different alternatives, and numbers from all over the ranges.
  std::string example(int index) const;

  // Every phrase leads from state 0 to the last state. Each arc comes after all those that lead to its start.
  std::vector<Arc> arcs;
  int states = 1;
};

// Parses a template on each line, and skips blank lines and those that start with `#`. A wrong one fails as
// `invalid_argument` or `limit`, with its line and column.
std::vector<CommandTemplate> parse_command_templates(std::string_view text);

}  // namespace pinna
