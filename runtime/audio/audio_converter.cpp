#include "audio/audio_converter.h"

#include <algorithm>
#include <cmath>

#include "audio/lanes.h"
#include "core/error.h"

namespace pinna {
namespace {

// This leaves room for floats on the scale of 32-bit integers. With much larger ones, a power spectrum would overflow.
constexpr float largest_sample = 1e12F;

bool is_usable(float sample) { return std::abs(sample) <= largest_sample; }

// This loop vectorises and a search does not, so the search is made only once there is something to find.
bool are_usable(std::span<const float> samples) {
  int all = 1;
  run_vectorised([&] {
    for (const float sample : samples) all &= static_cast<int>(is_usable(sample));
  });
  return all != 0;
}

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

AudioConverter::AudioConverter(int sample_rate, int channels, int64_t first_frame)
    : sample_rate_(sample_rate), channels_(channels), first_frame_(first_frame) {
  check_audio_layout(sample_rate, channels);
  if (channels > 1) downmix_.emplace(sample_rate, channels);
  if (sample_rate != speech_rate) resampler_.emplace(sample_rate, speech_rate);
}

void AudioConverter::push(std::span<const float> interleaved, std::vector<float>& out) {
  if (!are_usable(interleaved)) {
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
    downmix_->flush(mono_);
    resample(mono_, out);
  }
  if (resampler_) resampler_->flush(out);
}

void AudioConverter::resample(std::span<const float> mono, std::vector<float>& out) {
  if (resampler_) return resampler_->push(mono, out);
  out.insert(out.end(), mono.begin(), mono.end());
}

}  // namespace pinna
