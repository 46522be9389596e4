#include <doctest/doctest.h>

#include "audio/signals.h"
#include "audio/vad/speech_tracker.h"
#include "models/silero/weights.h"

namespace pinna::test {
namespace {

SpeechRegion chunks(int64_t from, int64_t to) { return {from * vad_chunk, to * vad_chunk}; }

struct VadStream {
  void push(std::span<const float> samples, std::vector<float>& out, bool last = false) {
    vad.classify(vad.encode(vad.take_chunks(samples, last)), out);
  }
  void flush(std::vector<float>& out) { push({}, out, true); }

  Vad vad{vad_weights()};
};

std::vector<SpeechRegion> track(SpeechTracker& tracker, std::initializer_list<float> probabilities) {
  std::vector<SpeechRegion> regions;
  for (const float probability : probabilities) {
    if (const auto region = tracker.push(probability)) regions.push_back(*region);
  }
  return regions;
}

TEST_CASE("the VAD gives the probabilities of its makers' ONNX model" * doctest::skip(!has_vad_weights())) {
  const std::vector<float> probabilities = run_in_blocks(VadStream(), sentence(), 1 << 20);
  REQUIRE(probabilities.size() == 103);
  const std::pair<int, float> expected[] = {{0, 0.281881F},  {1, 0.225762F},  {2, 0.675939F},
                                            {3, 0.379494F},  {4, 0.220937F},  {47, 0.999712F},
                                            {48, 0.999632F}, {96, 0.125812F}, {102, 0.037931F}};
  for (const auto& [chunk, probability] : expected) CHECK(std::abs(probabilities[chunk] - probability) < 1e-5);

  for (const size_t block : {1, 511, 5000}) {
    CHECK(largest_difference(run_in_blocks(VadStream(), sentence(), block), probabilities) == 0);
  }
}

TEST_CASE("a build without the weights says so" * doctest::skip(has_vad_weights())) {
  CHECK_THROWS_WITH(vad_weights(), doctest::Contains("no speech detector"));
}

TEST_CASE("speech starts at 0.5, lasts down to 0.35 and bridges short pauses") {
  SpeechTracker tracker(0, 3 * vad_chunk);
  CHECK(track(tracker, {0.4F, 0.6F, 0.4F, 0.1F, 0.1F, 0.9F, 0.2F, 0.4F}).empty());
  CHECK(tracker.current() == chunks(1, 6));
  CHECK(tracker.decided_to() == vad_chunk);
  CHECK(track(tracker, {0.4F}) == std::vector{chunks(1, 6)});
  CHECK(tracker.decided_to() == 9 * vad_chunk);
}

TEST_CASE("speech that is too short is ignored, and closing ends the region under way") {
  SpeechTracker tracker(2 * vad_chunk, vad_chunk);
  CHECK(track(tracker, {0.9F, 0.1F, 0.9F}).empty());
  CHECK(!tracker.current());
  CHECK(track(tracker, {0.9F}).empty());
  CHECK(tracker.close(2000) == SpeechRegion{2 * vad_chunk, 2000});
  CHECK(!tracker.close(2000));
}

}  // namespace
}  // namespace pinna::test
