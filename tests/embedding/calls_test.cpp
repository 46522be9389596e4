// Seeded sequences of random calls, with stale handles, null pointers, wild values, and structs of other releases.
// Whatever the sequence, each job ends with exactly one final event, and each loan is released exactly once.
// PINNA_CALL_SEEDS is how many sequences to run.
#include <doctest/doctest.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <limits>
#include <map>
#include <random>

#include "core/text.h"
#include "embedding/small_model.h"
#include "pinna/pinna.hpp"
#include "support/test_data.h"

namespace pinna::test {
namespace {

constexpr const char* phrases[] = {"go left", "stop", "", nullptr, "\xFF"};

// Draws random arguments. Most are valid, so that many jobs get past the argument checks and do real work.
class Arguments {
 public:
  explicit Arguments(uint32_t seed) : random_(seed) {}

  size_t below(size_t bound) { return random_() % bound; }
  bool one_in(size_t odds) { return below(odds) == 0; }

  template <class T>
  T any_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class T>
  void rarely_wild(T& value) {
    using limits = std::numeric_limits<T>;
    if (one_in(40)) value = any_of<T>({0, T(-1), 7, limits::max(), limits::lowest(), limits::quiet_NaN()});
  }

  // Returns a copy of the struct with the size that an older or newer release might give it. The copy is a heap block
  // of exactly that size, so that AddressSanitizer detects a read past its end.
  template <class Struct>
  const Struct* of_any_release(Struct given) {
    if (one_in(30)) return nullptr;
    constexpr size_t word = sizeof(size_t);
    const size_t size = one_in(6) ? word + word * below(sizeof given / word + 4) : sizeof given;
    given.size = one_in(50) ? 0 : size;
    std::vector<size_t>& memory = structs_.emplace_back(size / word);
    std::memcpy(memory.data(), &given, std::min(size, sizeof given));
    return reinterpret_cast<const Struct*>(memory.data());
  }

  const pinna_model_options* model() {
    api::ModelOptions options;
    options.data = one_in(15) ? nullptr : small_model().data();
    options.data_size = one_in(10) ? below(small_model().size()) : small_model().size();
    if (one_in(15)) options.path = any_of({"", ".", "no such file"});
    options.backend = PINNA_BACKEND_CPU;
    options.precision = static_cast<pinna_precision>(below(3));
    if (one_in(20)) options.kernel_set = "no such set";
    for (int32_t* field : {&options.device, &options.precision, &options.parallel_windows}) rarely_wild(*field);
    return lent<pinna_model_options>(options);
  }

  const pinna_audio* audio() {
    api::Audio audio =
        audio_samples(chirp().data(), any_of({0, 1, 399, 4000, 8000}), any_of({8000, 16000, 44100}), any_of({1, 1, 2}));
    if (one_in(10)) audio.path = "no such file";
    if (one_in(5)) {
      audio.samples = nullptr;
      audio.read = any_of<decltype(audio.read)>(
          {answer<PINNA_READ_END>, answer<PINNA_READ_ERROR>, answer<0>, answer<INT64_MAX>, nullptr});
    }
    rarely_wild(audio.sample_rate);
    if (one_in(30)) audio.channels = any_of({0, -1, INT32_MAX});
    if (one_in(30)) audio.frames = any_of({INT64_MIN, INT64_MAX});
    return lent<pinna_audio>(audio);
  }

  const pinna_transcribe_options* transcription() {
    api::TranscribeOptions options;
    options.language = one_in(4) ? any_of<const char*>({nullptr, "auto", "de,zh", "klingon", ",", "\xC3"}) : "en";
    options.prompt = one_in(4) ? phrases[below(std::size(phrases))] : nullptr;
    options.boost = options.commands = one_in(20) ? nullptr : phrases;
    options.boost_count = one_in(4) ? phrase_count() : 0;
    options.command_count = one_in(6) ? phrase_count() : 0;
    options.speech_detector = one_in(5) ? PINNA_DEFAULT : PINNA_OFF;
    options.beam_size = any_of({1, 1, 2});
    options.temperature_step = 0;
    for (int32_t* flag : {&options.translate, &options.detect_language_only, &options.word_times, &options.reference}) {
      *flag = one_in(4);
    }
    for (int32_t* field : {&options.reference, &options.batch, &options.beam_size, &options.best_of,
                           &options.max_history, &options.speech_detector}) {
      rarely_wild(*field);
    }
    for (float* field : {&options.temperature, &options.temperature_step, &options.logprob_threshold})
      rarely_wild(*field);
    for (int64_t* field : {&options.offset_ms, &options.duration_ms}) rarely_wild(*field);
    return of_any_release<pinna_transcribe_options>(options);
  }

  const pinna_stream_options* stream() {
    api::StreamOptions options;
    for (int32_t* field : {&options.sample_rate, &options.pause_ms, &options.backlog_ms, &options.fitted_window}) {
      rarely_wild(*field);
    }
    options.channels = one_in(20) ? any_of({0, -1, INT32_MAX}) : any_of({1, 2});
    rarely_wild(options.budget);
    return of_any_release<pinna_stream_options>(options);
  }

  size_t phrase_count() { return one_in(20) ? SIZE_MAX : below(one_in(4) ? std::size(phrases) + 1 : 3); }

  void check_loans_released() const {
    for (const std::atomic<int>& releases : loans_) CHECK(releases == 1);
  }

 private:
  template <int64_t result>
  static int64_t answer(void*, float*, int64_t) {
    return result;
  }

  // Sometimes adds a release callback that counts its calls, if the struct is large enough to have the `user` field.
  template <class Struct>
  const Struct* lent(Struct given) {
    auto* passed = const_cast<Struct*>(of_any_release(given));
    if (passed != nullptr && passed->size > offsetof(Struct, user) && one_in(2)) {
      passed->release = [](void* releases) { ++*static_cast<std::atomic<int>*>(releases); };
      passed->user = &loans_.emplace_back(0);
    }
    return passed;
  }

  std::mt19937 random_;
  std::deque<std::vector<size_t>> structs_;
  std::deque<std::atomic<int>> loans_;
};

class Sequence {
 public:
  explicit Sequence(uint32_t seed) : arguments_(seed) {}

  void run(int calls, std::map<pinna_event_type, int>& endings) {
    engine_ = pinna_engine_create(nullptr);
    REQUIRE(engine_ != nullptr);
    for (int call = 0; call < calls; ++call) {
      pinna_engine* engine = arguments_.one_in(50) ? nullptr : engine_;
      arguments_.one_in(3) ? start_job(engine) : act_on_job(engine);
    }
    // One sequence in four destroys the engine while its jobs are still running.
    if (!arguments_.one_in(4)) end_all_jobs();
    pinna_engine_destroy(engine_);
    arguments_.check_loans_released();
    for (const auto& [job, ending] : jobs_) ++endings[ending];
  }

 private:
  // Usually returns the newest of the `known` handles, and sometimes an older, a foreign or an invalid one.
  uint64_t handle(const std::vector<uint64_t>& known) {
    if (known.empty() || arguments_.one_in(15))
      return arguments_.any_of<uint64_t>({0, UINT64_MAX, arguments_.below(50)});
    return arguments_.one_in(4) ? known[arguments_.below(known.size())] : known.back();
  }

  // Tells whether the newest model is loaded or still loading.
  bool has_model() {
    while (take(pinna_poll(engine_))) continue;
    return last_load_ != 0 && (jobs_[last_load_] == 0 || pinna_model_describe(engine_, models_.back()) != nullptr);
  }

  pinna_job submit(pinna_engine* engine) {
    pinna_model model = 0;
    switch (has_model() || arguments_.one_in(4) ? arguments_.below(10) : 0) {
      case 0: {
        pinna_model* place = arguments_.one_in(20) ? nullptr : &model;
        last_load_ = pinna_model_load(engine, arguments_.model(), place);
        models_.push_back(model);
        return last_load_;
      }
      case 1: return pinna_model_inspect(engine, arguments_.model());
      case 2: model = handle(models_); return pinna_encode(engine, model, arguments_.audio(), nullptr);
      case 3:
      case 4: {
        model = handle(models_);
        const pinna_stream_options* options = arguments_.stream();
        return streams_.emplace_back(pinna_stream_open(engine, model, options, arguments_.transcription()));
      }
      default: {
        model = handle(models_);
        const pinna_audio* audio = arguments_.audio();
        return pinna_transcribe(engine, model, audio, arguments_.transcription());
      }
    }
  }

  void start_job(pinna_engine* engine) {
    const pinna_job job = submit(engine);
    CHECK((job == 0) == (engine == nullptr));
    if (job == 0) return;
    CHECK(jobs_.emplace(job, 0).second);
    started_.push_back(job);
  }

  void act_on_job(pinna_engine* engine) {
    const pinna_job stream = handle(streams_);
    const float* samples = arguments_.one_in(20) ? nullptr : chirp().data();
    switch (arguments_.below(16)) {
      case 0: pinna_cancel(engine, handle(started_)); break;
      case 1:
        if (arguments_.one_in(3)) pinna_model_unload(engine, handle(models_));
        break;
      case 2:
        if (const pinna_model_info* info = pinna_model_describe(engine, handle(models_))) CHECK(info->width == 64);
        break;
      case 3:
      case 4: pinna_stream_push(engine, stream, samples, arguments_.any_of({-1, 0, 160, 8000})); break;
      case 5: pinna_stream_end_utterance(engine, stream); break;
      case 6: pinna_stream_set_commands(engine, stream, phrases, arguments_.phrase_count()); break;
      case 7: pinna_stream_finish(engine, stream); break;
      case 8:
      case 9:
      case 10: take(pinna_wait(engine, 20)); break;
      default:
        while (take(pinna_poll(engine))) continue;
    }
  }

  bool take(const pinna_event* event) {
    if (event == nullptr) return false;
    REQUIRE(jobs_.contains(event->job));
    CHECK_MESSAGE(jobs_[event->job] == 0, "an event after its job's final one");
    const std::string text = event->text;
    CAPTURE(text);
    CHECK(valid_utf8(text) == text);
    CHECK(event->status != PINNA_ERROR_INTERNAL);
    if (event->type == PINNA_EVENT_FAILED) CHECK((event->status != PINNA_OK && !text.empty()));
    if (is_final(*event)) jobs_[event->job] = event->type;
    return true;
  }

  void end_all_jobs() {
    constexpr int patience_ms = 120'000;
    for (const pinna_job job : started_) pinna_cancel(engine_, job);
    for (const auto& [job, ending] : jobs_) {
      while (ending == 0) REQUIRE_MESSAGE(take(pinna_wait(engine_, patience_ms)), "a job never ended");
    }
    CHECK(pinna_wait(engine_, 10) == nullptr);
  }

  Arguments arguments_;
  pinna_engine* engine_ = nullptr;
  pinna_job last_load_ = 0;
  std::map<pinna_job, pinna_event_type> jobs_;  // The value is the type of the job's final event, or 0 so far.
  std::vector<uint64_t> started_;
  std::vector<uint64_t> models_;
  std::vector<uint64_t> streams_;
};

TEST_CASE("random calls end each job once, and release each loan once" * doctest::test_suite("calls")) {
  std::map<pinna_event_type, int> endings;
  for (int seed = std::stoi(environment_or("PINNA_CALL_SEEDS", "24")); seed > 0; --seed) {
    CAPTURE(seed);
    Sequence(seed).run(150, endings);
  }
  MESSAGE(endings[PINNA_EVENT_DONE], " done, ", endings[PINNA_EVENT_FAILED], " failed, ",
          endings[PINNA_EVENT_CANCELLED], " cancelled");
  for (const int ending : {PINNA_EVENT_DONE, PINNA_EVENT_FAILED, PINNA_EVENT_CANCELLED}) CHECK(endings[ending] > 0);
}

}  // namespace
}  // namespace pinna::test
