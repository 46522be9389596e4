#include "platform/folder.h"

#include <algorithm>

#include "platform/native_path.h"

namespace pinna {

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(native_path(folder), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::u8string name = entry->path().filename().u8string();
    names.emplace_back(name.begin(), name.end());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace pinna
