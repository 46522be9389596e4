#include "scheduling/slot_pool.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/error.h"

namespace pinna {

SlotPool::SlotPool(int size) : size_(size), free_(size) { std::iota(free_.rbegin(), free_.rend(), 0); }

bool SlotPool::can_serve(const Request& request) const {
  const int free = static_cast<int>(free_.size());
  return waiting_.front() == &request && (free >= request.count + request.leave_free || free == size_);
}

SlotPool::Lease::Lease(SlotPool& pool, Request request) : pool_(pool), request_(std::move(request)) {
  if (request_.count > pool_.size_) fail(ErrorCode::internal, request_.count, " slots asked of ", pool_.size_);
  slots_.reserve(request_.count);
  std::unique_lock lock(pool_.mutex_);
  acquire(lock);
}

SlotPool::Lease::~Lease() {
  const std::lock_guard lock(pool_.mutex_);
  release();
}

bool SlotPool::Lease::has_rival() const {
  return !pool_.waiting_.empty() && pool_.waiting_.front()->priority >= request_.priority;
}

bool SlotPool::Lease::is_wanted() const {
  const std::lock_guard lock(pool_.mutex_);
  return has_rival();
}

void SlotPool::Lease::yield() {
  check_cancelled(request_.stop);
  std::unique_lock lock(pool_.mutex_);
  if (!has_rival()) return;
  release();
  acquire(lock);
}

void SlotPool::Lease::acquire(std::unique_lock<std::mutex>& lock) {
  const auto less_urgent = [this](const Request* other) { return other->priority < request_.priority; };
  const auto place = pool_.waiting_.insert(std::ranges::find_if(pool_.waiting_, less_urgent), &request_);
  pool_.changed_.wait(lock, request_.stop, [this] { return pool_.can_serve(request_); });
  pool_.waiting_.erase(place);
  pool_.changed_.notify_all();
  check_cancelled(request_.stop);
  slots_.assign(pool_.free_.rbegin(), pool_.free_.rbegin() + request_.count);
  pool_.free_.resize(pool_.free_.size() - request_.count);
}

void SlotPool::Lease::release() {
  pool_.free_.insert(pool_.free_.end(), slots_.begin(), slots_.end());
  slots_.clear();
  std::ranges::sort(pool_.free_, std::greater());
  pool_.changed_.notify_all();
}

}  // namespace pinna
