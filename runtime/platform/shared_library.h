// A driver's library, opened by name at run time so that the binary also runs where it is missing.
#pragma once

#include <string>

namespace pinna {

// The library stays loaded for good: drivers start threads and register exit handlers that outlive their users.
class SharedLibrary {
 public:
  // Fails as `unavailable`, with the system's reason.
  explicit SharedLibrary(const std::string& name);

  // Null if the library has no such symbol.
  void* find(const char* symbol) const;

 private:
  void* handle_;
};

}  // namespace pinna
