#include "audio/audio_reader.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "core/error.h"

namespace pinna {
namespace {

// A block holds at most this many interleaved values.
constexpr int64_t max_block_values = 1 << 18;
constexpr std::chrono::milliseconds retry_interval{5};

// Float audio may overshoot its full scale of 1, but not by 40 dB. Such values were meant as integers.
constexpr float implausible_sample = 100;

}  // namespace

AudioReader::AudioReader(int sample_rate, int channels, const Options& options)
    : converter_(sample_rate, channels, options.first_frame),
      block_ms_(options.block_ms),
      first_sample_(samples_from_ms(options.offset_ms)),
      end_sample_(options.duration_ms > 0 ? first_sample_ + samples_from_ms(options.duration_ms)
                                          : std::numeric_limits<int64_t>::max()) {
  if (options.vad) vad_.emplace(options.vad);
}

SourceBlock AudioReader::fetch(AudioSource& source) const {
  const int64_t channels = source.channels();
  const int64_t wanted = std::min<int64_t>(block_ms_ * source.sample_rate() / 1000, max_block_values / channels);
  SourceBlock block{std::make_unique_for_overwrite<float[]>(wanted * channels)};
  int64_t frames = AudioSource::end;
  try {
    frames = source.read(block.interleaved.get(), wanted);
  } catch (const Error&) {
    block.failure = std::current_exception();
  }
  if (frames == 0) std::this_thread::sleep_for(retry_interval);

  block.last = frames == AudioSource::end;
  block.values = block.last ? 0 : frames * channels;
  block.warnings = source.take_warnings();
  return block;
}

AudioBlock AudioReader::convert(SourceBlock fetched) {
  AudioBlock block = convert({fetched.interleaved.get(), fetched.values}, fetched.last);
  if (fetched.failure) block.failure = fetched.failure;
  std::ranges::move(fetched.warnings, std::back_inserter(block.warnings));
  return block;
}

AudioBlock AudioReader::convert(std::span<const float> interleaved, bool last) {
  AudioBlock block{.last = last};
  try {
    converter_.push(interleaved, block.samples);
  } catch (const Error&) {
    block.failure = std::current_exception();
    block.last = true;
  }
  if (block.last) converter_.flush(block.samples);
  keep_wanted_samples(block);
  check_scale(block);
  return block;
}

void AudioReader::keep_wanted_samples(AudioBlock& block) {
  std::vector<float>& samples = block.samples;
  block.position = std::min(position_ + std::ssize(samples), end_sample_);
  if (block.position == end_sample_) {
    block.last = true;
    block.failure = nullptr;  // The fault lies past the audio that was asked for.
  }
  samples.resize(block.position - position_);
  samples.erase(samples.begin(), samples.begin() + (std::clamp(first_sample_, position_, block.position) - position_));
  position_ = block.position;
}

void AudioReader::check_scale(AudioBlock& block) {
  const auto is_implausible = [](float sample) { return std::abs(sample) > implausible_sample; };
  if (warned_of_scale_ || std::ranges::count_if(block.samples, is_implausible) == 0) return;
  warned_of_scale_ = true;
  block.warnings.emplace_back(
      "the samples go far past the full scale of 1, so the text may be nonsense; if they are on the 16-bit scale, "
      "divide them by 32768");
}

void AudioReader::run_vad(AudioBlock& block) {
  cut_for_vad(block);
  encode_for_vad(block);
  classify_with_vad(block);
}

void AudioReader::cut_for_vad(AudioBlock& block) {
  if (!vad_) {
    samples_without_probability_ += std::ssize(block.samples) + (block.last ? vad_chunk - 1 : 0);
    block.speech_probabilities.assign(samples_without_probability_ / vad_chunk, 1);
    samples_without_probability_ %= vad_chunk;
    return;
  }
  std::vector<float> conditioned;
  conditioned.reserve(block.samples.size() + vad_chunk);
  conditioner_.push(block.samples, block.last, conditioned);
  block.vad_values = vad_->take_chunks(conditioned, block.last);
}

void AudioReader::encode_for_vad(AudioBlock& block) const {
  if (vad_) block.vad_values = vad_->encode(block.vad_values);
}

void AudioReader::classify_with_vad(AudioBlock& block) {
  if (vad_) vad_->classify(std::exchange(block.vad_values, {}), block.speech_probabilities);
}

}  // namespace pinna
