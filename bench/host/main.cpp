// pinna-bench-host measures how much a job delays the frames of a 60 Hz app in the same process.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <thread>

#include "bench/common/jobs.h"
#include "gpu_host.h"
#include "pinna/pinna.hpp"
#include "support/model_files.h"

namespace pinna::bench {
namespace {

constexpr const char* usage = R"(Usage: pinna-bench-host cpu|cuda|vulkan SHAPE [SECONDS [SLICE_MS...]]
Transcribes noise with a random model of that shape, such as large-v3-turbo, while a host draws at 60 Hz.
Beside a GPU job the host's frame is 4 ms of Vulkan work; beside a CPU job, half a frame of work on one core.
A frame's time runs from when it is due until its work is finished. Each run lasts SECONDS (default 10).
)";

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;
using Work = std::function<void(uint32_t steps)>;

constexpr int frame_rate = 60;
constexpr auto frame_period = std::chrono::nanoseconds(1'000'000'000 / frame_rate);
constexpr Milliseconds gpu_frame{4};
constexpr std::array priority_names{"default", "on", "off"};

void compute(uint32_t steps) {
  volatile float state = 0;
  for (uint32_t step = 0; step < steps; ++step) state = std::sin(state) + 1;
}

uint32_t steps_that_take(Milliseconds wanted, const Work& work) {
  double steps = 10;
  for (int attempt = 0; attempt < 40; ++attempt) {
    const auto start = Clock::now();
    work(static_cast<uint32_t>(steps));
    steps = std::max(1.0, steps * std::sqrt(wanted / (Clock::now() - start)));
  }
  return static_cast<uint32_t>(steps);
}

struct FrameTimes {
  double median_ms;
  double p99_ms;
};

FrameTimes time_frames(int seconds, const std::function<void()>& frame) {
  std::vector<double> times(seconds * frame_rate);
  auto due = Clock::now();
  for (double& time : times) {
    std::this_thread::sleep_until(due += frame_period);
    frame();
    time = Milliseconds(Clock::now() - due).count();
    while (due + frame_period < Clock::now()) due += frame_period;  // A late frame makes the app skip frames.
  }
  std::sort(times.begin(), times.end());
  return {times[times.size() / 2], times[(times.size() * 99 + 99) / 100 - 1]};
}

int64_t read_noise(void*, float* samples, int64_t frames) {
  for (int64_t i = 0; i < frames; ++i) samples[i] = static_cast<float>(i * i % 1009) / 2000 - 0.25F;
  return frames;
}

// Starts a job that never ends, and returns once it has done a window.
void start_endless_job(api::Engine& engine, const std::string& model, pinna_backend backend) {
  api::ModelOptions model_options;
  model_options.data = model.data();
  model_options.data_size = model.size();
  model_options.backend = backend;
  api::Audio audio;
  audio.read = read_noise;
  audio.sample_rate = 16000;
  audio.channels = 1;
  api::TranscribeOptions options;
  options.speech_detector = PINNA_OFF;
  options.temperature_step = 0;
  const pinna_job job = engine.transcribe(engine.load_model(model_options).model, audio, options);
  for (bool running = false; !running;) {
    const pinna_event& event = *engine.wait();
    check_not_failed(event);
    running = event.job == job && event.type == PINNA_EVENT_PROGRESS && event.to_ms > 0;
  }
}

void run(pinna_backend backend, const char* shape, int seconds, const std::vector<float>& slices_ms) {
  const std::string model = test::ggml_file(whisper::random_checkpoint(whisper::published_dimensions(shape), 1));
  const bool on_cpu = backend == PINNA_BACKEND_CPU;
  const Work work = on_cpu ? Work(compute) : [host = GpuHost()](uint32_t steps) mutable { host.draw(steps); };
  const uint32_t steps = steps_that_take(on_cpu ? frame_period / 2 : gpu_frame, work);
  const FrameTimes alone = time_frames(seconds, [&] { work(steps); });
  std::printf("alone: median %.2f ms, p99 %.2f ms\n", alone.median_ms, alone.p99_ms);

  for (const float slice_ms : slices_ms) {
    for (int low_priority = PINNA_DEFAULT; low_priority <= (on_cpu ? PINNA_OFF : PINNA_DEFAULT); ++low_priority) {
      api::EngineOptions options;
      options.slice_ms = slice_ms;
      options.low_priority = low_priority;
      api::Engine engine(options);
      start_endless_job(engine, model, backend);
      int64_t heard_ms = 0;
      const FrameTimes shared = time_frames(seconds, [&] {
        while (const pinna_event* event = engine.poll()) {
          check_not_failed(*event);
          heard_ms = std::max(heard_ms, event->to_ms);
        }
        work(steps);
      });
      std::printf(
          "slice_ms %g, low_priority %s: median %.2f ms, p99 %.2f ms, lost at p99 %.2f ms; the job reached %.0f s\n",
          slice_ms, priority_names.at(low_priority), shared.median_ms, shared.p99_ms, shared.p99_ms - alone.p99_ms,
          static_cast<double>(heard_ms) / 1000);
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace pinna::bench

int main(int argc, char** argv) try {
  const auto backend = argc >= 3 ? pinna::bench::backend_named(argv[1]) : std::nullopt;
  if (!backend) {
    std::fputs(pinna::bench::usage, stderr);
    return 2;
  }
  std::vector<float> slices_ms;
  for (int index = 4; index < argc; ++index) slices_ms.push_back(std::stof(argv[index]));
  if (slices_ms.empty()) slices_ms.push_back(0);
  pinna::bench::run(*backend, argv[2], argc > 3 ? std::max(1, std::stoi(argv[3])) : 10, slices_ms);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "pinna-bench-host: %s\n", error.what());
  return 1;
}
