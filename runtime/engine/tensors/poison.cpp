#include "engine/tensors/poison.h"

#include "core/error.h"

namespace pinna {

void Region::cover(const Tensor& tensor) {
  begin_ = tensor.offset;
  end_ = begin_ + tensor.bytes();
}

void Region::poison(const std::string& cause) {
  if (begin_ == end_) return;
  clear_poison();
  // When one failure causes the next, the first message is passed on unchanged, so that it does not grow each time.
  constexpr std::string_view opening = "an earlier job left a tensor unwritten: ";
  poisoned_->emplace(end_, PoisonedRange{begin_, cause.starts_with(opening) ? cause : concat(opening, cause)});
}

void Region::clear_poison() {
  if (begin_ == end_) return;
  for (auto at = poisoned_->upper_bound(begin_); at != poisoned_->end() && at->second.begin < end_;) {
    auto& [end, range] = *at;
    if (range.begin < begin_) poisoned_->emplace(begin_, range);
    if (end > end_) {
      range.begin = end_;
      return;
    }
    at = poisoned_->erase(at);
  }
}

void Region::check() const {
  const auto first = poisoned_->upper_bound(begin_);
  if (begin_ == end_ || first == poisoned_->end() || first->second.begin >= end_) return;
  fail(ErrorCode::invalid_argument, first->second.cause);
}

std::shared_ptr<DependencyLog::Entry> DependencyLog::append(Entry entry) {
  const std::lock_guard lock(mutex_);
  return entries_.emplace_back(std::make_shared<Entry>(std::move(entry)));
}

void DependencyLog::begin(const Entry& job) {
  retire_before(job);
  if (!job.accesses) return;
  for (const auto& [region, written] : *job.accesses) {
    if (written) {
      region->clear_poison();
    } else {
      region->check();
    }
  }
}

void DependencyLog::retire_before(const Entry& job) {
  const std::lock_guard lock(mutex_);
  for (; entries_.front().get() != &job; entries_.pop_front()) {
    const Entry& earlier = *entries_.front();
    if (!earlier.accesses) continue;
    for (const auto& [region, written] : *earlier.accesses) {
      if (written) region->poison(earlier.failure);
    }
  }
}

}  // namespace pinna
