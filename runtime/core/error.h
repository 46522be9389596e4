// Code inside the library fails by throwing an Error, which the C ABI turns into a status and a message. A comment that
// says "fails as `file`" means that the function throws an Error with that code.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace pinna {

// The values and their meanings are those of pinna_status, which pinna.h documents.
enum class ErrorCode {
  invalid_argument = 1,
  file = 2,
  model_format = 3,
  audio_format = 4,
  unavailable = 5,
  out_of_memory = 6,
  device = 7,
  limit = 8,
  cancelled = 9,
  internal = 10,
  script_mismatch = 12,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

// Concatenates strings and integers, which are written in decimal.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      text += std::to_string(part);
    } else {
      text += std::string_view(part);
    }
  };
  (append(parts), ...);
  return text;
}

// Throws an Error whose message is the concatenated parts. A message names the cause, in lower case and without a full
// stop, so that callers can embed it in a longer one.
template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

}  // namespace pinna
