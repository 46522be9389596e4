// Paces work on a GPU that the app also uses, for example to draw its frames. A driver shares time evenly between the
// contexts that have work, so slices that were submitted back to back would double the time of every frame.
//
// No API tells whether a GPU is busy. The pacer therefore times a probe: a trivial kernel, which comes back late when
// another context has the GPU.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>

#include "compute/program.h"

namespace pinna {

class GpuPacer {
 public:
  using Clock = std::chrono::steady_clock;

  explicit GpuPacer(Device& device, std::function<Clock::time_point()> now = Clock::now)
      : device_(device), now_(std::move(now)) {}

  // Returns whether probes have found the GPU busy lately: within the last second, or less if that happened only once.
  bool is_shared() const;
  // Returns whether `wait_until_free` would run a probe now.
  bool is_due() const;
  // Probes until the GPU looks free, for about half a frame at most. The device must have no work of its own pending.
  void wait_until_free(const std::stop_token& stop);

 private:
  bool looks_busy(CompiledProgram& probe);

  Device& device_;
  std::function<Clock::time_point()> now_;
  std::optional<CompiledProgram> probe_;
  Clock::duration quickest_probe_ = Clock::duration::max();
  Clock::time_point next_probe_ = Clock::time_point::min();
  Clock::time_point last_busy_ = Clock::time_point::min();
  Clock::time_point shared_until_ = Clock::time_point::min();
};

}  // namespace pinna
