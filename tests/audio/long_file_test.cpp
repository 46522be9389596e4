// A file is decoded in pieces on several threads, and a pipe on one. ScratchAudio::decode checks that they agree.
#include "audio/scratch_audio.h"

namespace pinna::test {
namespace {

constexpr size_t long_frames = 900'000;

std::vector<float> long_speech() {
  std::vector<float> samples;
  for (const std::vector<float> one = sentence(); samples.size() < long_frames;) {
    samples.insert(samples.end(), one.begin(), one.end());
  }
  samples.resize(long_frames);
  return samples;
}

TEST_CASE("a file of several pieces gives a serial decoder's bits, when whole, joined, damaged or cut off") {
  const ScratchAudio scratch;
  for (const Encoding& encoding :
       {Encoding{mp3, 44100, 2, true}, Encoding{mp3, 22050}, Encoding{mp3, 8000, 1, true}, Encoding{flac, 44100, 2}}) {
    CAPTURE(encoding.sample_rate);
    const std::string bytes = scratch.encode(encoding, long_speech());
    const Decoded whole = scratch.decode(bytes);
    CHECK(whole.samples.size() == long_frames * encoding.channels);
    CHECK(whole.warnings.empty());
    CHECK(scratch.decode(bytes + bytes).samples.size() == 2 * whole.samples.size());
    CHECK(scratch.decode(bytes.substr(0, bytes.size() * 3 / 4)).warnings.size() == 1);
    CHECK(scratch.decode(std::string(bytes).replace(bytes.size() / 2, 3000, 3000, '\0')).warnings.size() == 1);
  }
}

}  // namespace
}  // namespace pinna::test
