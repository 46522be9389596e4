// A live stream's share of the time: work is paid for by resting afterwards.
#pragma once

#include <algorithm>
#include <chrono>

namespace pinna {

// So that final results are not late, they may run into debt, and only spare passes wait for what spare passes owe.
class Budget {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Budget(float share) : share_(share) {}

  Clock::time_point next_spare_work() const { return all_paid_at_ - spare_credit; }
  Clock::time_point next_needed_work() const { return needed_paid_at_ - needed_credit; }

  void charge_spare_work(Clock::time_point from, Clock::time_point to) { charge(all_paid_at_, from, to); }

  void charge_needed_work(Clock::time_point from, Clock::time_point to) {
    charge(all_paid_at_, from, to);
    charge(needed_paid_at_, from, to);
  }

 private:
  static constexpr std::chrono::milliseconds spare_credit{20};
  static constexpr std::chrono::milliseconds needed_credit{2000};

  void charge(Clock::time_point& paid_at, Clock::time_point from, Clock::time_point to) const {
    paid_at = std::max(paid_at, from) + std::chrono::duration_cast<Clock::duration>((to - from) / share_);
  }

  double share_;
  Clock::time_point all_paid_at_;
  Clock::time_point needed_paid_at_;
};

}  // namespace pinna
