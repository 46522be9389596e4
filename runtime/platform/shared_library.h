// A driver's library, opened by name at run time so that the binary also runs where it is missing.
#pragma once

#include <span>

namespace pinna {

// The library is never unloaded, because a driver starts threads and registers exit handlers that outlive its users.
class SharedLibrary {
 public:
  // Opens the first of the names that loads. Fails as `unavailable`, with the system's reason for the last.
  explicit SharedLibrary(std::span<const char* const> names);

  // Returns the symbol's address, or null if the library has no such symbol.
  void* find(const char* symbol) const;

 private:
  void* handle_ = nullptr;
};

}  // namespace pinna
