#include "platform/process.h"

#if defined(_WIN32)
#include <windows.h>
#else
#include <unistd.h>
#endif

namespace pinna {

int64_t process_id() noexcept {
#if defined(_WIN32)
  return GetCurrentProcessId();
#else
  return getpid();
#endif
}

}  // namespace pinna
