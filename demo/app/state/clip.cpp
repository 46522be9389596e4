#include "demo/app/state/clip.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cli/common/atomic_file.h"
#include "cli/common/failure.h"
#include "cli/common/sound_file.h"

namespace pinna::demo {
namespace {

constexpr float full_scale = 32767;
constexpr int64_t block_samples = 4096;
constexpr uint32_t header_bytes = 44;
constexpr uint32_t sample_bytes = 2;

int16_t to_pcm(float sample) {
  return std::isnan(sample) ? 0 : static_cast<int16_t>(std::lrint(std::clamp(sample, -1.0F, 1.0F) * full_scale));
}

std::string little_endian(uint32_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

std::string wav_header(int64_t samples) {
  if (samples * sample_bytes + header_bytes > UINT32_MAX) fail("the recording is too long for a WAV file");
  const std::string pcm_mono = little_endian(1, 2) + little_endian(1, 2);
  const std::string format = pcm_mono + little_endian(sound_rate, 4) + little_endian(sound_rate * sample_bytes, 4) +
                             little_endian(sample_bytes, 2) + little_endian(8 * sample_bytes, 2);
  return "RIFF" + little_endian(header_bytes - 8 + samples * sample_bytes, 4) + "WAVEfmt " +
         little_endian(format.size(), 4) + format + "data" + little_endian(samples * sample_bytes, 4);
}

void write_samples(const Clip& clip, int64_t first, int64_t end, auto& file) {
  std::vector<float> block(block_samples);
  std::vector<int16_t> pcm(block_samples);
  for (; first < end; first += block_samples) {
    clip.read(first, block);
    std::ranges::transform(block, pcm.begin(), to_pcm);
    file.write({reinterpret_cast<const char*>(pcm.data()),
                static_cast<size_t>(std::min(block_samples, end - first)) * sample_bytes});
  }
}

}  // namespace

void Clip::Level::add(int64_t index, int16_t value) {
  std::unique_ptr<Block>& block = blocks_[index / block_values];
  if (!block) block = std::make_unique_for_overwrite<Block>();
  (*block)[index % block_values] = value;
}

int Clip::Level::peak(int64_t from, int64_t to) const {
  int largest = 0;
  for (int64_t index = from; index < to; ++index) largest = std::max(largest, std::abs(at(index)));
  return largest;
}

void Clip::append(std::span<const float> samples) {
  int64_t from = size_;
  const int64_t new_size = std::min(from + std::ssize(samples), Level::block_values * Level::most_blocks);
  int64_t to = new_size;
  for (int64_t index = from; index < to; ++index) levels_[0].add(index, to_pcm(samples[index - from]));
  loudest_ = std::max<int>(loudest_, levels_[0].peak(from, to));
  for (int level = 1; level < level_count; ++level) {
    from /= level_ratio;
    to /= level_ratio;
    for (int64_t index = from; index < to; ++index)
      levels_[level].add(index, levels_[level - 1].peak(index * level_ratio, (index + 1) * level_ratio));
  }
  size_ = new_size;
}

float Clip::loudest() const { return loudest_ / full_scale; }

int64_t Clip::read(int64_t first, std::span<float> samples) const {
  const int64_t count = std::clamp<int64_t>(size_ - first, 0, std::ssize(samples));
  for (int64_t i = 0; i < count; ++i) samples[i] = levels_[0].at(first + i) / full_scale;
  std::ranges::fill(samples.subspan(count), 0.0F);
  return count;
}

void Clip::peaks(double first_sample, double samples_per_column, std::span<float> columns) const {
  constexpr int least_values_per_column = 2;
  int level = 0;
  double unit = 1;
  for (; level + 1 < level_count && unit * level_ratio * least_values_per_column <= samples_per_column; ++level)
    unit *= level_ratio;

  const auto count = static_cast<int64_t>(size_ / unit);
  const auto within = [count](double index) { return std::clamp<int64_t>(index, 0, count); };
  for (size_t column = 0; column < columns.size(); ++column) {
    const double from = (first_sample + column * samples_per_column) / unit;
    const double to = from + std::max(samples_per_column / unit, 1.0);
    columns[column] = levels_[level].peak(within(from), within(to)) / full_scale;
  }
}

void decode_into(Clip& clip, const std::string& path, const std::stop_token& stop, int32_t track) {
  constexpr int wait_ms = 3;
  SoundFile file(path, {.track = track});
  std::vector<float> block(block_samples);
  while (!stop.stop_requested()) {
    const std::optional<size_t> count = file.read(block, wait_ms);
    if (!count) break;
    clip.append(std::span(block).first(*count));
  }
  if (!file.error().empty()) throw Failure(file.error());
}

void save_wav(const Clip& clip, const std::string& path) {
  const int64_t size = clip.size();
  const std::string header = wav_header(size);
  AtomicFile file(path);
  file.write(header);
  write_samples(clip, 0, size, file);
  file.commit();
}

int64_t extend_wav(const Clip& clip, File& file, int64_t written) {
  const int64_t size = clip.size();
  const std::string header = wav_header(size);
  file.seek(0);
  file.write(wav_header(written));
  file.seek(header_bytes + written * sample_bytes);
  write_samples(clip, written, size, file);
  file.seek(0);
  file.write(header);
  file.sync();
  return size;
}

Audio clip_audio(std::shared_ptr<const Clip> clip) {
  struct Reader {
    std::shared_ptr<const Clip> clip;
    int64_t position = 0;
  };
  Audio audio;
  audio.frames = clip->size();
  audio.sample_rate = sound_rate;
  audio.channels = 1;
  audio.user = new Reader{std::move(clip)};
  audio.release = [](void* user) { delete static_cast<Reader*>(user); };
  audio.read = [](void* user, float* samples, int64_t frames) -> int64_t {
    Reader& reader = *static_cast<Reader*>(user);
    const int64_t count = reader.clip->read(reader.position, {samples, static_cast<size_t>(frames)});
    reader.position += count;
    return count > 0 ? count : int64_t{PINNA_READ_END};
  };
  return audio;
}

}  // namespace pinna::demo
