// The programs report an error by throwing a Failure. Its message names the cause, starts in lower case and has no
// final full stop.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace pinna::demo {

class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> pattern, Values&&... values) {
  throw Failure(fmt::format(pattern, std::forward<Values>(values)...));
}

// Reports a failed system call, as in "cannot write a.txt: No space left on device".
[[noreturn]] inline void fail_to(const char* action, const std::string& path, int error = errno) {
  fail("cannot {} {}: {}", action, path, std::generic_category().message(error));
}

}  // namespace pinna::demo
