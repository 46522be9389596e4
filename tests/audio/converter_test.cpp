#include <doctest/doctest.h>

#include "audio/audio_converter.h"
#include "audio/signals.h"

namespace pinna::test {
namespace {

std::vector<float> spread(std::span<const float> mono, std::initializer_list<float> gains) {
  std::vector<float> interleaved;
  for (const float sample : mono) {
    for (const float gain : gains) interleaved.push_back(sample * gain);
  }
  return interleaved;
}

std::vector<float> convert(std::span<const float> samples, int sample_rate, int channels, size_t block = 4096) {
  return run_in_blocks(AudioConverter(sample_rate, channels), samples, block * channels);
}

// Without the ends, where the filter sees the signal start and stop.
std::span<const float> middle(const std::vector<float>& samples) {
  return std::span(samples).subspan(1000, samples.size() - 2000);
}

TEST_CASE("a tone keeps its level and its place in time at any rate") {
  for (const int rate : {8000, 11025, 22050, 44100, 47999, 48000, 192000}) {
    CAPTURE(rate);
    CHECK(largest_difference(middle(convert(tone(3000, rate, rate), rate, 1)), middle(tone(3000, 16000, 16000))) <
          1e-3);
  }
}

TEST_CASE("the band up to 7 kHz stays, and what lies above 8.5 kHz goes") {
  CHECK(largest_difference(middle(convert(tone(7000, 48000, 48000), 48000, 1)), middle(tone(7000, 16000, 16000))) <
        5e-3);
  CHECK(largest_difference(middle(convert(tone(8500, 48000, 48000), 48000, 1)), middle(tone(0, 16000, 16000))) < 1e-4);
}

TEST_CASE("aliases are 100 dB down at usual and at odd rates") {
  for (const int rate : {22050, 44100, 44101, 96000, max_sample_rate - 1}) {
    for (const double hertz : {8100.0, 9000.0, 0.499 * rate}) {
      CAPTURE(rate);
      CAPTURE(hertz);
      CHECK(largest_difference(middle(convert(tone(hertz, rate, rate / 4), rate, 1)), std::vector<float>(2000)) < 5e-6);
    }
  }
}

TEST_CASE("the output's length is the input's, rounded") {
  for (const int rate : {min_sample_rate, 8000, 16000, 44100, max_sample_rate}) {
    for (const int frames : {0, 1, 2, 441, 10007}) {
      CAPTURE(rate);
      CAPTURE(frames);
      CHECK(std::ssize(convert(std::vector<float>(2 * frames), rate, 2)) == std::lround(frames * 16000.0 / rate));
    }
  }
}

TEST_CASE("the sizes of the blocks do not matter") {
  std::vector<float> stereo = spread(sentence(), {1, -0.8F});
  for (size_t i = stereo.size() / 2 + 1; i < stereo.size(); i += 2) stereo[i] = stereo[i - 1];
  const std::vector<float> whole = convert(stereo, 44100, 2, stereo.size());
  for (const size_t block : {1, 7, 441, 1024}) CHECK(largest_difference(convert(stereo, 44100, 2, block), whole) == 0);
}

TEST_CASE("the downmix is the mean, with inverted channels turned over") {
  const std::vector<float> speech = sentence();
  CHECK(largest_difference(convert(speech, 16000, 1), speech) == 0);
  CHECK(largest_difference(convert(spread(speech, {1, 1}), 16000, 2), speech) == 0);
  CHECK(largest_difference(convert(spread(speech, {1, -1}), 16000, 2), speech) == 0);
  CHECK(largest_difference(convert(spread(speech, {0, 2}), 16000, 2), speech) == 0);
  CHECK(largest_difference(convert(spread(speech, {0, 2, 0, -2}), 16000, 4), speech) == 0);

  std::vector<float> offset = spread(speech, {1, -1});
  for (float& sample : offset) sample += 0.25F;
  CHECK(largest_difference(convert(offset, 16000, 2), speech) < 1e-6);
}

TEST_CASE("samples and layouts that cannot be used are refused") {
  for (const float bad : {NAN, INFINITY, -1e30F}) {
    std::vector<float> samples(16000);
    samples[8001] = bad;
    CHECK_THROWS_WITH(convert(samples, 8000, 2, 100), doctest::Contains("the sample at 500 ms"));
  }
  CHECK_THROWS_WITH(AudioConverter(0, 1), doctest::Contains("sample rate is 0"));
  CHECK_THROWS_WITH(AudioConverter(max_sample_rate + 1, 1), doctest::Contains("sample rate"));
  CHECK_THROWS_WITH(AudioConverter(16000, max_channels + 1), doctest::Contains("65 channels"));
}

}  // namespace
}  // namespace pinna::test
