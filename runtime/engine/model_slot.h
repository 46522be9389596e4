// What a model's handle stands for, from the start of its load on.
#pragma once

#include <condition_variable>
#include <mutex>

#include "core/error.h"
#include "models/speech_model.h"

namespace pinna {

class ModelSlot {
 public:
  void fill(std::shared_ptr<SpeechModel> model) {
    const std::lock_guard lock(mutex_);
    model_ = std::move(model);
    settled_.notify_all();
  }

  void abandon(std::exception_ptr failure) {
    const std::lock_guard lock(mutex_);
    failure_ = std::move(failure);
    settled_.notify_all();
  }

  // Waits for the load, and fails as it did. The model lasts as long as the slot.
  SpeechModel& wait(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    settled_.wait(lock, stop, [this] { return model_ || failure_; });
    check_cancelled(stop);
    if (failure_) std::rethrow_exception(failure_);
    return *model_;
  }

  // Null until it is loaded.
  const SpeechModel* loaded() {
    const std::lock_guard lock(mutex_);
    return model_.get();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any settled_;
  std::shared_ptr<SpeechModel> model_;
  std::exception_ptr failure_;
};

}  // namespace pinna
