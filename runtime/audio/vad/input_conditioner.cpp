#include "audio/vad/input_conditioner.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "audio/lanes.h"
#include "audio/vad/vad.h"

namespace pinna {
namespace {

// The running mean moves by this share of the difference for each sample, which puts the filter's corner at 10 Hz.
constexpr double offset_tracking = 1.0 / 256;

// The AGC raises the recent peak to -30 dBFS, by 40 dB at most. It never attenuates, so that ordinary speech reaches
// the VAD as it is.
constexpr float target_peak = 0.0316F;
constexpr float max_gain = 100;
// The peak envelope is multiplied by this for each chunk, so it falls by 10 dB a second.
constexpr float envelope_decay = 0.964F;

// A chunk counts as audible if its peak is above -54 dBFS.
constexpr float audible_peak = 0.002F;

}  // namespace

void InputConditioner::push(std::span<const float> samples, bool last, std::vector<float>& out) {
  while (!samples.empty()) {
    const size_t count = std::min<size_t>(samples.size(), vad_chunk - chunk_.size());
    chunk_.insert(chunk_.end(), samples.begin(), samples.begin() + count);
    samples = samples.subspan(count);
    if (std::ssize(chunk_) == vad_chunk) finish_chunk(out);
  }
  if (last && !chunk_.empty()) finish_chunk(out);
}

void InputConditioner::finish_chunk(std::vector<float>& out) {
  double offset = offset_ ? *offset_ : std::reduce(chunk_.begin(), chunk_.end(), 0.0) / chunk_.size();
  float peak = 0;
  // Written this way, each sample waits for only one multiply-add of the sample before it.
  run_vectorised([&] {
    double mean = offset;
    float largest = 0;
    for (float& sample : chunk_) {
      const double input = sample;
      sample = static_cast<float>(input - mean);
      mean = mean * (1 - offset_tracking) + input * offset_tracking;
      largest = std::max(largest, std::abs(sample));
    }
    offset = mean;
    peak = largest;
  });
  // In digital silence the mean would decay into subnormal numbers, which are slow.
  offset_ = std::abs(offset) < 1e-12 ? 0 : offset;
  if (peak > audible_peak) audible_samples_ += std::ssize(chunk_);

  peak_envelope_ = std::max({peak, peak_envelope_ * envelope_decay, target_peak / max_gain});
  const float gain = std::max(target_peak / peak_envelope_, 1.0F);
  for (float& sample : chunk_) sample *= gain;
  out.insert(out.end(), chunk_.begin(), chunk_.end());
  chunk_.clear();
}

}  // namespace pinna
