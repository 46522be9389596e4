#include "audio/audio_converter.h"

#include <speex/speex_resampler.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"

namespace pinna {
namespace {

// This leaves room for floats on the scale of 32-bit integers. With much larger ones, a power spectrum would overflow.
constexpr float largest_sample = 1e12F;

bool is_usable(float sample) { return std::abs(sample) <= largest_sample; }

}  // namespace

void check_audio_layout(int sample_rate, int channels) {
  if (sample_rate < min_sample_rate || sample_rate > max_sample_rate) {
    fail(sample_rate > 0 ? ErrorCode::limit : ErrorCode::invalid_argument, "the sample rate is ", sample_rate,
         " Hz, and must be from ", min_sample_rate, " to ", max_sample_rate);
  }
  if (channels < 1 || channels > max_channels) {
    fail(channels > 0 ? ErrorCode::limit : ErrorCode::invalid_argument, "the audio has ", channels,
         " channels, and must have from 1 to ", max_channels);
  }
}

// Mixes the channels to their mean. A channel whose polarity is opposite to that of the channels before it is inverted
// first, since one miswired cable would otherwise cancel the speech. Polarity is judged for each 10 ms of the stream.
class AudioConverter::Downmix {
 public:
  Downmix(int sample_rate, int channels) : block_frames_(sample_rate / blocks_per_second), channels_(channels) {}

  void push(std::span<const float> interleaved, std::vector<float>& out) {
    const size_t block_samples = block_frames_ * channels_.size();
    while (!interleaved.empty()) {
      const size_t count = std::min(interleaved.size(), block_samples - block_.size());
      block_.insert(block_.end(), interleaved.begin(), interleaved.begin() + count);
      interleaved = interleaved.subspan(count);
      if (block_.size() == block_samples) mix_block(out);
    }
  }

  void mix_block(std::vector<float>& out) {
    const size_t frames = block_.size() / channels_.size();
    out.resize(out.size() + frames);
    const std::span<float> mix = std::span(out).last(frames);
    for (size_t index = 0; index < channels_.size(); ++index) {
      if (index > 0) judge_polarity(index, mix);
      const float weight = (channels_[index].inverted ? -1.0F : 1.0F) / channels_.size();
      for (size_t frame = 0; frame < frames; ++frame) mix[frame] += weight * sample(frame, index);
    }
    block_.clear();
  }

 private:
  static constexpr int blocks_per_second = 100;
  // The correlation's sums are multiplied by this for each block, so they cover about the last second.
  static constexpr double memory = 0.99;
  // These thresholds on the correlation are far apart, because each change of polarity is an audible click.
  static constexpr double invert_below = -0.7;
  static constexpr double restore_above = 0.0;

  // The decaying sums from which a channel's correlation with the mix of the earlier channels is computed.
  struct Channel {
    double cross = 0;
    double own_energy = 0;
    double mix_energy = 0;
    bool inverted = false;
  };

  float sample(size_t frame, size_t index) const { return block_[frame * channels_.size() + index]; }

  // The correlation is taken of the differences between neighbouring samples, so that a DC offset or mains hum which
  // the channels share cannot outweigh the speech.
  void judge_polarity(size_t index, std::span<const float> mix) {
    Channel& channel = channels_[index];
    Channel sums{channel.cross * memory, channel.own_energy * memory, channel.mix_energy * memory};
    for (size_t frame = 1; frame < mix.size(); ++frame) {
      const double own_step = sample(frame, index) - sample(frame - 1, index);
      const double mix_step = mix[frame] - mix[frame - 1];
      sums.cross += own_step * mix_step;
      sums.own_energy += own_step * own_step;
      sums.mix_energy += mix_step * mix_step;
    }
    const double threshold = channel.inverted ? restore_above : invert_below;
    sums.inverted = sums.cross < threshold * std::sqrt(sums.own_energy * sums.mix_energy);
    channel = sums;
  }

  size_t block_frames_;
  std::vector<Channel> channels_;
  std::vector<float> block_;
};

class AudioConverter::Resampler {
 public:
  explicit Resampler(int sample_rate) : state_(speex_resampler_init(1, sample_rate, speech_rate, quality, nullptr)) {
    if (state_ == nullptr) fail(ErrorCode::out_of_memory, "no memory for the resampler");
    speex_resampler_skip_zeros(state_);  // This takes the filter's delay off the timeline.
  }
  ~Resampler() { speex_resampler_destroy(state_); }
  Resampler(const Resampler&) = delete;
  Resampler& operator=(const Resampler&) = delete;

  void push(std::span<const float> samples, std::vector<float>& out) {
    std::array<float, piece> resampled;
    for (spx_uint32_t written = piece; !samples.empty() || written == piece;) {
      auto taken = static_cast<spx_uint32_t>(std::min<size_t>(samples.size(), piece));
      written = piece;
      speex_resampler_process_float(state_, 0, samples.data(), &taken, resampled.data(), &written);
      out.insert(out.end(), resampled.begin(), resampled.begin() + written);
      samples = samples.subspan(taken);
      produced_ += written;
    }
  }

  // Feeds silence until `total` samples have come out.
  void drain(int64_t total, std::vector<float>& out) {
    const std::array<float, piece> silence{};
    while (produced_ < total) push(silence, out);
    out.resize(out.size() - (produced_ - total));
    produced_ = total;
  }

 private:
  // This is SpeexDSP's lowest quality that keeps the band up to 7 kHz flat and aliases 100 dB down.
  static constexpr int quality = 6;
  static constexpr spx_uint32_t piece = 1024;

  SpeexResamplerState* state_;
  int64_t produced_ = 0;
};

AudioConverter::AudioConverter(int sample_rate, int channels, int64_t first_frame)
    : sample_rate_(sample_rate), channels_(channels), first_frame_(first_frame) {
  check_audio_layout(sample_rate, channels);
  if (channels > 1) downmix_ = std::make_unique<Downmix>(sample_rate, channels);
  if (sample_rate != speech_rate) resampler_ = std::make_unique<Resampler>(sample_rate);
}

AudioConverter::~AudioConverter() = default;

void AudioConverter::push(std::span<const float> interleaved, std::vector<float>& out) {
  // Counting vectorises and a search does not, so the search is made only once there is something to find.
  if (std::ranges::count_if(interleaved, is_usable) != std::ssize(interleaved)) {
    const int64_t usable_frames = (std::ranges::find_if_not(interleaved, is_usable) - interleaved.begin()) / channels_;
    push(interleaved.first(usable_frames * channels_), out);
    fail(ErrorCode::invalid_argument, "the sample at ", (first_frame_ + frames_pushed_) * 1000 / sample_rate_,
         " ms is not a number, or is infinite or far past full scale");
  }
  frames_pushed_ += std::ssize(interleaved) / channels_;

  if (!downmix_) return resample(interleaved, out);
  mono_.clear();
  downmix_->push(interleaved, mono_);
  resample(mono_, out);
}

void AudioConverter::flush(std::vector<float>& out) {
  if (downmix_) {
    mono_.clear();
    downmix_->mix_block(mono_);
    resample(mono_, out);
  }
  if (resampler_) resampler_->drain((frames_pushed_ * speech_rate + sample_rate_ / 2) / sample_rate_, out);
}

void AudioConverter::resample(std::span<const float> mono, std::vector<float>& out) {
  if (resampler_) return resampler_->push(mono, out);
  out.insert(out.end(), mono.begin(), mono.end());
}

}  // namespace pinna
