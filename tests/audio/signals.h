// Samples for the tests of the audio path.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "audio/audio_source.h"
#include "support/test_data.h"

namespace pinna::test {

inline std::vector<float> read_all(AudioSource& source) {
  constexpr int64_t block = 3000;
  std::vector<float> samples;
  std::vector<float> buffer(block * source.channels());
  for (int64_t frames = 0; (frames = source.read(buffer.data(), block)) != AudioSource::end;) {
    samples.insert(samples.end(), buffer.begin(), buffer.begin() + frames * source.channels());
  }
  return samples;
}

// "He might even have been made amiable himself", at 16 kHz.
inline std::vector<float> sentence() { return read_all(*open_audio_file(book_sentence("0930"))); }

inline std::vector<float> tone(double hertz, int sample_rate, int64_t frames) {
  std::vector<float> samples(frames);
  for (int64_t i = 0; i < frames; ++i) samples[i] = 0.5 * std::sin(2 * std::numbers::pi * hertz * i / sample_rate);
  return samples;
}

// Pushes `samples` through a converter or a detector, `block` at a time.
template <class Stream>
std::vector<float> run_in_blocks(Stream&& stream, std::span<const float> samples, size_t block) {
  std::vector<float> out;
  for (size_t at = 0; at < samples.size(); at += block) {
    stream.push(samples.subspan(at, std::min(block, samples.size() - at)), out);
  }
  stream.flush(out);
  return out;
}

inline float largest_difference(std::span<const float> a, std::span<const float> b) {
  float largest = a.size() == b.size() ? 0 : INFINITY;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const float difference = std::abs(a[i] - b[i]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

}  // namespace pinna::test
