#include <doctest/doctest.h>
#include <sndfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include "audio/signals.h"
#include "core/error.h"
#include "core/file.h"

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

class Scratch {
 public:
  Scratch() { std::filesystem::create_directories(folder); }
  ~Scratch() { std::filesystem::remove_all(folder); }

  std::string write(const std::string& bytes) const {
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }

  std::string encode(int format) const {
    std::vector<float> samples = sentence();
    samples.resize(length);
    std::copy_n(samples.begin(), length / 2, samples.begin() + length / 2);
    SF_INFO info{.samplerate = 16000, .channels = 1, .format = format};
    SNDFILE* writer = sf_open(path.c_str(), SFM_WRITE, &info);
    REQUIRE(sf_writef_float(writer, samples.data(), length) == length);
    sf_close(writer);
    const File file(path);
    return file.read_string(0, file.size());
  }

  std::string folder = std::filesystem::temp_directory_path() / concat("pinna Антон 我 ", getpid());
  std::string path = folder + "/בדיקה.txt";
};

void check_refused(const std::string& path, ErrorCode code, const std::string& cause) {
  try {
    open_audio_file(path);
    FAIL("opened");
  } catch (const Error& error) {
    const std::string message = error.what();
    CAPTURE(message);
    CHECK(error.code() == code);
    CHECK(message.find(path) != std::string::npos);
    CHECK(message.find(cause) != std::string::npos);
  }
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
  const std::string fifo = scratch.folder + "/fifo";
  REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
  for (const int format : formats) {
    CAPTURE(format);
    const std::string bytes = scratch.encode(format);
    const auto file = open_audio_file(scratch.path);
    const std::vector<float> samples = read_all(*file);
    CHECK(std::ssize(samples) >= length);
    CHECK(std::ssize(samples) < length + 1100);  // a block coding fills up its last block
    CHECK(file->expected_frames() == std::ssize(samples));
    CHECK(file->warning().empty());

    const std::jthread writer([&] { std::ofstream(fifo, std::ios::binary) << bytes; });
    const auto pipe = open_audio_file(fifo);
    CHECK(largest_difference(read_all(*pipe), samples) == 0);
    CHECK(pipe->warning().empty());
  }
}

TEST_CASE("a file that is cut off gives what it has, and a warning") {
  const Scratch scratch;
  for (const int format : formats) {
    CAPTURE(format);
    const std::string bytes = scratch.encode(format);
    const auto file = open_audio_file(scratch.write(bytes.substr(0, bytes.size() * 2 / 3)));
    const auto frames = std::ssize(read_all(*file));
    CHECK(frames > length * 0.4);
    CHECK(frames < length * 0.75);
    CHECK(file->warning().find(scratch.path + " is cut off") == 0);
  }
}

TEST_CASE("a WAV whose writer never filled in the length is read to its end") {
  const Scratch scratch;
  std::string bytes = scratch.encode(pcm_wav);
  const std::vector<float> whole = read_all(*open_audio_file(scratch.path));
  for (const uint32_t data_size : {0U, 0x7ffff000U, 0x80000000U, 0xffffffffU}) {
    CAPTURE(data_size);
    const uint32_t riff_size = std::max(data_size, data_size + 36);
    std::memcpy(&bytes[4], &riff_size, 4);
    std::memcpy(&bytes[40], &data_size, 4);
    const auto file = open_audio_file(scratch.write(bytes));
    CHECK(largest_difference(read_all(*file), whole) == 0);
    CHECK(file->warning().empty());
  }
}

TEST_CASE("joined files are read whole, or else reported") {
  const Scratch scratch;
  const std::string song = scratch.encode(mp3);
  CHECK(std::ssize(read_all(*open_audio_file(scratch.write(song + song)))) == 2 * length);

  const auto chain = open_audio_file(scratch.write(scratch.encode(vorbis) + scratch.encode(vorbis)));
  CHECK(std::ssize(read_all(*chain)) == length);
  CHECK(chain->warning() == scratch.path + " could not be decoded past 6.2 s");
}

TEST_CASE("an MP3 of variable rate that does not state its length is read to its end") {
  const Scratch scratch;
  std::string bytes = scratch.encode(mp3);
  bytes.replace(bytes.find("Xing"), 4, 4, '\0');
  CHECK(std::ssize(read_all(*open_audio_file(scratch.write(bytes)))) >= length);
}

TEST_CASE("what is not audio is refused by name and cause") {
  const Scratch scratch;
  check_refused(scratch.path, ErrorCode::file, "No such file");
  check_refused(scratch.folder, ErrorCode::file, "is a folder");
  check_refused(scratch.write(""), ErrorCode::file, "is empty");
  check_refused(scratch.write("<html>404 Not Found</html>"), ErrorCode::audio_format, "not audio");
  check_refused(scratch.write(scratch.encode(pcm_wav).substr(0, 30)), ErrorCode::audio_format, "damaged");
}

TEST_CASE("waiting for a pipe's writer can be cancelled") {
  const Scratch scratch;
  REQUIRE(mkfifo(scratch.path.c_str(), 0600) == 0);
  CHECK_THROWS_WITH(open_audio_file(scratch.path, [] { return true; }), doctest::Contains("cancelled"));
}

}  // namespace
}  // namespace pinna::test
