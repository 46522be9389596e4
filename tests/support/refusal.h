// Checks that something fails for the right reason.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <initializer_list>
#include <string>

#include "core/error.h"

namespace pinna::test {

// The message has to have each of `phrases`.
inline void check_refused(const std::function<void()>& action, ErrorCode code,
                          std::initializer_list<std::string> phrases) {
  try {
    action();
    FAIL_CHECK("not refused: ", *phrases.begin());
  } catch (const Error& error) {
    const std::string message = error.what();
    INFO(message);
    CHECK(error.code() == code);
    for (const std::string& phrase : phrases) CHECK_MESSAGE(message.find(phrase) != std::string::npos, phrase);
  }
}

}  // namespace pinna::test
