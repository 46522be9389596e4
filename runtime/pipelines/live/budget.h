// Limits the share of the time that a live stream keeps the device busy. Work is paid for by resting afterwards.
#pragma once

#include <algorithm>
#include <chrono>

namespace pinna {

// Final results must not be late, so the work that they need may run two seconds ahead of its share. It also never
// waits for the rest that speculative passes have yet to take.
class Budget {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Budget(float share) : share_(share) {}

  Clock::time_point next_speculative_work() const { return all_paid_at_ - speculative_credit; }
  Clock::time_point next_needed_work() const { return needed_paid_at_ - needed_credit; }

  void charge_speculative_work(Clock::time_point from, Clock::time_point to) { charge(all_paid_at_, from, to); }

  void charge_needed_work(Clock::time_point from, Clock::time_point to) {
    charge(all_paid_at_, from, to);
    charge(needed_paid_at_, from, to);
  }

 private:
  static constexpr std::chrono::milliseconds speculative_credit{20};
  static constexpr std::chrono::milliseconds needed_credit{2000};

  void charge(Clock::time_point& paid_at, Clock::time_point from, Clock::time_point to) const {
    paid_at = std::max(paid_at, from) + std::chrono::duration_cast<Clock::duration>((to - from) / share_);
  }

  double share_;
  Clock::time_point all_paid_at_;
  Clock::time_point needed_paid_at_;
};

}  // namespace pinna
