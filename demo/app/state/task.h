// Long work that is not the engine's: a download, or reading a file to show it.
#pragma once

#include <sys/resource.h>

#include <atomic>
#include <exception>
#include <functional>
#include <string>
#include <thread>

namespace pinna::demo {

// Destroying it asks the work to stop, and waits: so a frame gives an unfinished one to a Worker to discard.
class Task {
 public:
  explicit Task(std::function<void(const std::stop_token&)> work)
      : thread_([this, work = std::move(work)](const std::stop_token& stop) {
          setpriority(PRIO_PROCESS, 0, background_niceness);  // of this thread alone, and what it starts
          try {
            work(stop);
          } catch (const std::exception& failure) {
            error_ = failure.what();
          }
          finished_ = true;
        }) {}

  bool finished() const { return finished_; }
  // Once it has finished: what it threw, or empty.
  const std::string& error() const { return error_; }

 private:
  static constexpr int background_niceness = 10;

  std::atomic<bool> finished_ = false;
  std::string error_;
  std::jthread thread_;
};

}  // namespace pinna::demo
