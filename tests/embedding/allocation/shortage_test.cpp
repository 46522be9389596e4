// The host runs out of memory for a moment, at points spread over a piece of work. Every job still ends, as done or as
// out of memory, and afterwards the engine gives the right result. PINNA_SHORTAGES is how many points to try.
#include "embedding/allocation/shortage.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>

#include "embedding/small_model.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

constexpr int longest_shortage = 3;  // Up to this many allocations fail in a row, so error handling fails too.

api::EngineOptions with_two_workers() {
  api::EngineOptions options;
  options.threads = 3;
  return options;
}

// An outcome holds no strings, because the test itself must not allocate while allocations fail.
struct Outcome {
  pinna_status status = PINNA_ERROR_OUT_OF_MEMORY;
  uint64_t tokens_hash = 0;

  bool operator==(const Outcome&) const = default;
};

class App {
 public:
  App() {
    options_.language = "en";
    options_.reference = 1;  // The reference procedure does not discard the random model's nonsense.
    options_.no_speech_threshold = 1;
    options_.temperature_step = 0;
    options_.beam_size = 1;
    options_.word_times = 1;
  }

  Outcome load() {
    api::ModelOptions options = small_model_options();
    options.precision = PINNA_PRECISION_EXACT;
    options.parallel_windows = 1;
    engine_.unload_model(model_);
    const api::LoadingModel loading = engine_.load_model(options);
    model_ = loading.model;
    return finish(loading.job);
  }

  Outcome transcribe() {
    return finish(engine_.transcribe(model_, audio_samples(chirp().data(), std::ssize(chirp()), 22050), options_));
  }

  Outcome stream_commands() {
    static constexpr std::array commands = {"go left", "stop at 9"};
    api::TranscribeOptions options;
    options.commands = commands.data();
    options.command_count = commands.size();
    options.speech_detector = PINNA_OFF;
    api::StreamOptions stream_options;
    stream_options.pause_ms = 0;
    const pinna_job stream = engine_.open_stream(model_, stream_options, options);
    engine_.push(stream, chirp().data(), std::ssize(chirp()));
    while (engine_.finish_stream(stream) == PINNA_ERROR_OUT_OF_MEMORY) continue;
    return finish(stream);
  }

 private:
  Outcome finish(pinna_job job) {
    constexpr int patience_ms = 120'000;
    Outcome outcome;
    for (int empty_waits = 0; job != 0;) {
      const pinna_event* event = engine_.wait(patience_ms);
      if (event == nullptr) {
        if (++empty_waits > longest_shortage) FAIL("a job never ended");
        continue;
      }
      for (const pinna_token& token : tokens(*event)) outcome.tokens_hash = 31 * outcome.tokens_hash + token.id;
      outcome.status = event->status;
      if (is_final(*event)) break;
    }
    return outcome;
  }

  api::Engine engine_{with_two_workers()};
  pinna_model model_ = 0;
  api::TranscribeOptions options_;
};

// `prepare` runs with enough memory before each try of `work`.
template <class Prepare>
void check_shortages(App& app, Outcome (App::*work)(), Prepare prepare) {
  prepare();
  const Outcome whole = (app.*work)();
  REQUIRE(whole.status == PINNA_OK);
  const auto outcome_with = [&](int64_t first, int64_t length) {
    prepare();
    const Shortage shortage(first, length);
    const Outcome outcome = (app.*work)();
    return std::pair(outcome, shortage.allocations());
  };
  const int64_t allocations = outcome_with(0, 0).second;
  const int tries = std::stoi(environment_or("PINNA_SHORTAGES", "20"));
  int failures = 0;
  for (int index = 0; index < tries; ++index) {
    // The failures are spaced more closely at the start of the work, where nearly every allocation has its own call
    // site.
    const int64_t first =
        index + std::llround(std::pow(1.0 * index / tries, 2) * static_cast<double>(allocations - tries));
    CAPTURE(first);
    const Outcome outcome = outcome_with(first, 1 + index % longest_shortage).first;
    CAPTURE(outcome.status);
    CHECK((outcome.status == PINNA_ERROR_OUT_OF_MEMORY || outcome == whole));
    failures += outcome.status != PINNA_OK;
    CHECK((app.*work)() == whole);
  }
  MESSAGE(failures, " of ", tries, " tries failed, among ", allocations, " allocations");
  CHECK(failures > 0);
}

TEST_CASE("in a load") {
  App app;
  check_shortages(app, &App::load, [] {});
}

TEST_CASE("in a model's first job") {
  App app;
  check_shortages(app, &App::transcribe, [&] { app.load(); });
}

TEST_CASE("in a stream of commands") {
  App app;
  check_shortages(app, &App::stream_commands, [&] { app.load(); });
}

}  // namespace
}  // namespace pinna::test
