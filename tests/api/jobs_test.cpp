// Tests the rules that every job follows: its events, cancelling, lent memory and bad arguments.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <limits>
#include <thread>

#include "api/harness.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

TEST_SUITE_BEGIN("jobs");

// Supplies `samples` through the read callback, once or, if `endless` is set, over and over.
struct Feed {
  Samples samples;
  bool endless = false;
  std::atomic<bool> flowing = true;
  std::atomic<int> releases = 0;
  size_t position = 0;

  Audio audio() {
    Audio result;
    result.read = [](void* user, float* out, int64_t frames) { return static_cast<Feed*>(user)->read(out, frames); };
    result.release = [](void* user) { ++static_cast<Feed*>(user)->releases; };
    result.user = this;
    return result;
  }

  int64_t read(float* out, int64_t frames) {
    if (!flowing) return 0;
    if (position == samples.size() && !endless) return PINNA_READ_END;
    position %= samples.size();
    const auto count = std::min<size_t>({static_cast<size_t>(frames), samples.size() - position, 777});
    std::copy_n(samples.data() + position, count, out);
    position += count;
    return static_cast<int64_t>(count);
  }
};

void wait_for_text(Harness& harness) {
  while (harness.step().type != PINNA_EVENT_SEGMENT) continue;
}

void check_failed(const Outcome& outcome, pinna_status status, const std::string& cause) {
  INFO(outcome.message);
  CHECK(outcome.ending == PINNA_EVENT_FAILED);
  CHECK(outcome.status == status);
  CHECK(occurrences(outcome.message, cause) > 0);
}

TEST_CASE("a short job overtakes a long one, which can then be cancelled") {
  Feed endless{.samples = joined({sentence(), silence(5)}), .endless = true};
  Harness harness;
  const pinna_job long_job = harness.engine.transcribe(harness.tiny.model, endless.audio(), greedy());
  wait_for_text(harness);
  CHECK(harness.transcribe(sentence(), greedy()).plain_text().starts_with(sentence_start));
  CHECK(!harness.ended(long_job));

  harness.engine.cancel(long_job);
  CHECK(harness.finish(long_job).ending == PINNA_EVENT_CANCELLED);
  CHECK(endless.releases == 1);
}

TEST_CASE("a file, samples and a read callback that is late give the same") {
  Feed feed{.samples = sentence(), .flowing = false};
  Harness harness(PINNA_PRECISION_EXACT);
  const pinna_job late = harness.engine.transcribe(harness.tiny.model, feed.audio(), greedy());
  const std::string path = book_sentence("0930");
  const Outcome from_file =
      harness.finish(harness.engine.transcribe(harness.tiny.model, audio_file(path.c_str()), greedy()));
  CHECK(from_file.plain_text().starts_with(sentence_start));
  CHECK(from_file.end_ms == std::ssize(feed.samples) / 16);
  CHECK(harness.transcribe(sentence(), greedy()).segments == from_file.segments);
  CHECK(!harness.ended(late));
  feed.flowing = true;
  CHECK(harness.finish(late).segments == from_file.segments);
}

TEST_CASE("in exact, jobs from many threads on two engines give the bits of serial runs") {
  const std::vector<Samples> clips = {sentence(), read_speech(book_sentence("0880")),
                                      read_speech(speech_file("cards/001.wav"))};
  const auto options_for = [](size_t index) {
    TranscribeOptions options = greedy();
    options.beam_size = index == 2 ? 3 : 1;
    options.word_times = index == 1;
    return options;
  };
  Harness first(PINNA_PRECISION_EXACT);
  Harness second(PINNA_PRECISION_EXACT);
  std::vector<Outcome> serial(clips.size());
  for (size_t clip = 0; clip < clips.size(); ++clip) serial[clip] = first.transcribe(clips[clip], options_for(clip));

  std::vector<pinna_job> jobs(8);
  const auto harness_for = [&](size_t index) -> Harness& { return index < 6 ? first : second; };
  {
    std::vector<std::jthread> threads(jobs.size());
    for (size_t index = 0; index < jobs.size(); ++index) {
      threads[index] = std::jthread(
          [&, index] { jobs[index] = harness_for(index).start(clips[index % 3], options_for(index % 3)); });
    }
  }
  for (size_t index = 0; index < jobs.size(); ++index) {
    CHECK(!serial[index % 3].segments.empty());
    CHECK(harness_for(index).finish(jobs[index]).segments == serial[index % 3].segments);
  }
}

TEST_CASE("unloading a model cancels its jobs, running and waiting, and its handle is then harmless") {
  std::vector<Feed> feeds(40);
  Harness harness;
  std::vector<pinna_job> jobs;
  for (Feed& feed : feeds) {
    feed.flowing = false;
    jobs.push_back(harness.engine.transcribe(harness.tiny.model, feed.audio()));
  }
  harness.finish(harness.tiny.job);
  const pinna_model_info* info = harness.engine.describe_model(harness.tiny.model);
  REQUIRE(info != nullptr);
  CHECK(std::string(info->name) == "tiny");
  CHECK(info->device->backend == PINNA_BACKEND_CPU);

  harness.engine.unload_model(harness.tiny.model);
  for (size_t index = 0; index < jobs.size(); ++index) {
    CHECK(harness.finish(jobs[index]).ending == PINNA_EVENT_CANCELLED);
    CHECK(feeds[index].releases == 1);
  }
  CHECK(harness.engine.describe_model(harness.tiny.model) == nullptr);
  harness.engine.unload_model(harness.tiny.model);
  harness.engine.cancel(jobs.front());
  check_failed(harness.transcribe(sentence(), greedy()), PINNA_ERROR_INVALID_ARGUMENT, "unloaded");
}

TEST_CASE("an engine can be destroyed in mid-load and in mid-job") {
  for (const bool wait : {false, true}) {
    Feed endless{.samples = joined({sentence(), silence(9)}), .endless = true};
    {
      Harness harness;
      harness.engine.transcribe(harness.tiny.model, endless.audio(), greedy());
      if (wait) wait_for_text(harness);
    }
    CHECK(endless.releases == 1);
  }
}

TEST_CASE("jobs that wait for a model are told why its load failed") {
  Harness harness;
  ModelOptions options;
  options.path = "/no/such/model.bin";
  const LoadingModel missing = harness.engine.load_model(options);
  const Samples samples = sentence();
  const pinna_job job = harness.engine.transcribe(missing.model, audio_samples(samples.data(), 16000, 16000));
  check_failed(harness.finish(missing.job), PINNA_ERROR_FILE, options.path);
  check_failed(harness.finish(job), PINNA_ERROR_FILE, options.path);
}

TEST_CASE("bad options fail the job with their cause, and release its audio") {
  Harness harness;
  const auto check_refusal = [&](pinna_status status, const char* cause,
                                 const std::function<void(TranscribeOptions&)>& make_invalid) {
    Feed feed{.samples = silence(1)};
    TranscribeOptions options;
    make_invalid(options);
    check_failed(harness.finish(harness.engine.transcribe(harness.tiny.model, feed.audio(), options)), status, cause);
    CHECK(feed.releases == 1);
  };
  const std::string long_prompt(1 << 20, 'a');
  check_refusal(PINNA_ERROR_INVALID_ARGUMENT, "klingon", [](auto& options) { options.language = "en,Klingon"; });
  check_refusal(PINNA_ERROR_INVALID_ARGUMENT, "UTF-8", [](auto& options) { options.prompt = "caf\xe9"; });
  check_refusal(PINNA_ERROR_INVALID_ARGUMENT, "offset", [](auto& options) { options.offset_ms = -1; });
  check_refusal(PINNA_ERROR_INVALID_ARGUMENT, "null", [](auto& options) { options.boost_count = 1; });
  check_refusal(PINNA_ERROR_INVALID_ARGUMENT, "_init", [](auto& options) { options.size = 0; });
  check_refusal(PINNA_ERROR_LIMIT, "beam size", [](auto& options) { options.beam_size = 9; });
  check_refusal(PINNA_ERROR_LIMIT, "prompt", [&](auto& options) { options.prompt = long_prompt.c_str(); });
}

TEST_CASE("bad audio fails the job with its cause") {
  Harness harness;
  const auto outcome_of = [&](const Audio& audio) {
    return harness.finish(harness.engine.transcribe(harness.tiny.model, audio));
  };
  Samples samples = silence(1);
  check_failed(outcome_of(Audio()), PINNA_ERROR_INVALID_ARGUMENT, "exactly one");
  check_failed(outcome_of(audio_file("/no/such/file.wav")), PINNA_ERROR_FILE, "/no/such/file.wav");
  check_failed(outcome_of(audio_samples(samples.data(), 1, 1 << 30)), PINNA_ERROR_LIMIT, "rate");
  samples[100] = std::numeric_limits<float>::infinity();
  check_failed(outcome_of(audio_samples(samples.data(), 16000, 16000)), PINNA_ERROR_INVALID_ARGUMENT, "sample");
  const Outcome with_bad_sample = harness.transcribe(joined({sentence(), silence(3), samples}), greedy());
  check_failed(with_bad_sample, PINNA_ERROR_INVALID_ARGUMENT, "sample");
  CHECK(with_bad_sample.plain_text().starts_with(sentence_start));
  Audio broken;

  broken.read = [](void*, float*, int64_t) -> int64_t { return PINNA_READ_ERROR; };
  check_failed(outcome_of(broken), PINNA_ERROR_FILE, "callback");
}

TEST_CASE("the wake callback tells of the first event, and unread progress is replaced") {
  std::atomic<int> wakes = 0;
  EngineOptions options;
  options.wake = [](void* user) { ++*static_cast<std::atomic<int>*>(user); };
  options.user = &wakes;
  Harness harness(PINNA_PRECISION_BALANCED, options);
  while (wakes == 0 || harness.engine.describe_model(harness.tiny.model) == nullptr) std::this_thread::yield();
  CHECK(wakes == 1);
  int progress_events = 0;
  while (!harness.ended(harness.tiny.job)) progress_events += harness.step().type == PINNA_EVENT_PROGRESS;
  CHECK(progress_events <= 1);
}

TEST_SUITE_END();

}  // namespace
}  // namespace pinna::test
