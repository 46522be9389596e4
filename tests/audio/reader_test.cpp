// The one reader that files, commands and streams share.
#include <doctest/doctest.h>

#include "audio/audio_reader.h"
#include "audio/signals.h"
#include "models/silero/weights.h"

namespace pinna::test {
namespace {

std::vector<float> scaled(std::vector<float> samples, float gain, float offset = 0) {
  for (float& sample : samples) sample = sample * gain + offset;
  return samples;
}

std::vector<float> speech_probabilities(std::span<const float> samples, size_t block_size) {
  AudioReader reader(speech_rate, 1, {.vad = vad_weights()});
  std::vector<float> probabilities;
  for (size_t at = 0; at < samples.size(); at += block_size) {
    const size_t count = std::min(block_size, samples.size() - at);
    AudioBlock block = reader.convert(samples.subspan(at, count), at + count == samples.size());
    reader.run_vad(block);
    probabilities.insert(probabilities.end(), block.speech_probabilities.begin(), block.speech_probabilities.end());
  }
  return probabilities;
}

int64_t speech_chunks(std::span<const float> samples) {
  return std::ranges::count_if(speech_probabilities(samples, samples.size()), [](float value) { return value > 0.5F; });
}

TEST_CASE("neither a low level nor a DC offset deafens the VAD" * doctest::skip(!has_vad_weights())) {
  const int64_t plain = speech_chunks(sentence());
  REQUIRE(plain > 80);
  for (const auto& [gain, offset] : {std::pair{0.002F, 0.0F}, {1.0F, 0.4F}, {0.01F, -0.3F}}) {
    CAPTURE(gain);
    CHECK(std::abs(speech_chunks(scaled(sentence(), gain, offset)) - plain) <= 6);
  }
}

TEST_CASE("the VAD's probabilities do not depend on the size of the blocks" * doctest::skip(!has_vad_weights())) {
  const std::vector<float> samples = scaled(sentence(), 0.01F, 0.2F);
  const std::vector<float> whole = speech_probabilities(samples, samples.size());
  for (const size_t block_size : {1, 511, 5000}) CHECK(speech_probabilities(samples, block_size) == whole);
}

TEST_CASE("a quiet tone counts as audible, and a constant offset does not" * doctest::skip(!has_vad_weights())) {
  const auto audible_ms = [](const std::vector<float>& samples) {
    AudioReader reader(speech_rate, 1, {.vad = vad_weights()});
    AudioBlock block = reader.convert(samples, true);
    reader.run_vad(block);
    return reader.audible_ms();
  };
  CHECK(audible_ms(scaled(tone(440, speech_rate, speech_rate), 0.02F)) == 1000);
  CHECK(audible_ms(std::vector(speech_rate, 0.3F)) == 0);
}

TEST_CASE("samples on the 16-bit scale give one warning, and loud ones give none") {
  AudioReader reader(speech_rate, 1, {});
  const std::vector<float> samples = tone(440, speech_rate, speech_rate);
  CHECK(reader.convert(scaled(samples, 8), false).warnings.empty());
  const AudioBlock block = reader.convert(scaled(samples, 32768), false);
  REQUIRE(block.warnings.size() == 1);
  CHECK(block.warnings[0].find("16-bit scale") != std::string::npos);
  CHECK(reader.convert(scaled(samples, 32768), true).warnings.empty());
}

TEST_CASE("the samples before a NaN are kept, and the failure comes with them") {
  std::vector<float> samples = tone(440, speech_rate, speech_rate);
  samples[12000] = NAN;
  const AudioBlock block = AudioReader(speech_rate, 1, {}).convert(samples, false);
  CHECK(block.samples.size() == 12000);
  CHECK(block.last);
  REQUIRE(block.failure);
  CHECK_THROWS_WITH(std::rethrow_exception(block.failure), doctest::Contains("at 750 ms is not a number"));
}

}  // namespace
}  // namespace pinna::test
