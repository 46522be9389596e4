// Files that were joined end to end, and files with damage in the middle.
#include <unistd.h>

#include <cstdio>
#include <random>

#include "audio/file/byte_fields.h"
#include "audio/file/ogg_page.h"
#include "audio/scratch_audio.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr int64_t second = 16000;
constexpr Encoding constant_mp3{.format = mp3, .sample_rate = 22050, .constant_bitrate = true};

// Returns a tone that rises through the file, so that a shift in time shows as a difference between samples.
std::vector<float> sweep(int sample_rate, int seconds) {
  std::vector<float> samples(int64_t{sample_rate} * seconds);
  for (size_t i = 0; i < samples.size(); ++i) {
    const double time = static_cast<double>(i) / sample_rate;
    samples[i] = 0.4 * std::sin(2 * std::numbers::pi * (200 + 40 * time) * time);
  }
  return samples;
}

// Returns 16 s of speech over a sweep. The speech makes a variable bitrate vary.
std::vector<float> long_speech(int sample_rate) {
  const std::vector<float> speech = sentence();
  std::vector<float> samples = sweep(sample_rate, 16);
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = samples[i] / 2 + speech[i % speech.size()];
  return samples;
}

// Fails the test if anything is written to standard error during the object's life.
class QuietCheck {
 public:
  QuietCheck() { dup2(fileno(log_.get()), STDERR_FILENO); }
  QuietCheck(const QuietCheck&) = delete;
  QuietCheck& operator=(const QuietCheck&) = delete;
  ~QuietCheck() {
    CHECK(lseek(STDERR_FILENO, 0, SEEK_END) == 0);
    dup2(saved_, STDERR_FILENO);
    close(saved_);
  }

 private:
  int saved_ = dup(STDERR_FILENO);
  std::unique_ptr<FILE, decltype([](FILE* file) { std::fclose(file); })> log_{std::tmpfile()};
};

enum class Damage { zeroed, garbage, missing };

std::string damaged(std::string bytes, Damage damage, size_t from, size_t count) {
  if (damage == Damage::missing) return bytes.erase(from, count);
  std::minstd_rand random(from);
  for (char& byte : std::span(bytes).subspan(from, count)) {
    byte = damage == Damage::zeroed ? '\0' : static_cast<char>(random() >> 8);
  }
  return bytes;
}

std::pair<double, double> reported_gap(const std::string& warning) {
  const size_t from = warning.find(" is damaged from ");
  REQUIRE(from != std::string::npos);
  return {std::stod(warning.substr(from + 17)), std::stod(warning.substr(warning.find(" to ", from) + 4))};
}

// Checks that each reported gap is silent, and that all other audio is where it is in the clean file. Warnings round
// their times down to 0.1 s, and a decoder needs a moment to recover after a gap.
void check_only_gaps_differ(const Decoded& decoded, const Decoded& clean, size_t gaps) {
  constexpr double recovery_seconds = 0.5;
  REQUIRE(decoded.warnings.size() == gaps);
  REQUIRE(decoded.samples.size() >= clean.samples.size());
  CHECK(std::ssize(decoded.samples) < std::ssize(clean.samples) + clean.sample_rate / 10);

  std::vector<float> expected = clean.samples;
  std::vector<float> actual(decoded.samples.begin(), decoded.samples.begin() + std::ssize(expected));
  const auto index = [&](double time) { return std::min<int64_t>(time * clean.sample_rate, std::ssize(expected)); };
  for (const std::string& warning : decoded.warnings) {
    const auto [from, to] = reported_gap(warning);
    CHECK(to - from < 5);
    const auto silence = std::span(actual).first(index(to)).subspan(std::min(index(from + 0.1), index(to)));
    CHECK(std::ranges::count(silence, 0.0F) == std::ssize(silence));
    for (int64_t i = index(from); i < index(to + recovery_seconds); ++i) expected[i] = actual[i];
  }
  CHECK(largest_difference(actual, expected) < 0.01F);
}

// Checks that the first channel holds a sweep of 2 s from `start` seconds on.
void check_sweep_at(const Decoded& decoded, int start) {
  const std::vector<float> expected = sweep(decoded.sample_rate, 2);
  const size_t first = size_t{1} * start * decoded.sample_rate;
  REQUIRE(decoded.samples.size() >= (first + expected.size()) * decoded.channels);
  double error = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(decoded.samples[(first + i) * decoded.channels] - expected[i], 2);
  }
  CHECK(std::sqrt(error / expected.size()) < 0.05);
}

std::string encode_sweep(const ScratchAudio& scratch, const Encoding& encoding) {
  return scratch.encode(encoding, sweep(encoding.sample_rate, 2));
}

void check_joined(const std::vector<Encoding>& links, const std::string& between = "") {
  const ScratchAudio scratch;
  const QuietCheck quiet;
  std::string bytes;
  for (const Encoding& link : links) bytes += (bytes.empty() ? "" : between) + encode_sweep(scratch, link);
  const Decoded decoded = scratch.decode(bytes);
  CHECK(decoded.sample_rate == links[0].sample_rate);
  CHECK(decoded.channels == links[0].channels);
  CHECK(decoded.samples.size() == links.size() * 2 * decoded.sample_rate * decoded.channels);
  CHECK(decoded.warnings.empty());
  for (int link = 0; link < std::ssize(links); ++link) check_sweep_at(decoded, 2 * link);
}

std::vector<std::string> pages_of(const ScratchAudio& scratch, const std::string& bytes) {
  ByteStream stream(scratch.store(bytes), {});
  std::vector<std::string> pages;
  for (int64_t offset = 0; offset < std::ssize(bytes); offset += std::ssize(pages.back())) {
    pages.push_back(OggPage::read(stream, offset).value().bytes());
  }
  return pages;
}

TEST_CASE("the CRCs of Ogg and FLAC give their published check values") {
  CHECK(Crc<uint8_t, 0x07>::update(0, "123456789") == 0xF4);
  CHECK(Crc<uint16_t, 0x8005>::update(0, "123456789") == 0xFEE8);
  CHECK(Crc<uint32_t, 0x04C11DB7>::update(0, "123456789") == 0x89A1897F);
}

TEST_CASE("a chained Ogg is read whole, whatever the codecs, rates and channels of its links") {
  check_joined({{opus}, {opus}, {opus}});
  check_joined({{vorbis, 22050, 2}, {opus, 48000, 1}, {vorbis, 8000, 1}, {vorbis, 22050, 2}});
}

TEST_CASE("links with the same serial number are told apart") {
  const ScratchAudio scratch;
  for (const int format : {vorbis, opus}) {
    const std::string link = encode_sweep(scratch, {format});
    const Decoded decoded = scratch.decode(link + link);
    CHECK(std::ssize(decoded.samples) == 4 * second);
    CHECK(decoded.warnings.empty());
    check_sweep_at(decoded, 2);
  }
}

TEST_CASE("joined MP3 and FLAC files are read whole, with or without tags between them") {
  const std::string id3v2 = std::string("ID3\4\0\0\0\1\0\0", 10) + std::string(1 << 14, '\xFF');
  check_joined({{mp3}, {mp3}});
  check_joined({{mp3, 24000, 1}, {mp3, 44100, 2}, {mp3, 24000, 2}});
  check_joined({constant_mp3, constant_mp3, {mp3}}, "TAG" + std::string(125, ' ') + id3v2);
  check_joined({{mp3}, {mp3}}, std::string(300, '\0') + id3v2);
  check_joined({{flac}, {flac, 44100, 2}, {flac}});
}

TEST_CASE("MP3 frames beyond the count in the Xing header are read") {
  const ScratchAudio scratch;
  const std::string counted = encode_sweep(scratch, {mp3});
  std::string uncounted = counted;
  uncounted.replace(uncounted.find("Xing"), 4, 4, '\0');
  const size_t uncounted_samples = scratch.decode(uncounted).samples.size();
  const Decoded decoded = scratch.decode(counted + uncounted);
  CHECK(decoded.samples.size() == 2 * second + uncounted_samples);
  CHECK(decoded.warnings.empty());
}

TEST_CASE("damage becomes silence of the right length, with a warning that gives its place") {
  const ScratchAudio scratch;
  const QuietCheck quiet;
  for (const Encoding& encoding : {Encoding{vorbis}, Encoding{opus}, Encoding{flac}, Encoding{mp3}, constant_mp3}) {
    CAPTURE(encoding.format);
    CAPTURE(encoding.constant_bitrate);
    const std::string bytes = scratch.encode(encoding, long_speech(encoding.sample_rate));
    const Decoded clean = scratch.decode(bytes);
    const size_t part = bytes.size() / 20;
    for (const Damage damage : {Damage::zeroed, Damage::garbage, Damage::missing}) {
      CAPTURE(damage);
      const Decoded decoded = scratch.decode(damaged(bytes, damage, 8 * part, part));
      check_only_gaps_differ(decoded, clean, 1);
      CHECK(decoded.warnings[0].find("estimate") == std::string::npos);
    }

    const Decoded twice =
        scratch.decode(damaged(damaged(bytes, Damage::zeroed, 4 * part, part), Damage::garbage, 13 * part, 2 * part));
    if (encoding.format != mp3 || encoding.constant_bitrate) {
      check_only_gaps_differ(twice, clean, 2);
      continue;
    }
    // At a variable bitrate only the sum of several gaps is known, so times are exact again after the last one.
    REQUIRE(twice.warnings.size() == 2);
    CHECK(twice.warnings[0].find("estimate") != std::string::npos);
    const auto last_second = [&](const Decoded& file) { return std::span(file.samples).subspan(15 * second, second); };
    CHECK(largest_difference(last_second(twice), last_second(clean)) < 0.01F);
  }
}

TEST_CASE("one wrong byte in a FLAC frame or an Ogg page costs only that frame or page") {
  const ScratchAudio scratch;
  for (const int format : {flac, vorbis, opus}) {
    CAPTURE(format);
    std::string bytes = scratch.encode({format}, long_speech(second));
    const Decoded clean = scratch.decode(bytes);
    bytes[bytes.size() / 2] ^= 1;
    check_only_gaps_differ(scratch.decode(bytes), clean, 1);
  }
}

TEST_CASE("an MP3 of constant bitrate keeps its times without a Xing header") {
  const ScratchAudio scratch;
  std::string bytes = scratch.encode(constant_mp3, long_speech(constant_mp3.sample_rate));
  bytes.replace(bytes.find("Info"), 4, 4, '\0');
  const Decoded clean = scratch.decode(bytes);
  check_only_gaps_differ(scratch.decode(damaged(bytes, Damage::zeroed, bytes.size() / 3, 9000)), clean, 1);
  const Decoded shortened = scratch.decode(damaged(bytes, Damage::missing, bytes.size() / 3, 9000));
  CHECK(shortened.warnings.at(0).find("later times may be") != std::string::npos);
}

TEST_CASE("the first and the last but one of an Ogg stream's audio pages can be lost") {
  const ScratchAudio scratch;
  for (const int format : {vorbis, opus}) {
    CAPTURE(format);
    const std::string bytes = scratch.encode({format}, long_speech(second));
    const Decoded clean = scratch.decode(bytes);
    const std::vector<std::string> pages = pages_of(scratch, bytes);
    const size_t headers = pages[0].size() + pages[1].size();
    check_only_gaps_differ(scratch.decode(damaged(bytes, Damage::zeroed, headers + 100, 100)), clean, 1);

    const Decoded late = scratch.decode(damaged(bytes, Damage::zeroed, bytes.size() - pages.back().size() - 100, 100));
    CHECK(late.warnings.size() == 1);
    CHECK(std::abs(std::ssize(late.samples) - 16 * second) < second / 10);

    // A recording that joins a live stream has the headers and then later pages, and is not damaged.
    const Decoded joined = scratch.decode(damaged(bytes, Damage::missing, headers, pages[2].size()));
    CHECK(joined.warnings.empty());
    CHECK(joined.samples.size() < clean.samples.size());
  }
}

TEST_CASE("damage that takes the start of a link loses no later link") {
  const ScratchAudio scratch;
  const QuietCheck quiet;
  for (const int format : {vorbis, opus, flac, mp3}) {
    CAPTURE(format);
    const std::string first = scratch.encode({format}, long_speech(second));
    const std::string last = encode_sweep(scratch, {format});
    const std::string bytes = concat(first, scratch.encode({format}, long_speech(second)), last);
    const Decoded decoded = scratch.decode(damaged(bytes, Damage::zeroed, first.size() - 500, 1000));
    CHECK(decoded.warnings.at(0).find("is damaged") != std::string::npos);
    CHECK(std::abs(std::ssize(decoded.samples) - 34 * second) < 2 * second);
    CHECK(largest_difference(std::span(decoded.samples).last(2 * second), scratch.decode(last).samples) == 0);
  }
}

TEST_CASE("a file that is damaged all over gives a bounded number of warnings") {
  const ScratchAudio scratch;
  std::string bytes = scratch.encode(constant_mp3, long_speech(constant_mp3.sample_rate));
  for (size_t at = 3000; at + 3000 < bytes.size(); at += 2500) bytes = damaged(bytes, Damage::zeroed, at, 400);
  const Decoded decoded = scratch.decode(bytes);
  CHECK(decoded.warnings.size() == 21);
  CHECK(decoded.warnings.back().ends_with("which are not listed"));
  CHECK(std::abs(std::ssize(decoded.samples) - 16 * constant_mp3.sample_rate) < constant_mp3.sample_rate / 10);
}

}  // namespace
}  // namespace pinna::test
