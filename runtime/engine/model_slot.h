// The state behind a model's handle: first a load in progress, and then either the model or the load's failure.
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
    load_ended_.notify_all();
  }

  void abandon(std::exception_ptr failure) {
    const std::lock_guard lock(mutex_);
    failure_ = std::move(failure);
    load_ended_.notify_all();
  }

  // Waits for the load to end, and rethrows its failure if it failed. The model lasts as long as the slot.
  SpeechModel& wait(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    load_ended_.wait(lock, stop, [this] { return model_ || failure_; });
    check_cancelled(stop);
    if (failure_) std::rethrow_exception(failure_);
    return *model_;
  }

  // Returns the model, or null unless the load has succeeded.
  const SpeechModel* loaded() {
    const std::lock_guard lock(mutex_);
    return model_.get();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any load_ended_;
  std::shared_ptr<SpeechModel> model_;
  std::exception_ptr failure_;
};

}  // namespace pinna
