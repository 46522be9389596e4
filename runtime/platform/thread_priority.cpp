#include "platform/thread_priority.h"

#if defined(_WIN32)
#include <windows.h>
#elif defined(__APPLE__)
#include <pthread.h>
#else
#include <sys/resource.h>
#endif

namespace pinna {

#if defined(_WIN32)

bool has_low_priority() { return GetThreadPriority(GetCurrentThread()) <= THREAD_PRIORITY_BELOW_NORMAL; }
void lower_thread_priority() { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL); }

#elif defined(__APPLE__)

bool has_low_priority() { return qos_class_self() == QOS_CLASS_UTILITY; }
void lower_thread_priority() { pthread_set_qos_class_self_np(QOS_CLASS_UTILITY, 0); }

#else

// Linux keeps a nice value for each thread, and the ID 0 names the calling thread. The value is set absolutely, not
// raised by a step, because a thread inherits its creator's value and steps would add up.
constexpr int low_nice_value = 10;

bool has_low_priority() { return getpriority(PRIO_PROCESS, 0) >= low_nice_value; }

void lower_thread_priority() {
  if (!has_low_priority()) setpriority(PRIO_PROCESS, 0, low_nice_value);
}

#endif

}  // namespace pinna
