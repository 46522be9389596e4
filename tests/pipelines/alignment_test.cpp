// The alignment pipelines on a CTC model that reads each frame's label from the value of its samples.
#include "pipelines/alignment.h"

#include <doctest/doctest.h>

#include "models/ctc_recogniser.h"
#include "pipelines/event_log.h"
#include "pipelines/word_aligner.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

constexpr int64_t step_ms = 20;
constexpr int64_t character_ms = 4 * step_ms;
constexpr float label_scale = 64;

std::vector<std::string> label_texts() {
  std::vector<std::string> texts{"", " "};
  for (char letter = 'a'; letter <= 'z'; ++letter) texts.emplace_back(1, letter);
  return texts;
}

// Each character of the text takes the same time, and a letter has a spike at its start.
class Recording final : public AudioSource {
 public:
  explicit Recording(std::string_view text) : samples(text.size() * samples_from_ms(character_ms)) {
    for (size_t index = 0; index < text.size(); ++index) {
      const float value = text[index] == ' ' ? 0 : static_cast<float>(text[index] - 'a' + 2) / label_scale;
      std::fill_n(&samples[index * samples_from_ms(character_ms)], samples_from_ms(step_ms), value);
    }
  }

  int sample_rate() const override { return speech_rate; }
  int channels() const override { return 1; }
  std::optional<int64_t> expected_frames() const override { return std::nullopt; }
  int64_t read(float* out, int64_t frames) override {
    frames = std::min(frames, std::ssize(samples) - position_);
    std::copy_n(samples.begin() + position_, frames, out);
    position_ += frames;
    return frames > 0 ? frames : end;
  }

  std::vector<float> samples;

 private:
  int64_t position_ = 0;
};

class LabelReader final : public SpeechModel, FeatureExtractor, FrameClassifier {
 public:
  const ModelInfo& info() const override { return info_; }
  const std::shared_ptr<DeviceQueue>& queue() const override { return no_queue_; }
  const FeatureExtractor& features() const override { return *this; }
  FrameClassifier* frame_classifier() override { return this; }
  std::unique_ptr<ChunkRecogniser> chunk_recogniser(const TranscribeOptions& options, Listener& listener,
                                                    const JobContext& /*job_context*/) override {
    return make_ctc_recogniser(*this, info_, options, listener);
  }

 private:
  int64_t width() const override { return 1; }
  int64_t reach() const override { return 1; }
  void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
               std::span<float> frames) const override {
    for (int64_t index = 0; index < std::ssize(frames); ++index) {
      const int64_t sample = (first_frame + index) * frame_samples - first_sample;
      frames[index] = sample < std::ssize(samples) ? samples[sample] : 0;
    }
  }

  const LabelVocabulary& vocabulary() const override { return vocabulary_; }

  // As in wav2vec2, the window's last frame is missing.
  CtcLogprobs logprobs(const AudioChunk& chunk, const JobContext& /*job_context*/) override {
    CHECK(chunk.length() <= info_.max_chunk_frames());
    CtcLogprobs result{vocabulary_.size(), chunk.from * frame_ms, step_ms};
    for (int64_t frame = 0; frame + 2 < chunk.length(); frame += step_ms / frame_ms) {
      result.values.resize(result.values.size() + result.labels, -12);
      result.values.end()[std::lround(chunk.features[frame] * label_scale) - result.labels] = 0;
    }
    return result;
  }

  const ModelInfo info_{.language_codes = {"en"}, .family = "reader", .frames_per_second = 50, .window_frames = 100};
  const std::shared_ptr<DeviceQueue> no_queue_;
  const LabelVocabulary vocabulary_{label_texts(), 0};
};

constexpr std::string_view spoken = "noise  the quick brown fox  pardon me please  jumps over the lazy dog ";

int64_t start_of(std::string_view word) { return static_cast<int64_t>(spoken.find(word)) * character_ms; }

std::vector<Event> align(std::string_view speech, std::string_view script, EventLog& log, int64_t offset_ms = 0) {
  LabelReader model;
  Recording audio(speech);
  align_recording(model, audio, script, {.use_vad = false, .offset_ms = offset_ms}, log, {});
  return log.events;
}

TEST_CASE("a script of several windows gives its lines, and marks where the speech differs") {
  EventLog log;
  const std::vector<Event> events =
      align(spoken, "The quick brown fox\n\n[clears throat] Jumps over the lazy dog.\nTHE END", log, 480);
  const std::vector<Event> lines = of_type(events, EventType::segment);
  REQUIRE(lines.size() == 2);
  CHECK(lines[0].content.from_ms == start_of("the quick"));
  CHECK(lines[0].content.words.at(3).letters.at(2).from_ms == start_of("x"));
  const Segment& second = lines[1].content;
  CHECK(second.line == 3);
  CHECK(second.text == " [clears throat] Jumps over the lazy dog.");
  CHECK(second.from_ms == start_of("jumps"));
  CHECK(second.words.at(1).unspoken);
  CHECK(second.words.at(1).to_ms == second.from_ms);
  CHECK(second.words.at(6).from_ms == start_of("dog"));

  const std::vector<Event> unspoken = of_type(events, EventType::unspoken);
  REQUIRE(unspoken.size() == 2);
  CHECK(unspoken[0].content.text == " [clears throat]");
  CHECK(unspoken[1].content.line == 4);
  CHECK(unspoken[1].content.from_ms == second.to_ms);
  const std::vector<Event> unscripted = of_type(events, EventType::untranscribed);
  REQUIRE(unscripted.size() == 1);
  CHECK(unscripted[0].content.from_ms == start_of("pardon"));
  CHECK(unscripted[0].content.to_ms == start_of("e  jumps") + step_ms);
}

TEST_CASE("numbers on either side of a pause do not share it") {
  constexpr std::string_view speech = "please make one            second twelve rows follow ";
  EventLog log;
  const std::vector<Event> lines = of_type(align(speech, "Please make 1.\n2 12 rows follow", log), EventType::segment);
  REQUIRE(lines.size() == 2);
  const auto time_of = [&](std::string_view text) { return static_cast<int64_t>(speech.find(text)) * character_ms; };
  CHECK(lines[0].content.to_ms <= time_of("            "));
  CHECK(lines[1].content.from_ms == time_of("second"));
  CHECK(lines[1].content.words.at(1).from_ms > time_of("second"));
}

TEST_CASE("a script that cannot be aligned is refused by its cause, before any text") {
  EventLog log;
  check_refused([&] { align(spoken, "Sphinx of black quartz,\njudge my vow.", log); }, ErrorCode::script_mismatch,
                {"other audio"});
  check_refused([&] { align("      ", "Hello", log); }, ErrorCode::script_mismatch, {"no speech"});
  check_refused([&] { align("", "Hello", log); }, ErrorCode::script_mismatch, {"no speech"});
  check_refused([&] { align(spoken, "Привет, fox 1234", log); }, ErrorCode::unavailable, {"lacks 6 of the script's 9"});
  check_refused([&] { align(spoken, "* * *", log); }, ErrorCode::invalid_argument, {"no words"});
  CHECK(of_type(log.events, EventType::segment).empty());
  CHECK(of_type(log.events, EventType::unspoken).empty());
}

TEST_CASE("a second model times a transcript's words and tokens, unless it hears another text") {
  LabelReader model;
  const WordAligner aligner(model.features(), model);
  const Recording audio(spoken);
  AudioChunk chunk{{0, std::ssize(audio.samples) / frame_samples}, aligner.width()};
  chunk.features.resize(chunk.length() * aligner.width());
  aligner.compute(audio.samples, 0, 0, chunk.features);
  CHECK(std::ssize(aligner.recogniser_part(chunk).features) == chunk.length());
  const auto transcript = [&](std::initializer_list<const char*> words) {
    ChunkText text{.segments = {{.to_ms = 100}}, .end = chunk.to};
    for (const char* word : words) {
      text.segments[0].words.push_back({word, 0, 100});
      text.segments[0].tokens.push_back({.to_ms = 100, .text = word});
    }
    return text;
  };

  ChunkText text = transcript({" Quick", " brown", " marmalade", " fox.", " Pardon", " me"});
  REQUIRE(aligner.align(chunk, text, {}));
  const Segment& segment = text.segments[0];
  CHECK(segment.from_ms == start_of("quick"));
  CHECK(segment.words[2].from_ms == segment.words[1].to_ms);
  CHECK(segment.words[3].letters.at(1).from_ms == start_of("ox"));
  CHECK(segment.tokens[3].from_ms == start_of("fox"));
  CHECK(segment.tokens[5].to_ms == segment.to_ms);

  text = transcript({" Guten", " Morgen"});
  CHECK(!aligner.align(chunk, text, {}));
  CHECK(text.segments[0].to_ms == 100);
}

}  // namespace
}  // namespace pinna::test
