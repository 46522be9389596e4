#include <cstring>

#include "audio/scratch_audio.h"
#include "core/error.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

constexpr int formats[] = {pcm_wav,
                           SF_FORMAT_RF64 | SF_FORMAT_FLOAT,
                           SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
                           SF_FORMAT_AIFF | SF_FORMAT_PCM_24,
                           flac,
                           opus,
                           vorbis,
                           mp3};
constexpr int64_t length = 100000;

// Returns a file with `length` samples of speech.
std::string encode_speech(const ScratchAudio& scratch, int format) {
  std::vector<float> samples = sentence();
  samples.resize(length);
  std::copy_n(samples.begin(), length / 2, samples.begin() + length / 2);
  return scratch.encode({format}, samples);
}

std::vector<float> read_with_libsndfile(const std::string& path) {
  SF_INFO info{};
  SNDFILE* reader = sf_open(path.c_str(), SFM_READ, &info);
  std::vector<float> samples(info.frames);
  CHECK(sf_readf_float(reader, samples.data(), info.frames) == info.frames);
  sf_close(reader);
  return samples;
}

void check_not_opened(const std::string& path, ErrorCode code, const std::string& cause) {
  check_refused([&] { open_audio_file(path); }, code, {path, cause});
}

TEST_CASE("16-bit samples come out as int16 / 32768") {
  const File file(book_sentence("0930"));
  const std::vector<float> samples = sentence();
  std::vector<int16_t> stored(samples.size());
  file.read(44, std::as_writable_bytes(std::span(stored)));
  CHECK(std::ranges::equal(samples, stored, [](float sample, int16_t value) { return sample == value / 32768.0F; }));
}

TEST_CASE("every format gives libsndfile's own samples, from a file under any name and from a pipe") {
  const ScratchAudio scratch;
  for (const int format : formats) {
    CAPTURE(format);
    const Decoded decoded = scratch.decode(encode_speech(scratch, format));
    CHECK(std::ssize(decoded.samples) >= length);
    CHECK(std::ssize(decoded.samples) < length + 1100);  // A block coding fills up its last block.
    CHECK(largest_difference(decoded.samples, read_with_libsndfile(scratch.file)) == 0);
    CHECK(decoded.expected_frames == std::ssize(decoded.samples));
    CHECK(decoded.warnings.empty());
  }
}

TEST_CASE("tags and padding around compressed audio change nothing") {
  const ScratchAudio scratch;
  const std::string id3v2 = std::string("ID3\3\0\0\0\1\0\0", 10) + std::string(1 << 14, '\xFF');
  const std::string id3v1 = "TAG" + std::string(125, 'x');
  for (const int format : {flac, opus, vorbis, mp3}) {
    CAPTURE(format);
    const std::string bytes = encode_speech(scratch, format);
    const std::vector<float> clean = scratch.decode(bytes).samples;
    for (const std::string& saved : {concat(id3v2, bytes, id3v1), bytes + std::string(1000, '\0')}) {
      const Decoded decoded = scratch.decode(saved);
      CHECK(largest_difference(decoded.samples, clean) == 0);
      CHECK(decoded.warnings.empty());
    }
  }
}

TEST_CASE("a file that is cut off gives what it has, and a warning") {
  const ScratchAudio scratch;
  for (const int format : formats) {
    CAPTURE(format);
    const std::string bytes = encode_speech(scratch, format);
    const Decoded decoded = scratch.decode(bytes.substr(0, bytes.size() * 2 / 3));
    CHECK(std::ssize(decoded.samples) > length * 0.4);
    CHECK(std::ssize(decoded.samples) < length * 0.75);
    REQUIRE(decoded.warnings.size() == 1);
    CHECK(decoded.warnings[0].starts_with(scratch.file + " is cut off"));
  }
}

TEST_CASE("a WAV whose writer never filled in the length is read to its end") {
  const ScratchAudio scratch;
  std::string bytes = encode_speech(scratch, pcm_wav);
  const std::vector<float> whole = scratch.decode(bytes).samples;
  for (const uint32_t data_size : {0U, 0x7ffff000U, 0x80000000U, 0xffffffffU}) {
    CAPTURE(data_size);
    const uint32_t riff_size = std::max(data_size, data_size + 36);
    std::memcpy(&bytes[4], &riff_size, 4);
    std::memcpy(&bytes[40], &data_size, 4);
    const Decoded decoded = scratch.decode(bytes);
    CHECK(largest_difference(decoded.samples, whole) == 0);
    CHECK(decoded.warnings.empty());
  }
}

TEST_CASE("an MP3 of variable rate that does not state its length is read to its end") {
  const ScratchAudio scratch;
  std::string bytes = encode_speech(scratch, mp3);
  bytes.replace(bytes.find("Xing"), 4, 4, '\0');
  CHECK(std::ssize(scratch.decode(bytes).samples) >= length);
}

TEST_CASE("what is not audio is refused by name and cause") {
  const ScratchAudio scratch;
  check_not_opened(scratch.file, ErrorCode::file, "No such file");
  check_not_opened(scratch.path(), ErrorCode::file, "is a folder");
  check_not_opened(scratch.store(""), ErrorCode::file, "is empty");
  check_not_opened(scratch.store("<html>404 Not Found</html>"), ErrorCode::audio_format, "not audio");
  for (const int format : {pcm_wav, flac, vorbis, mp3}) {
    check_not_opened(scratch.store(encode_speech(scratch, format).substr(0, 30)), ErrorCode::audio_format, "damaged");
  }
  const std::string samples_like_an_mp3 = "\xFF\xFB\x90" + encode_speech(scratch, pcm_wav).substr(45);
  check_not_opened(scratch.store(samples_like_an_mp3), ErrorCode::audio_format, "not audio");
}

TEST_CASE("raw samples of a stated format decode as they do behind a header") {
  const ScratchAudio scratch;
  const std::pair<SampleFormat, int> codings[] = {
      {SampleFormat::s16le, SF_FORMAT_PCM_16}, {SampleFormat::s24le, SF_FORMAT_PCM_24},
      {SampleFormat::s32le, SF_FORMAT_PCM_32}, {SampleFormat::f32le, SF_FORMAT_FLOAT},
      {SampleFormat::u8, SF_FORMAT_PCM_U8},    {SampleFormat::mulaw, SF_FORMAT_ULAW},
      {SampleFormat::alaw, SF_FORMAT_ALAW}};
  for (const auto& [sample_format, coding] : codings) {
    CAPTURE(coding);
    const RawFormat raw{sample_format, 8000, 2};
    const std::string wav = encode_speech(scratch, SF_FORMAT_WAV | coding);
    const std::vector<float> samples = scratch.decode(wav).samples;
    check_refused([&] { open_audio_file(scratch.file, {}, raw); }, ErrorCode::invalid_argument, {"has a header"});

    const std::string bytes = wav.substr(wav.find("data") + 8);
    const Decoded decoded = scratch.decode(bytes, raw);
    CHECK(decoded.sample_rate == 8000);
    CHECK(decoded.channels == 2);
    CHECK(decoded.expected_frames == length / 2);
    CHECK(largest_difference(decoded.samples, samples) == 0);
    CHECK(decoded.warnings.empty());
    CHECK(scratch.decode(bytes + '\0', raw).warnings.at(0).find("ends within a sample") != std::string::npos);
  }
}

TEST_CASE("waiting for a pipe's writer can be cancelled") {
  const ScratchAudio scratch;
  CHECK_THROWS_WITH(open_audio_file(scratch.fifo, [] { return true; }), doctest::Contains("cancelled"));
}

}  // namespace
}  // namespace pinna::test
