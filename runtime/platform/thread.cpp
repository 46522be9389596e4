#include "platform/thread.h"

#include "platform/float_environment.h"

#if !defined(_WIN32)
#include <pthread.h>

#include <csignal>
#endif

namespace pinna {

#if !defined(_WIN32)
namespace {

// Blocks asynchronous signals on the calling thread until the end of the scope. The kernel gives a signal that is sent
// to the process to any thread that has not blocked it, so a thread of Pinna's could otherwise take the SIGTERM that
// the app collects with sigwait. Signals that a thread's own fault raises stay as they are, for crash reporters.
class AsyncSignalsBlocked {
 public:
  AsyncSignalsBlocked() {
    sigset_t asynchronous;
    sigfillset(&asynchronous);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT}) sigdelset(&asynchronous, fault);
    pthread_sigmask(SIG_BLOCK, &asynchronous, &saved_);
  }
  ~AsyncSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }
  AsyncSignalsBlocked(const AsyncSignalsBlocked&) = delete;
  AsyncSignalsBlocked& operator=(const AsyncSignalsBlocked&) = delete;

 private:
  sigset_t saved_;
};

}  // namespace
#endif

bool nap() {
#if defined(_WIN32)
  return false;
#else
  std::this_thread::sleep_for(std::chrono::microseconds(20));
  return true;
#endif
}

void spawn_isolated(const std::function<void()>& spawn) {
#if !defined(_WIN32)
  const AsyncSignalsBlocked blocked;
#endif
  const DefaultFloatEnvironment environment;
  spawn();
}

}  // namespace pinna
