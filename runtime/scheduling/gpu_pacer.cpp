#include "scheduling/gpu_pacer.h"

#include <algorithm>

namespace pinna {
namespace {

using namespace std::chrono_literals;

// Over the quickest probe so far, since some GPUs are always slow to answer.
// Above the jitter of a submission, and below the time for which a driver lets another context run.
constexpr auto busy_delay = 500us;
// A GPU that has never been quicker than this has been busy all along.
constexpr auto slowest_idle_probe = 1ms;
// An app that leaves no gaps must not starve its jobs.
constexpr auto longest_wait = 8ms;
// A probe leaves the GPU idle for tens of microseconds, so one that has long been free is probed less often.
constexpr auto shared_time = 1s;
constexpr auto unshared_probe_interval = 6ms;

// It has to be a kernel: copies and events pass the context that has the GPU.
CompiledProgram compile_probe(Device& device, const std::stop_token& stop) {
  constexpr float zero = 0;
  const Tensor word = device.tensor(DType::f32, 1, 1);
  device.upload(&zero, word);
  Program program(Precision::balanced);
  program.add(Add{word, word, word});
  ScratchArena arena;
  CompiledProgram probe(device, program, arena, 0, stop);
  probe.run();  // the first run is slow for reasons of its own
  device.wait();
  return probe;
}

}  // namespace

bool GpuPacer::is_shared() const { return now_() < shared_until_; }

bool GpuPacer::is_due() const { return is_shared() || now_() >= next_probe_; }

void GpuPacer::give_way(const std::stop_token& stop) {
  if (!is_due()) return;
  if (!probe_) probe_.emplace(compile_probe(device_, stop));
  const Clock::time_point end = now_() + longest_wait;
  while (looks_busy(*probe_)) {
    shared_until_ = now_() + shared_time;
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
