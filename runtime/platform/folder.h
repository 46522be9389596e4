// Lists a folder.
#pragma once

#include <string>
#include <vector>

namespace pinna {

// Returns the names in a folder in sorted order, or none if it cannot be read.
std::vector<std::string> names_in(const std::string& folder);

}  // namespace pinna
