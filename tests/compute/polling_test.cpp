#include "compute/polling.h"

#include <doctest/doctest.h>

namespace pinna::test {
namespace {

TEST_CASE("polling ends at once when the work is done, and leaves work that goes on to the driver") {
  GpuPoller poller;
  const int work = 0;
  for (const GpuWait wait : {GpuWait::for_all, GpuWait::for_all, GpuWait::for_earlier}) {
    poller.submitted(&work);
    int polls = 0;
    poller.poll(wait, [&] { return ++polls > 0; });
    CHECK(polls == 1);

    poller.submitted(&work);
    poller.poll(wait, [&] { return ++polls < 0; });
    CHECK(polls > 1);
  }
}

}  // namespace
}  // namespace pinna::test
