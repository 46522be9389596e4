// Decides where each input's outputs go, before any work starts.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace pinna::demo {

struct PlannedOutput {
  // Returns `stem`, or fails with `obstacle` if there is one.
  const std::string& usable_stem() const;

  std::string stem;      // This is the outputs' path without the extension, or "-" for standard output.
  std::string obstacle;  // This says why an output cannot be written, or which file it would replace.
};

// Returns an entry for each input. An obstacle normally fails only its own input, later. It fails this call instead if
// it lies in --output-dir or an -of name, or if there is only one input.
std::vector<PlannedOutput> plan_outputs(const Arguments& arguments, const std::vector<std::string>& extensions);

}  // namespace pinna::demo
