#include "backends/cpu/direct_conv_weights.h"

#include <bit>
#include <cmath>

#include "core/integers.h"

namespace pinna::cpu {

DirectConvWeights::DirectConvWeights(const DirectConvKernels& kernels, int64_t outputs, int64_t taps, int64_t channels)
    : kernels_(&kernels),
      channels_(channels),
      padded_channels_(round_up(channels, kernels.group_channels)),
      k_rows_(taps * padded_channels_ / kernels.values_per_lane),
      scales_(round_up(outputs, kernels.nr)),
      memory_(std::make_unique<Memory>(std::ssize(scales_) * k_rows_ * sizeof(PackedLane))) {
  std::fill_n(packed(), std::ssize(scales_) * k_rows_, kernels.zero_points);
}

void DirectConvWeights::set_output(int64_t output, std::span<const float> values) {
  // NaN wins this maximum, and so reaches the output's results through its scale.
  float absmax = 0;
  for (const float value : values) absmax = std::isnan(value) ? value : std::max(absmax, std::abs(value));
  const int64_t per_lane = kernels_->values_per_lane;
  const float scale = scales_[output] = per_lane == 1 ? 1 : absmax / kernels_->largest_integer;
  if (!std::isnormal(scale)) return;

  const int64_t nr = kernels_->nr;
  const int64_t bits = 32 / per_lane;
  PackedLane* column = packed() + (output - output % nr) * k_rows_ + output % nr;
  for (int64_t tap = 0; tap < std::ssize(values) / channels_; ++tap) {
    const float* value = &values[tap * channels_];
    PackedLane* lane = column + tap * padded_channels_ / per_lane * nr;
    for (int64_t left = channels_; left > 0; left -= per_lane, lane += nr) {
      for (int64_t i = 0; i < std::min(left, per_lane); ++i, ++value) {
        const PackedLane code =
            per_lane == 1 ? std::bit_cast<PackedLane>(*value) : std::lrint(*value / scale) & ((1U << bits) - 1);
        *lane ^= code << (i * bits);
      }
    }
  }
}

}  // namespace pinna::cpu
