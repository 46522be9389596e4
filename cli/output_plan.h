// Where each input's outputs go, settled before any work starts.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace pinna::demo {

struct PlannedOutput {
  // The outputs' path less the extension, or "-" for standard output. Fails if there is an obstacle.
  const std::string& usable_stem() const;

  std::string stem;
  std::string obstacle;  // why an output cannot be written, or would replace an input or another output
};

// One for each input. Fails at once if the obstacle is in --output-dir or an -of, or is that of the only input.
std::vector<PlannedOutput> plan_outputs(const Arguments& arguments, const std::vector<std::string>& extensions);

}  // namespace pinna::demo
