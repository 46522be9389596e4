// pinna-bench-jobs measures how long an app waits for a load, a whole job and a cancel.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <optional>
#include <thread>

#include "bench/common/jobs.h"
#include "pinna/pinna.hpp"
#include "support/model_files.h"
#include "support/temporary_folder.h"

namespace pinna::bench {
namespace {

constexpr const char* usage = R"(Usage: pinna-bench-jobs cpu|cuda|vulkan MODEL AUDIO [BATCH]
MODEL is a path, or a shape such as large-v3-turbo, for which a file of random weights is written first.
Times loads from a warm file cache with the driver started, greedy jobs on AUDIO with the model loaded (real weights
only), and cancels at moments spread over a load and over the start of a job.
)";

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr int timed_runs = 3;
constexpr int cancels = 8;

// Waits for the job's final event, and returns the time since `start`.
Milliseconds finish(api::Engine& engine, pinna_job job, Clock::time_point start) {
  while (true) {
    const pinna_event& event = *engine.wait();
    check_not_failed(event);
    if (event.job == job && is_final(event)) return Clock::now() - start;
  }
}

// Returns the job's median time, not counting a first run that warms up.
template <class Start>
Milliseconds time_job(api::Engine& engine, Start start_job) {
  std::vector<Milliseconds> times(1 + timed_runs);
  for (Milliseconds& time : times) {
    const auto start = Clock::now();
    time = finish(engine, start_job(), start);
  }
  std::sort(times.begin() + 1, times.end());
  return times[1 + timed_runs / 2];
}

template <class Start>
Milliseconds slowest_cancel(api::Engine& engine, Milliseconds span, Start start_job) {
  Milliseconds slowest{};
  for (int index = 0; index < cancels; ++index) {
    const pinna_job job = start_job();
    std::this_thread::sleep_for(span * (index + 0.5) / cancels);
    const auto start = Clock::now();
    engine.cancel(job);
    slowest = std::max(slowest, finish(engine, job, start));
  }
  return slowest;
}

void run(pinna_backend backend, std::string path, const char* audio, int batch) {
  std::optional<test::TemporaryFolder> folder;
  if (!std::filesystem::exists(path)) {
    const whisper::Checkpoint random = whisper::random_checkpoint(whisper::published_dimensions(path), 1);
    path = folder.emplace().write("model.bin", test::ggml_file(random));
  }
  api::Engine engine;
  api::ModelOptions model_options;
  model_options.path = path.c_str();
  model_options.backend = backend;
  model_options.parallel_windows = batch > 1 ? batch : 0;
  api::LoadingModel loading;
  const auto load = [&] {
    engine.unload_model(loading.model);
    loading = engine.load_model(model_options);
    return loading.job;
  };
  const Milliseconds load_time = time_job(engine, load);
  std::printf("load_ms %.0f  load_cancel_ms %.1f", load_time.count(), slowest_cancel(engine, load_time, load).count());
  finish(engine, load(), Clock::now());

  api::TranscribeOptions options;
  options.beam_size = 1;
  options.batch = batch;
  const auto transcribe = [&] { return engine.transcribe(loading.model, audio_file(audio), options); };
  if (!folder) std::printf("  job_ms %.1f", time_job(engine, transcribe).count());
  const Milliseconds first_window(backend == PINNA_BACKEND_CPU ? 1000 : 100);
  std::printf("  job_cancel_ms %.1f\n", slowest_cancel(engine, first_window, transcribe).count());
}

}  // namespace
}  // namespace pinna::bench

int main(int argc, char** argv) try {
  const auto backend = argc >= 4 ? pinna::bench::backend_named(argv[1]) : std::nullopt;
  if (!backend) {
    std::fputs(pinna::bench::usage, stderr);
    return 2;
  }
  pinna::bench::run(*backend, argv[2], argv[3], argc > 4 ? std::stoi(argv[4]) : 1);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "pinna-bench-jobs: %s\n", error.what());
  return 1;
}
