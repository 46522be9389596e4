// Works on `lane_count` frames at a time, one in each lane, from the window to the logarithm.
#include "audio/log_mel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "audio/lanes.h"
#include "audio/power_spectrum.h"
#include "audio/speech_rate.h"

namespace pinna {
namespace {

constexpr int64_t frame_size = 2 * mel_reach;
constexpr int64_t bins = frame_size / 2 + 1;
constexpr int64_t group_samples = (lane_count - 1) * mel_hop + frame_size;
constexpr float least_energy = 1e-10F;
constexpr float decades_kept = 8;

// The part of a triangular filter that is not zero.
struct Filter {
  int64_t first_bin = 0;
  std::vector<float> weights;
};

// Slaney's scale is linear up to 1000 Hz, which is 15 mels, and then grows 6.4-fold in 27 mels.
double hertz_of(double mel) { return mel < 15 ? mel * 200 / 3 : 1000 * std::pow(6.4, (mel - 15) / 27); }

Filter make_filter(int64_t index, int64_t mels) {
  const double highest_mel = 15 + 27 * std::log(speech_rate / 2000.0) / std::log(6.4);
  const auto edge = [&](int64_t which) { return hertz_of(highest_mel * (index + which) / (mels + 1)); };
  const double low = edge(0);
  const double peak = edge(1);
  const double high = edge(2);

  Filter filter;
  for (int64_t bin = 0; bin < bins; ++bin) {
    const double hertz = static_cast<double>(bin) * speech_rate / frame_size;
    const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
    if (height <= 0) continue;
    if (filter.weights.empty()) filter.first_bin = bin;
    filter.weights.push_back(height * 2 / (high - low));
  }
  return filter;
}

// Within 1e-6, without a call or a branch, so that a loop over it vectorises.
float log10_of(float value) {
  constexpr int mantissa_bits = 23;
  constexpr auto root_half = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t exponent = (bits - root_half) >> mantissa_bits;
  const auto mantissa = std::bit_cast<float>(bits - (exponent << mantissa_bits));  // within sqrt(2) of 1

  const float s = (mantissa - 1) / (mantissa + 1);
  const float square = s * s;
  const float natural = s * (2 + square * (2.0F / 3 + square * (2.0F / 5 + square * (2.0F / 7))));
  return (static_cast<float>(exponent) * std::numbers::ln2_v<float> + natural) * std::numbers::log10e_v<float>;
}

// `out` is [mels, lane_count].
void log_energies(const std::vector<Filter>& filters, const float* power, std::span<float> out) {
  float* energies = out.data();
  for (const Filter& filter : filters) {
    Lanes sum{};
    const float* bin = power + filter.first_bin * lane_count;
    for (const float weight : filter.weights) {
      sum += load_lanes(bin) * weight;
      bin += lane_count;
    }
    store_lanes(energies, sum);
    energies += lane_count;
  }
  for (float& value : out) value = value > least_energy ? log10_of(value) : silent_log_mel;
}

// The stream's samples from `from` on: in place if they are all there, else padded in `copy`.
std::span<const float> group_at(std::span<const float> samples, int64_t first_sample, int64_t from,
                                std::array<float, group_samples>& copy) {
  if (from >= first_sample && from + group_samples <= first_sample + std::ssize(samples)) {
    return samples.subspan(from - first_sample, group_samples);
  }
  for (int64_t i = 0; i < group_samples; ++i) {
    const int64_t index = std::abs(from + i) - first_sample;
    copy[i] = index >= 0 && index < std::ssize(samples) ? samples[index] : 0;
  }
  return copy;
}

}  // namespace

struct LogMel::Tables {
  PowerSpectrum spectrum{frame_size};
  std::vector<Filter> filters;
};

LogMel::LogMel(int64_t mels) : mels_(mels) {
  auto tables = std::make_unique<Tables>();
  for (int64_t mel = 0; mel < mels; ++mel) tables->filters.push_back(make_filter(mel, mels));
  tables_ = std::move(tables);
}

LogMel::~LogMel() = default;

void LogMel::compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
                     std::span<float> frames) const {
  const int64_t count = std::ssize(frames) / mels_;
  std::array<float, group_samples> padded;
  std::array<float, bins * lane_count> power;
  std::vector<float> energies(mels_ * lane_count);

  for (int64_t frame = 0; frame < count; frame += lane_count) {
    const int64_t lanes_used = std::min(lane_count, count - frame);
    float* out = frames.data() + frame * mels_;
    const auto group = group_at(samples, first_sample, (first_frame + frame) * mel_hop - mel_reach, padded);
    if (std::ranges::all_of(group, [](float sample) { return sample == 0; })) {
      std::fill_n(out, lanes_used * mels_, silent_log_mel);
      continue;
    }
    tables_->spectrum.compute(group.data(), mel_hop, power.data());
    run_vectorised([&] { log_energies(tables_->filters, power.data(), energies); });
    for (int64_t lane = 0; lane < lanes_used; ++lane) {
      for (int64_t mel = 0; mel < mels_; ++mel) out[lane * mels_ + mel] = energies[mel * lane_count + lane];
    }
  }
}

float log_mel_maximum(std::span<const float> raw) {
  // Separate maxima, since the compiler will not reorder a single one to vectorise it.
  constexpr size_t ways = 32;
  std::array<float, ways> maxima;
  maxima.fill(silent_log_mel);
  for (size_t first = 0; first < raw.size(); first += ways) {
    const size_t count = std::min(ways, raw.size() - first);
    for (size_t i = 0; i < count; ++i) maxima[i] = std::max(maxima[i], raw[first + i]);
  }
  return std::ranges::max(maxima);
}

void scale_log_mel(std::span<const float> raw, float maximum, std::span<float> scaled) {
  const float floor = maximum - decades_kept;
  std::ranges::transform(raw, scaled.begin(), [floor](float value) { return (std::max(value, floor) + 4) / 4; });
}

}  // namespace pinna
