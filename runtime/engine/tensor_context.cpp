#include "engine/tensor_context.h"

namespace pinna {

TensorContext::Place::Place(std::shared_ptr<TensorContext> context) : context_(std::move(context)) {
  const std::lock_guard lock(context_->mutex_);
  number_ = ++context_->last_number_;
  context_->line_.insert(number_);
}

TensorContext::Place::~Place() {
  const std::lock_guard lock(context_->mutex_);
  context_->line_.erase(number_);
  context_->advanced_.notify_all();
}

TensorContext& TensorContext::Place::wait(const std::stop_token& stop) const {
  std::unique_lock lock(context_->mutex_);
  context_->advanced_.wait(lock, stop, [this] { return *context_->line_.begin() == number_; });
  check_cancelled(stop);
  return *context_;
}

const TensorObject& TensorObject::checked() const {
  if (!made) fail(ErrorCode::invalid_argument, name_of(kind), " ", handle, " could not be made: ", failure);
  return *this;
}

}  // namespace pinna
