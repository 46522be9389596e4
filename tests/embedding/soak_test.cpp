// Rounds of load, transcribe, cancel and unload must leave nothing behind. PINNA_SOAK_ROUNDS and PINNA_SOAK_BACKEND
// (cpu, cuda or vulkan) choose the run. A GPU's memory is what nvidia-smi reports, so nothing else may be using it.
// The allocator's per-thread caches count as in use, so its callers set GLIBC_TUNABLES=glibc.malloc.tcache_count=0.
#ifdef __linux__

#include <doctest/doctest.h>
#include <malloc.h>

#include <cstdio>
#include <filesystem>
#include <set>
#include <thread>

#include "embedding/small_model.h"
#include "pinna/pinna.hpp"
#include "support/test_data.h"

namespace pinna::test {
namespace {

struct Usage {
  int64_t heap_bytes = 0;  // This is 0 under a sanitizer, which finds leaks by itself.
  int64_t gpu_mebibytes = 0;
  int64_t threads = 0;
  int64_t open_files = 0;
};

int64_t count_entries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), std::filesystem::directory_iterator());
}

int64_t used_gpu_mebibytes() {
  FILE* output = popen("nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits", "r");
  REQUIRE(output != nullptr);
  char line[64] = "";
  const bool answered = std::fgets(line, sizeof line, output) != nullptr;
  pclose(output);
  REQUIRE_MESSAGE(answered, "nvidia-smi gave no answer");
  return std::stoll(line);
}

Usage measure_usage(pinna_backend backend) {
  std::this_thread::sleep_for(std::chrono::milliseconds(300));  // Models are freed in the background.
  const struct mallinfo2 heap = mallinfo2();
  return {static_cast<int64_t>(heap.uordblks + heap.hblkhd), backend == PINNA_BACKEND_CPU ? 0 : used_gpu_mebibytes(),
          count_entries("/proc/self/task"), count_entries("/proc/self/fd")};
}

// Some growth is allowed, because a driver's caches come and go, and a thread pool grows to its peak demand.
bool is_flat(const Usage& before, const Usage& after) {
  return after.heap_bytes - before.heap_bytes < 512 << 10 && after.threads <= before.threads + 2 &&
         after.gpu_mebibytes <= before.gpu_mebibytes && after.open_files == before.open_files;
}

void await_all(api::Engine& engine, std::set<pinna_job> jobs) {
  while (!jobs.empty()) {
    const pinna_event& event = *engine.wait();
    REQUIRE_MESSAGE(event.type != PINNA_EVENT_FAILED, std::string(event.text));
    if (is_final(event)) jobs.erase(event.job);
  }
}

api::Audio chirp_audio() { return audio_samples(chirp().data(), std::ssize(chirp()), 16000); }

// One job runs to its end. Another is cancelled, or cut off by the unload, at a point that differs by round.
void run_round(api::Engine& engine, pinna_backend backend, int round) {
  const LoadingModel loading = engine.load_model(small_model_options(backend));

  api::TranscribeOptions options;
  options.speech_detector = PINNA_OFF;
  options.beam_size = 1;
  options.temperature_step = 0;
  options.word_times = 1;
  const api::Audio audio = chirp_audio();
  await_all(engine, {loading.job, engine.transcribe(loading.model, audio, options)});

  const pinna_job interrupted = engine.transcribe(loading.model, audio, options);
  std::this_thread::sleep_for(std::chrono::milliseconds(round % 5 * 2));
  if (round % 2 == 0) engine.cancel(interrupted);
  engine.unload_model(loading.model);
  await_all(engine, {interrupted});
}

// Runs more jobs at once than any round does, so that the thread pool does not grow during the measured rounds.
void run_crowd(api::Engine& engine, pinna_backend backend) {
  const LoadingModel loading = engine.load_model(small_model_options(backend));
  std::set<pinna_job> jobs{loading.job};
  while (jobs.size() < 8) jobs.insert(engine.encode(loading.model, chirp_audio()));
  await_all(engine, jobs);
  engine.unload_model(loading.model);
}

TEST_CASE("memory, threads and files stay flat over many rounds" * doctest::test_suite("soak")) {
  constexpr int warm_up_rounds = 10;  // These rounds fill the thread pools and the driver's caches.
  const int rounds = std::stoi(environment_or("PINNA_SOAK_ROUNDS", "20"));
  const std::string name = environment_or("PINNA_SOAK_BACKEND", "cpu");
  const pinna_backend backend = name == "cuda"     ? PINNA_BACKEND_CUDA
                                : name == "vulkan" ? PINNA_BACKEND_VULKAN
                                                   : PINNA_BACKEND_CPU;
  api::Engine engine;
  run_crowd(engine, backend);
  for (int round = 0; round < warm_up_rounds; ++round) run_round(engine, backend, round);
  const Usage before = measure_usage(backend);
  for (int round = 0; round < rounds; ++round) run_round(engine, backend, round);
  Usage after = measure_usage(backend);
  for (int tries = 0; tries < 200 && !is_flat(before, after); ++tries) after = measure_usage(backend);

  MESSAGE(rounds, " rounds on ", name, ": the heap grew by ", after.heap_bytes - before.heap_bytes,
          " bytes, and the GPU's memory by ", after.gpu_mebibytes - before.gpu_mebibytes, " MiB");
  INFO("threads: ", before.threads, " then ", after.threads, "; files: ", before.open_files, " then ",
       after.open_files);
  CHECK(is_flat(before, after));
}

}  // namespace
}  // namespace pinna::test

#endif
