// The app's floating-point environment does not reach Pinna, and Pinna does not change it.
#include <atomic>
#include <cfenv>
#include <limits>

#include "embedding/host/host_app.h"
#include "pinna/ops.h"
#include "platform/float_environment.h"

namespace pinna::test {
namespace {

// Sets the mode that -ffast-math and audio engines set: subnormal operands and results become zero.
void flush_subnormals() {
#if defined(__x86_64__)
  constexpr unsigned ftz_and_daz = 0x8040;
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | ftz_and_daz);
#elif defined(__aarch64__)
  constexpr uint64_t flush_to_zero = 1 << 24;
  asm volatile("msr fpcr, %0" : : "r"(flush_to_zero));
#endif
}

bool keeps_subnormals() {
  const volatile float subnormal = std::numeric_limits<float>::denorm_min();
  return subnormal + subnormal > 0;
}

bool environment_is_default() { return fegetexcept() == 0 && std::fegetround() == FE_TONEAREST && keeps_subnormals(); }

// Returns the mean log-probability of the last segment, which shows a change in the last bit of the arithmetic.
float transcribe_for_logprob(const std::vector<float>& samples) {
  HostApp app;
  const pinna_job job = app.start(samples);
  float logprob = 0;
  for (const pinna_event* event = app.engine.wait(); event->job != job || !is_final(*event);) {
    if (event->type == PINNA_EVENT_SEGMENT) logprob = event->mean_logprob;
    event = app.engine.wait();
  }
  return logprob;
}

TEST_CASE("the app's rounding mode and flush-to-zero do not change the result, and stay set") {
  const std::vector<float> samples = spoken_command();
  const float expected = transcribe_for_logprob(samples);
  REQUIRE(expected < 0);

  const DefaultFloatEnvironment restore_afterwards;
  flush_subnormals();
  std::fesetround(FE_UPWARD);
  CHECK(transcribe_for_logprob(samples) == expected);
  CHECK(std::fegetround() == FE_UPWARD);
  CHECK(!keeps_subnormals());
}

TEST_CASE("an app that traps every floating-point exception gets its text, and keeps its traps and flags") {
  const std::vector<float> samples = spoken_command();
  const float signalling = std::numeric_limits<float>::signaling_NaN();
  JobResult file, live, bad_option, bad_budget;
  bool bad_engine_was_created = true;
  int traps_before = 0;
  int traps_after = 0;
  int flags_after = 0;
  {
    const DefaultFloatEnvironment restore_afterwards;
    feenableexcept(FE_ALL_EXCEPT);
    traps_before = fegetexcept();
    HostApp app;
    file = app.finish(app.start(samples));

    const pinna_job stream = app.engine.open_stream(app.tiny.model, api::StreamOptions(), greedy_english());
    app.engine.push(stream, samples.data(), std::ssize(samples));
    app.engine.finish_stream(stream);
    live = app.finish(stream);

    api::TranscribeOptions options;
    options.temperature = signalling;
    bad_option = app.finish(app.start(samples, options));
    api::StreamOptions stream_options;
    stream_options.budget = signalling;
    bad_budget = app.finish(app.engine.open_stream(app.tiny.model, stream_options));
    api::EngineOptions engine_options;
    engine_options.slice_ms = signalling;
    bad_engine_was_created = static_cast<bool>(api::Engine(engine_options));

    pinna_context context = 0;
    pinna_weights weights = 0;
    pinna_context_options on_cpu;
    pinna_context_options_init(&on_cpu, sizeof on_cpu);
    on_cpu.backend = PINNA_BACKEND_CPU;
    pinna_context_open(app.engine.get(), &on_cpu, &context);
    app.finish(pinna_weights_create(app.engine.get(), context, PINNA_PRECISION_FAST, 1, 1, 1, &signalling, &weights));
    app.engine.push(app.engine.open_stream(app.tiny.model), &signalling, 1);
    traps_after = fegetexcept();
    flags_after = std::fetestexcept(FE_ALL_EXCEPT);
  }
  CHECK_MESSAGE(file.text.find(" forward ") != std::string::npos, file.text);
  CHECK_MESSAGE(live.text.find(" forward ") != std::string::npos, live.text);
  CHECK(bad_option.status == PINNA_ERROR_INVALID_ARGUMENT);
  CHECK(bad_budget.status == PINNA_ERROR_INVALID_ARGUMENT);
  CHECK(!bad_engine_was_created);
  CHECK(traps_after == traps_before);
  CHECK(flags_after == 0);
}

TEST_CASE("a callback runs in the default environment, even on the app's thread, and its changes are undone") {
  std::atomic<int> calls_in_default = 0;
  const auto count_and_disturb = [](void* count) {
    if (environment_is_default()) ++*static_cast<std::atomic<int>*>(count);
    std::fesetround(FE_DOWNWARD);
  };
  const DefaultFloatEnvironment restore_afterwards;
  std::fesetround(FE_UPWARD);
  std::feraiseexcept(FE_DIVBYZERO);
  api::EngineOptions options;
  options.wake = count_and_disturb;
  options.user = &calls_in_default;
  api::Engine engine(options);

  // Audio without a source is refused within the call, which therefore releases the audio and wakes the app.
  api::Audio audio;
  audio.release = count_and_disturb;
  audio.user = &calls_in_default;
  engine.transcribe(0, audio);
  CHECK(calls_in_default == 2);
  CHECK(std::fegetround() == FE_UPWARD);
  CHECK(std::fetestexcept(FE_DIVBYZERO) != 0);
}

}  // namespace
}  // namespace pinna::test
