#include "platform/process.h"

#if defined(_WIN32)
#include <windows.h>
#else
#include <unistd.h>

#include <cerrno>
#include <csignal>
#endif

namespace pinna {

int64_t process_id() noexcept {
#if defined(_WIN32)
  return GetCurrentProcessId();
#else
  return getpid();
#endif
}

bool process_is_running(int64_t id) noexcept {
#if defined(_WIN32)
  HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(id));
  if (process == nullptr) return GetLastError() == ERROR_ACCESS_DENIED;
  const bool running = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
  CloseHandle(process);
  return running;
#else
  return kill(static_cast<pid_t>(id), 0) == 0 || errno == EPERM;  // Signal 0 is not sent: it only checks the ID.
#endif
}

}  // namespace pinna
