// A thread for long work outside the engine, such as a download or the decoding of a file for display.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <string>
#include <thread>

#include "cli/common/platform/system.h"

namespace pinna::demo {

// The destructor asks the work to stop and waits for it. So the frame loop hands an unfinished Task to Worker::discard
// instead of destroying it.
class Task {
 public:
  explicit Task(std::function<void(const std::stop_token&)> work)
      : thread_([this, work = std::move(work)](const std::stop_token& stop) {
          lower_thread_priority();
          try {
            work(stop);
          } catch (const std::exception& failure) {
            error_ = failure.what();
          }
          finished_ = true;
        }) {}

  bool finished() const { return finished_; }
  // Once the task has finished, this returns the message of the exception that it threw, or an empty string.
  const std::string& error() const { return error_; }

 private:
  std::atomic<bool> finished_ = false;
  std::string error_;
  std::jthread thread_;
};

}  // namespace pinna::demo
