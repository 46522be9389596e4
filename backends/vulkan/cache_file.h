// A file of compiled pipelines. Drivers trust what they are given, so it is checked here. A cache only saves time:
// neither function fails.
#pragma once

#include <string>

namespace pinna::vulkan {

// Empty if the file is missing or damaged, or was written for another identity.
std::string read_cache_file(const std::string& path, const std::string& identity);
// Creates the folder if need be, and replaces the file in one step.
void write_cache_file(const std::string& path, const std::string& identity, const std::string& contents);

}  // namespace pinna::vulkan
