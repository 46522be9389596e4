#include "engine/tensors/poison.h"

#include "core/error.h"

namespace pinna {

void Region::cover(const Tensor& tensor) {
  begin_ = tensor.offset;
  end_ = begin_ + tensor.bytes();
}

void Region::spoil(const std::string& cause) {
  if (begin_ == end_) return;
  mend();
  // A chain of failures repeats its first cause, and so does not grow.
  constexpr std::string_view opening = "an earlier job left a tensor unwritten: ";
  spoiled_->emplace(end_, Stretch{begin_, cause.starts_with(opening) ? cause : concat(opening, cause)});
}

void Region::mend() {
  if (begin_ == end_) return;
  for (auto at = spoiled_->upper_bound(begin_); at != spoiled_->end() && at->second.begin < end_;) {
    auto& [end, stretch] = *at;
    if (stretch.begin < begin_) spoiled_->emplace(begin_, stretch);
    if (end > end_) {
      stretch.begin = end_;
      return;
    }
    at = spoiled_->erase(at);
  }
}

void Region::check() const {
  const auto first = spoiled_->upper_bound(begin_);
  if (begin_ == end_ || first == spoiled_->end() || first->second.begin >= end_) return;
  fail(ErrorCode::invalid_argument, first->second.cause);
}

std::shared_ptr<Ledger::Entry> Ledger::enter(Entry entry) {
  const std::lock_guard lock(mutex_);
  return entries_.emplace_back(std::make_shared<Entry>(std::move(entry)));
}

void Ledger::begin(const Entry& job) {
  settle_before(job);
  if (!job.accesses) return;
  for (const auto& [region, written] : *job.accesses) {
    if (written) {
      region->mend();
    } else {
      region->check();
    }
  }
}

void Ledger::settle_before(const Entry& job) {
  const std::lock_guard lock(mutex_);
  for (; entries_.front().get() != &job; entries_.pop_front()) {
    const Entry& earlier = *entries_.front();
    if (!earlier.accesses) continue;
    for (const auto& [region, written] : *earlier.accesses) {
      if (written) region->spoil(earlier.failure);
    }
  }
}

}  // namespace pinna
