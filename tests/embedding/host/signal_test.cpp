// Signals that are sent to the process go to the app's threads, never to Pinna's.
#include <unistd.h>

#include <csignal>

#include "embedding/host/host_app.h"
#include "platform/thread.h"

namespace pinna::test {
namespace {

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST_CASE("a new thread blocks asynchronous signals but not faults, and its starter's mask is unchanged") {
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD, SIGALRM, SIGUSR1, SIGRTMIN + 1, SIGSEGV, SIGBUS, SIGFPE}) {
    CAPTURE(signal);
    const bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE;
    const bool blocked_before = is_blocked(signal);
    bool blocked_in_thread = is_fault;
    start_thread([&] { blocked_in_thread = is_blocked(signal); }).join();
    CHECK(blocked_in_thread == !is_fault);
    CHECK(start_async([signal] { return is_blocked(signal); }).get() == !is_fault);
    CHECK(is_blocked(signal) == blocked_before);
  }
}

TEST_CASE("an app that blocks SIGTERM after a load receives it with sigwait") {
  HostApp app;
  REQUIRE(app.finish(app.tiny.job).status == PINNA_OK);
  const pinna_job job = app.start(spoken_command());

  sigset_t terminate, earlier;
  sigemptyset(&terminate);
  sigaddset(&terminate, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &terminate, &earlier);
  // If a thread of Pinna's left the signal unblocked, its default action would end this process here.
  kill(getpid(), SIGTERM);
  CHECK(app.finish(job).status == PINNA_OK);
  int received = 0;
  sigwait(&terminate, &received);
  CHECK(received == SIGTERM);
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

}  // namespace
}  // namespace pinna::test
