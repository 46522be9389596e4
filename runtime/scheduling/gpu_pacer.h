// Gives way to whoever else uses a GPU, such as the app that draws its frames there. A driver shares the time evenly
// between contexts that have work, so slices that follow one another at once would double the time of every frame.
//
// No API tells whether a GPU is busy, but a trivial op is slow to come back when it is.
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

  // Whether someone else has used the GPU of late.
  bool is_shared() const;
  // Whether `give_way` would look at the GPU now.
  bool is_due() const;
  // Returns once the GPU looks free, or after half a frame if it never does. The device must be idle.
  void give_way(const std::stop_token& stop);

 private:
  bool looks_busy(CompiledProgram& probe);

  Device& device_;
  std::function<Clock::time_point()> now_;
  std::optional<CompiledProgram> probe_;
  Clock::duration quickest_probe_ = Clock::duration::max();
  Clock::time_point next_probe_ = Clock::time_point::min();
  Clock::time_point shared_until_ = Clock::time_point::min();
};

}  // namespace pinna
