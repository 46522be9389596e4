// Where each input's outputs go, settled before any work starts.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace pinna::demo {

// For each input, its outputs' path less the extension, or "-" for standard output. Fails if an output cannot be
// written, or would replace an input or another output.
std::vector<std::string> plan_outputs(const Arguments& arguments, const std::vector<std::string>& extensions);

}  // namespace pinna::demo
