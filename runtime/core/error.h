// The one way to fail inside the library. The C ABI turns an Error into a status and a sentence.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace pinna {

// The values are those of pinna_status.
enum class ErrorCode {
  invalid_argument = 1,
  file = 2,           // cannot be opened or read
  model_format = 3,   // not a model, or a damaged one
  audio_format = 4,   // not audio that can be decoded here
  unavailable = 5,    // a back end, device or part that this machine or build lacks
  out_of_memory = 6,  // on the host or on a device
  device = 7,         // the driver failed, or the device was lost
  limit = 8,          // past a stated limit
  cancelled = 9,
  internal = 10,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

// Joins strings and integers.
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

// Throws an Error whose message names the cause, in lower case and without a full stop, so that callers can add to it.
template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

}  // namespace pinna
