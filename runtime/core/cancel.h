// Cancellation is cooperative: long work calls check_cancelled with its job's stop token every few milliseconds.
#pragma once

#include <stop_token>

#include "core/error.h"

namespace pinna {

inline void check_cancelled(const std::stop_token& stop) {
  if (stop.stop_requested()) fail(ErrorCode::cancelled, "the job was cancelled");
}

}  // namespace pinna
