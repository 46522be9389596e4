#include "audio/log_mel.h"

#include <doctest/doctest.h>

#include <numeric>

#include "audio/signals.h"

namespace pinna::test {
namespace {

struct Value {
  int64_t frame;
  int64_t mel;
  float expected;
};

std::vector<float> raw_frames(const LogMel& log_mel, std::span<const float> samples, int64_t first_sample,
                              int64_t first_frame, int64_t count) {
  std::vector<float> frames(count * log_mel.mels());
  log_mel.compute(samples, first_sample, first_frame, frames);
  return frames;
}

// The sentence has 329 frames. The expected values are openai/whisper's.
void check_sentence(int64_t mels, double mean, std::initializer_list<Value> values) {
  std::vector<float> frames = raw_frames(LogMel(mels), sentence(), 0, 0, 333);
  scale_log_mel(frames, log_mel_maximum(frames), frames);
  CHECK(std::abs(std::accumulate(frames.begin(), frames.begin() + 329 * mels, 0.0) / (329 * mels) - mean) < 1e-6);
  for (const Value& value : values) CHECK(std::abs(frames[value.frame * mels + value.mel] - value.expected) < 1e-5);
}

TEST_CASE("log-mel is the reference's, at both ends too") {
  check_sentence(80, -0.0245628,
                 {{0, 0, 0.467013F},
                  {1, 7, -0.190424F},
                  {163, 40, 0.158218F},
                  {200, 60, 0.052896F},
                  {329, 5, -0.321636F},
                  {332, 5, -0.842253F}});
  check_sentence(128, -0.0385892,
                 {{0, 64, -0.147851F},
                  {57, 3, 0.781705F},
                  {100, 32, 0.363358F},
                  {200, 108, -0.630108F},
                  {328, 10, -0.327974F},
                  {332, 5, -0.790651F}});
}

TEST_CASE("frames from a part of a stream are those of the whole") {
  const LogMel log_mel(80);
  const std::vector<float> samples = sentence();
  const std::vector<float> whole = raw_frames(log_mel, samples, 0, 0, 329);
  const int64_t from = 101 * mel_hop - mel_reach;
  const auto part = std::span(samples).subspan(from, 12 * mel_hop + 2 * mel_reach);
  CHECK(largest_difference(raw_frames(log_mel, part, from, 101, 13), std::span(whole).subspan(101 * 80, 13 * 80)) == 0);
}

TEST_CASE("silence is the floor, beside sound or alone") {
  const std::vector<float> click = {0.5F};
  const std::vector<float> frames = raw_frames(LogMel(80), click, 0, 0, 20);
  CHECK(frames[0] > silent_log_mel);
  CHECK(std::count(frames.begin() + 2 * 80, frames.end(), silent_log_mel) == 18 * 80);
  CHECK(log_mel_maximum({}) == silent_log_mel);
}

}  // namespace
}  // namespace pinna::test
