// Audio files that the tests write with libsndfile, and read back from a file or through a pipe.
#pragma once

#include <doctest/doctest.h>
#include <sndfile.h>
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "audio/signals.h"
#include "platform/file.h"
#include "support/temporary_folder.h"

namespace pinna::test {

inline constexpr int pcm_wav = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
inline constexpr int mp3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
inline constexpr int vorbis = SF_FORMAT_OGG | SF_FORMAT_VORBIS;
inline constexpr int opus = SF_FORMAT_OGG | SF_FORMAT_OPUS;
inline constexpr int flac = SF_FORMAT_FLAC | SF_FORMAT_PCM_16;

struct Encoding {
  int format;
  int sample_rate = 16000;
  int channels = 1;
  bool constant_bitrate = false;
};

struct Decoded {
  std::vector<float> samples;
  std::vector<std::string> warnings;
  int sample_rate;
  int channels;
  std::optional<int64_t> expected_frames;
};

class ScratchAudio : public TemporaryFolder {
 public:
  ScratchAudio() { REQUIRE(mkfifo(fifo.c_str(), 0600) == 0); }

  std::string store(const std::string& bytes) const { return write(name, bytes); }

  // Returns the bytes of a file that has `mono` in every channel. The file is also left at `file`.
  std::string encode(const Encoding& encoding, std::span<const float> mono) const {
    std::vector<float> samples;
    for (const float sample : mono) samples.insert(samples.end(), encoding.channels, sample);
    SF_INFO info{.samplerate = encoding.sample_rate, .channels = encoding.channels, .format = encoding.format};
    SNDFILE* writer = sf_open(file.c_str(), SFM_WRITE, &info);
    if (encoding.constant_bitrate) {
      double compression = 0.5;
      int mode = SF_BITRATE_MODE_CONSTANT;
      sf_command(writer, SFC_SET_COMPRESSION_LEVEL, &compression, sizeof compression);
      sf_command(writer, SFC_SET_BITRATE_MODE, &mode, sizeof mode);
    }
    REQUIRE(sf_writef_float(writer, samples.data(), std::ssize(mono)) == std::ssize(mono));
    sf_close(writer);
    const File written(file);
    return written.read_string(0, written.size());
  }

  // Decodes `bytes` from a file, and checks that a pipe gives the same samples and as many warnings.
  Decoded decode(const std::string& bytes, const std::optional<RawFormat>& raw = {}) const {
    Decoded from_file = decode_path(store(bytes), raw);
    const std::jthread writer([&] { std::ofstream(fifo, std::ios::binary) << bytes; });
    const Decoded from_pipe = decode_path(fifo, raw);
    CHECK(largest_difference(from_pipe.samples, from_file.samples) == 0);
    CHECK(from_pipe.warnings.size() == from_file.warnings.size());
    return from_file;
  }

  const std::string name = "בדיקה.txt";
  const std::string file = path(name);
  const std::string fifo = path("fifo");

 private:
  static Decoded decode_path(const std::string& path, const std::optional<RawFormat>& raw) {
    const auto source = open_audio_file(path, {}, raw);
    return {read_all(*source), source->take_warnings(), source->sample_rate(), source->channels(),
            source->expected_frames()};
  }
};

}  // namespace pinna::test
