#include "compute/polling.h"

#include <algorithm>
#include <utility>

#include "platform/thread.h"

namespace pinna {
namespace {

using namespace std::chrono_literals;

// The poller stays awake from this long before the expected end, which is more than a nap lasts, until this long after.
constexpr auto awake_before = 120us;
constexpr auto awake_after = 100us;
// A longer wait is left to the driver.
constexpr auto polling_time = 4ms;

}  // namespace

// The histories are kept in the order of their last use, and the oldest makes room for new work.
void GpuPoller::submitted(const void* work) {
  auto* const history = std::ranges::find(histories_.data(), &histories_.back(), work, &History::work);
  if (history->work != work) *history = {work};
  std::rotate(histories_.data(), history, history + 1);
  has_new_work_ = true;
}

void GpuPoller::poll(GpuWait wait, const std::function<bool()>& is_done) {
  const bool is_urgent = wait == GpuWait::for_all;
  const bool has_history = is_urgent && std::exchange(has_new_work_, false);
  const Clock::duration expected = has_history ? histories_.front().duration : Clock::duration{};
  const Clock::time_point start = Clock::now();
  // This is when the work was last seen unfinished. The end of a long nap would overstate its time, and the next wait
  // might then sleep through the end again.
  Clock::duration waited{};
  while (!is_done()) {
    waited = Clock::now() - start;
    if (is_urgent && waited > expected - awake_before && waited < expected + awake_after) continue;
    if (waited > polling_time || !nap()) break;
  }
  if (has_history) histories_.front().duration = waited;
}

}  // namespace pinna
