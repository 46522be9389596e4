// For the benchmarks that go through the public API.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "cli/common/names.h"
#include "core/error.h"
#include "pinna/pinna.h"

namespace pinna::bench {

// None for "auto" too, since a figure has to say what it is of.
inline std::optional<pinna_backend> backend_named(std::string_view name) {
  const auto backend =
      static_cast<pinna_backend>(std::ranges::find(demo::backend_names, name) - demo::backend_names.begin());
  if (backend == PINNA_BACKEND_AUTO || backend == std::ssize(demo::backend_names)) return std::nullopt;
  return backend;
}

inline void check_not_failed(const pinna_event& event) {
  if (event.type == PINNA_EVENT_FAILED) fail(static_cast<ErrorCode>(event.status), event.text);
}

}  // namespace pinna::bench
