#include "core/thread_priority.h"

#if defined(_WIN32)
#include <windows.h>
#elif defined(__APPLE__)
#include <pthread.h>
#else
#include <sys/resource.h>
#endif

namespace pinna {

void lower_thread_priority() {
#if defined(_WIN32)
  SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL);
#elif defined(__APPLE__)
  pthread_set_qos_class_self_np(QOS_CLASS_UTILITY, 0);
#else
  // Linux keeps a nice value for each thread, and 0 names the caller. A thread inherits its creator's value, so this
  // sets a level instead of taking a step.
  constexpr int low_priority = 10;
  if (getpriority(PRIO_PROCESS, 0) < low_priority) setpriority(PRIO_PROCESS, 0, low_priority);
#endif
}

}  // namespace pinna
