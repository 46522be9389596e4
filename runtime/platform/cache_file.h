// A file in the cache folder, such as a pipeline cache. A driver may crash on damaged cache data, so the file carries
// checksums that are verified here. A cache only saves time, so no function here reports a failure.
#pragma once

#include <string>

namespace pinna {

// Returns the contents, or an empty string if the file is missing, damaged, or was written with another `identity`.
std::string read_cache_file(const std::string& path, const std::string& identity);
// Creates the folder if it is missing, and replaces the file atomically.
void write_cache_file(const std::string& path, const std::string& identity, const std::string& contents);
void remove_cache_file(const std::string& path);

}  // namespace pinna
