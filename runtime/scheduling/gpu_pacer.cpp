#include "scheduling/gpu_pacer.h"

#include <algorithm>

namespace pinna {
namespace {

using namespace std::chrono_literals;

// The GPU counts as busy if a probe takes this much longer than the quickest probe so far. The margin is above the
// jitter of a submission, and below the time for which a driver lets another context run.
constexpr auto busy_delay = 500us;
// The quickest probe is taken to be at most this long. If every probe was slower, the GPU has been busy all along.
constexpr auto slowest_idle_probe = 1ms;
// The pacer waits at most this long, so that an app that never leaves the GPU idle does not starve its jobs.
constexpr auto longest_wait = 8ms;
// A probe idles the GPU for tens of microseconds. So once no probe has found it busy for `shared_time`, the GPU is
// probed only at this interval rather than before every slice.
constexpr auto shared_time = 1s;
constexpr auto unshared_probe_interval = 6ms;
// A GPU that wakes from idling is late once. So a first delay makes it count as shared only for this long, in which an
// app's next frames would delay it again.
constexpr auto trial_time = 100ms;

// The probe has to be a kernel, because copies and events do not wait for the context that has the GPU.
CompiledProgram compile_probe(Device& device, const std::stop_token& stop) {
  constexpr float zero = 0;
  const Tensor word = device.tensor(DType::f32, 1, 1);
  device.upload(&zero, word);
  Program program(Precision::balanced);
  program.add(Add{.x = word, .y = word, .out = word});
  ScratchArena arena;
  CompiledProgram probe(device, program, arena, 0, stop);
  probe.run();  // A first run is slow even on an idle GPU, so it is not timed.
  device.wait();
  return probe;
}

}  // namespace

bool GpuPacer::is_shared() const { return now_() < shared_until_; }

bool GpuPacer::is_due() const { return is_shared() || now_() >= next_probe_; }

void GpuPacer::wait_until_free(const std::stop_token& stop) {
  if (!is_due()) return;
  if (!probe_) probe_.emplace(compile_probe(device_, stop));
  const Clock::time_point end = now_() + longest_wait;
  const bool was_busy_lately = now_() < last_busy_ + shared_time;
  while (looks_busy(*probe_)) {
    last_busy_ = now_();
    shared_until_ = last_busy_ + (was_busy_lately ? shared_time : trial_time);
    if (stop.stop_requested() || now_() >= end) break;
  }
  next_probe_ = now_() + unshared_probe_interval;
}

bool GpuPacer::looks_busy(CompiledProgram& probe) {
  const Clock::time_point start = now_();
  probe.run();
  device_.wait();
  const Clock::duration taken = now_() - start;
  quickest_probe_ = std::min<Clock::duration>({quickest_probe_, taken, slowest_idle_probe});
  return taken - quickest_probe_ > busy_delay;
}

}  // namespace pinna
