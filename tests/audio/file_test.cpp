#include <doctest/doctest.h>
#include <sndfile.h>
#include <sys/stat.h>

#include <cstring>
#include <fstream>
#include <thread>

#include "audio/signals.h"
#include "platform/file.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"

namespace pinna::test {
namespace {

constexpr int pcm_wav = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
constexpr int mp3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
constexpr int vorbis = SF_FORMAT_OGG | SF_FORMAT_VORBIS;
constexpr int formats[] = {pcm_wav,
                           SF_FORMAT_RF64 | SF_FORMAT_FLOAT,
                           SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
                           SF_FORMAT_AIFF | SF_FORMAT_PCM_24,
                           SF_FORMAT_FLAC | SF_FORMAT_PCM_16,
                           SF_FORMAT_OGG | SF_FORMAT_OPUS,
                           vorbis,
                           mp3};
constexpr int64_t length = 100000;

class Scratch : public TemporaryFolder {
 public:
  std::string store(const std::string& bytes) const { return write(name, bytes); }

  // Leaves the result in `file`, too.
  std::string encode(int format) const {
    std::vector<float> samples = sentence();
    samples.resize(length);
    std::copy_n(samples.begin(), length / 2, samples.begin() + length / 2);
    SF_INFO info{.samplerate = 16000, .channels = 1, .format = format};
    SNDFILE* writer = sf_open(file.c_str(), SFM_WRITE, &info);
    REQUIRE(sf_writef_float(writer, samples.data(), length) == length);
    sf_close(writer);
    const File written(file);
    return written.read_string(0, written.size());
  }

  const std::string name = "בדיקה.txt";
  const std::string file = path(name);
};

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

TEST_CASE("every format decodes, from a file under any name and from a pipe") {
  const Scratch scratch;
  const std::string fifo = scratch.path("fifo");
  REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
  for (const int format : formats) {
    CAPTURE(format);
    const std::string bytes = scratch.encode(format);
    const auto file = open_audio_file(scratch.file);
    const std::vector<float> samples = read_all(*file);
    CHECK(std::ssize(samples) >= length);
    CHECK(std::ssize(samples) < length + 1100);  // a block coding fills up its last block
    CHECK(file->expected_frames() == std::ssize(samples));
    CHECK(file->take_warnings().empty());

    const std::jthread writer([&] { std::ofstream(fifo, std::ios::binary) << bytes; });
    const auto pipe = open_audio_file(fifo);
    CHECK(largest_difference(read_all(*pipe), samples) == 0);
    CHECK(pipe->take_warnings().empty());
  }
}

TEST_CASE("a file that is cut off gives what it has, and a warning") {
  const Scratch scratch;
  for (const int format : formats) {
    CAPTURE(format);
    const std::string bytes = scratch.encode(format);
    const auto file = open_audio_file(scratch.store(bytes.substr(0, bytes.size() * 2 / 3)));
    const auto frames = std::ssize(read_all(*file));
    CHECK(frames > length * 0.4);
    CHECK(frames < length * 0.75);
    CHECK(file->take_warnings().at(0).find(scratch.file + " is cut off") == 0);
  }
}

TEST_CASE("a WAV whose writer never filled in the length is read to its end") {
  const Scratch scratch;
  std::string bytes = scratch.encode(pcm_wav);
  const std::vector<float> whole = read_all(*open_audio_file(scratch.file));
  for (const uint32_t data_size : {0U, 0x7ffff000U, 0x80000000U, 0xffffffffU}) {
    CAPTURE(data_size);
    const uint32_t riff_size = std::max(data_size, data_size + 36);
    std::memcpy(&bytes[4], &riff_size, 4);
    std::memcpy(&bytes[40], &data_size, 4);
    const auto file = open_audio_file(scratch.store(bytes));
    CHECK(largest_difference(read_all(*file), whole) == 0);
    CHECK(file->take_warnings().empty());
  }
}

TEST_CASE("joined files are read whole, or else reported") {
  const Scratch scratch;
  const std::string song = scratch.encode(mp3);
  CHECK(std::ssize(read_all(*open_audio_file(scratch.store(song + song)))) == 2 * length);

  const auto chain = open_audio_file(scratch.store(scratch.encode(vorbis) + scratch.encode(vorbis)));
  CHECK(std::ssize(read_all(*chain)) == length);
  CHECK(chain->take_warnings().at(0) == scratch.file + " could not be decoded past 6.2 s");
}

TEST_CASE("an MP3 of variable rate that does not state its length is read to its end") {
  const Scratch scratch;
  std::string bytes = scratch.encode(mp3);
  bytes.replace(bytes.find("Xing"), 4, 4, '\0');
  CHECK(std::ssize(read_all(*open_audio_file(scratch.store(bytes)))) >= length);
}

TEST_CASE("what is not audio is refused by name and cause") {
  const Scratch scratch;
  check_not_opened(scratch.file, ErrorCode::file, "No such file");
  check_not_opened(scratch.path(), ErrorCode::file, "is a folder");
  check_not_opened(scratch.store(""), ErrorCode::file, "is empty");
  check_not_opened(scratch.store("<html>404 Not Found</html>"), ErrorCode::audio_format, "not audio");
  check_not_opened(scratch.store(scratch.encode(pcm_wav).substr(0, 30)), ErrorCode::audio_format, "damaged");
}

TEST_CASE("raw samples of a stated format decode as they do behind a header, from a file and from a pipe") {
  const Scratch scratch;
  const std::string fifo = scratch.path("fifo");
  REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
  const std::pair<SampleFormat, int> codings[] = {
      {SampleFormat::s16le, SF_FORMAT_PCM_16}, {SampleFormat::s24le, SF_FORMAT_PCM_24},
      {SampleFormat::s32le, SF_FORMAT_PCM_32}, {SampleFormat::f32le, SF_FORMAT_FLOAT},
      {SampleFormat::u8, SF_FORMAT_PCM_U8},    {SampleFormat::mulaw, SF_FORMAT_ULAW},
      {SampleFormat::alaw, SF_FORMAT_ALAW}};
  for (const auto& [sample_format, coding] : codings) {
    CAPTURE(coding);
    const RawFormat raw{sample_format, 8000, 2};
    const std::string wav = scratch.encode(SF_FORMAT_WAV | coding);
    const std::vector<float> samples = read_all(*open_audio_file(scratch.file));
    check_refused([&] { open_audio_file(scratch.file, {}, raw); }, ErrorCode::invalid_argument, {"has a header"});

    const std::string bytes = wav.substr(wav.find("data") + 8);
    const auto file = open_audio_file(scratch.store(bytes), {}, raw);
    CHECK(file->sample_rate() == 8000);
    CHECK(file->channels() == 2);
    CHECK(file->expected_frames() == length / 2);
    CHECK(largest_difference(read_all(*file), samples) == 0);
    CHECK(file->take_warnings().empty());

    const std::jthread writer([&] { std::ofstream(fifo, std::ios::binary) << bytes; });
    CHECK(largest_difference(read_all(*open_audio_file(fifo, {}, raw)), samples) == 0);
  }
}

TEST_CASE("waiting for a pipe's writer can be cancelled") {
  const Scratch scratch;
  REQUIRE(mkfifo(scratch.file.c_str(), 0600) == 0);
  CHECK_THROWS_WITH(open_audio_file(scratch.file, [] { return true; }), doctest::Contains("cancelled"));
}

}  // namespace
}  // namespace pinna::test
