#include <doctest/doctest.h>

#include <cmath>

#include "audio/channels.h"
#include "pipelines/event_log.h"
#include "pipelines/speakers/labelled_transcription.h"
#include "pipelines/speakers/turns.h"
#include "text/cues.h"

namespace pinna {
namespace {

using Texts = std::vector<std::string>;

// The words are 300 ms each.
Segment spoken(const Texts& words, int64_t from_ms = 0) {
  Segment segment{.from_ms = from_ms, .to_ms = from_ms};
  for (const std::string& text : words) {
    segment.words.push_back({text, segment.to_ms, segment.to_ms + 300});
    segment.to_ms += 300;
    segment.text += text;
  }
  return segment;
}

Texts labelled(const std::vector<Segment>& segments) {
  Texts texts;
  for (const Segment& segment : segments) texts.push_back(segment.speaker + ":" + segment.text);
  return texts;
}

Texts labelled(const test::EventLog& log) {
  std::vector<Segment> segments;
  for (const Event& event : test::of_type(log.events, EventType::segment)) segments.push_back(event.content);
  return labelled(segments);
}

// Each channel has bursts of its own pitch and rhythm, unless it is an echo of the first. Reading may fail at the end.
class Bursts final : public AudioSource {
 public:
  explicit Bursts(int seconds, float echo = 0, bool fails = false)
      : frames_(int64_t{seconds} * speech_rate), echo_(echo), fails_(fails) {}

  static float sample(int channel, int64_t frame) {
    const double time = static_cast<double>(frame) / speech_rate;
    const double level = channel == 0 ? 0.5 : 0.02;
    return static_cast<float>(level * std::max(0.0, std::sin(time * (19 + 8 * channel))) *
                              std::sin(time * (2000 + 3000 * channel)));
  }

  int sample_rate() const override { return speech_rate; }
  int channels() const override { return 2; }
  std::optional<int64_t> expected_frames() const override { return frames_; }

  int64_t read(float* samples, int64_t frames) override {
    if (position_ == frames_ && fails_) fail(ErrorCode::file, "the disk is gone");
    const int64_t count = std::min(frames, frames_ - position_);
    for (int64_t frame = 0; frame < count; ++frame, ++position_) {
      samples[2 * frame] = sample(0, position_);
      samples[2 * frame + 1] = echo_ > 0 ? echo_ * sample(0, position_ - 80) : sample(1, position_);
    }
    return count > 0 ? count : end;
  }

 private:
  int64_t frames_;
  float echo_;
  bool fails_;
  int64_t position_ = 0;
};

void read_all(AudioSource& audio, std::vector<float>& samples) {
  std::vector<float> block(size_t{7001} * audio.channels());
  for (int64_t frames = 0; (frames = audio.read(block.data(), 7001)) != AudioSource::end;) {
    samples.insert(samples.end(), block.begin(), block.begin() + frames * audio.channels());
  }
}

float peak(const std::vector<float>& samples, size_t from) {
  return samples.size() > from ? std::ranges::max(std::span(samples).subspan(from)) : 0;
}

// The loud channel has a word at 0 and 2 s, and the quiet one at 1 s. As a real pipeline does, this reports its results
// before it passes on a failure to read.
Event transcribe_bursts(AudioSource& audio, const TranscribeOptions& /*options*/, EventSink& sink,
                        const JobContext& /*job_context*/) {
  std::vector<float> samples;
  std::exception_ptr failure;
  try {
    read_all(audio, samples);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  sink.on_warning("once");
  for (const int64_t second : peak(samples, 0) > 0.1 ? std::vector<int64_t>{0, 2} : std::vector<int64_t>{1}) {
    sink.report({.type = EventType::segment, .content = spoken({concat(" At", second, ".")}, 1000 * second)});
  }
  if (failure) std::rethrow_exception(failure);
  return done_event(ms_from_samples(std::ssize(samples)), false);
}

TEST_CASE("a segment is split where the speaker changes, at a sentence's end if one is near") {
  const Segment segment = spoken({" Is", " it", " done?", " Yes,", " self", "-made", " too."});
  const auto split_at = [&](int64_t ms) {
    return labelled(split_at_turns(segment, std::vector<Turn>{{0, ms, "0"}, {ms, 2100, "Ada"}}));
  };
  CHECK(split_at(700) == Texts{"0: Is it done?", "Ada: Yes, self-made too."});
  CHECK(split_at(1080) == split_at(700));
  CHECK(split_at(1450) == Texts{"0: Is it done? Yes,", "Ada: self-made too."});
  CHECK(split_at(2050) == Texts{"0:" + segment.text});
  CHECK(labelled(split_at_turns(segment, std::vector<Turn>{{3000, 4000, "0"}, {4000, 9000, "1"}})) == split_at(2050));
  CHECK(labelled(split_at_turns(segment, {})) == Texts{":" + segment.text});
}

TEST_CASE("a change of speaker ends a cue, and a label gets room") {
  std::vector<Word> words = spoken({" and", " then", " we", " went", " no", " you", " did", " not"}).words;
  for (size_t index = 0; index < words.size(); ++index) words[index].speaker = index < 4 ? "0" : "1";
  CHECK(labelled(build_cues(words, {}, {})) == Texts{"0: and then we went", "1: no you did not"});
  CHECK(build_cues(words, {.line_length = 20, .label_length = 12}, {}).front().text == " and then\nwe went");
}

TEST_CASE("an echo is silenced, and a quiet speaker under a loud one is not") {
  std::vector<float> echo;
  read_all(*pick_channel(isolate_channels(std::make_unique<Bursts>(3, 0.3F)), 1), echo);
  CHECK(echo.size() == 3 * speech_rate);
  CHECK(peak(echo, speech_rate / 10) == 0);

  for (const int channel : {0, 1}) {
    std::vector<float> own;
    read_all(*pick_channel(isolate_channels(std::make_unique<Bursts>(3)), channel), own);
    std::vector<float> original;
    read_all(*pick_channel(std::make_unique<Bursts>(3), channel), original);
    CHECK(own == original);
  }
}

TEST_CASE("the channels' results are merged by time, also before a failure to read") {
  ThreadPool helpers;
  test::EventLog log;
  const auto run = [&](bool fails) {
    return transcribe_channels(transcribe_bursts, std::make_unique<Bursts>(3, 0, fails), {}, helpers, log, {});
  };
  SUBCASE("whole") { CHECK(run(false).content.to_ms == 3000); }
  SUBCASE("failing") { CHECK_THROWS_WITH(run(true), "the disk is gone"); }
  CHECK(labelled(log) == Texts{"0: At0.", "1: At1.", "0: At2."});
  CHECK(test::of_type(log.events, EventType::warning).size() == 1);
}

TEST_CASE("a recording that is longer than the splitter holds reaches both pipelines, or stops with one") {
  ThreadPool helpers;
  test::EventLog log;
  bool fails = false;
  const Pipeline diarize = [&](std::unique_ptr<AudioSource> audio, EventSink& sink, const JobContext&) {
    if (fails) fail(ErrorCode::device, "lost");
    std::vector<float> samples;
    read_all(*audio, samples);
    for (const Turn& turn : {Turn{0, 1000, "0"}, Turn{1900, 3000, "1"}}) sink.report(turn_event(turn));
    return done_event(ms_from_samples(std::ssize(samples)), false);
  };
  const auto run = [&] {
    return transcribe_speakers(transcribe_bursts, diarize, std::make_unique<Bursts>(70), {}, helpers, log, {});
  };
  CHECK(run().content.to_ms == 70000);
  CHECK(labelled(log) == Texts{"0: At0.", "1: At2."});
  CHECK(log.events.back().content.words.empty());
  fails = true;
  CHECK_THROWS_WITH(run(), "lost");
}

}  // namespace
}  // namespace pinna
