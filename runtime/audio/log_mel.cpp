// Frames are computed in groups of `lane_count`, one frame in each SIMD lane, from the window to the logarithm.
#include "audio/log_mel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "audio/lanes.h"
#include "audio/speech_rate.h"
#include "core/error.h"

namespace pinna {
namespace {

// A triangular mel filter, of which only the weights that are not zero are kept.
struct Filter {
  int64_t first_bin = 0;
  std::vector<float> weights;
};

// Slaney's scale is linear up to 1000 Hz, which is 15 mels, and then grows 6.4-fold in 27 mels.
double hertz_of(double mel) { return mel < 15 ? mel * 200 / 3 : 1000 * std::pow(6.4, (mel - 15) / 27); }

// Each filter has an area of 1 over frequency in hertz, as with librosa's `norm="slaney"`.
Filter make_slaney_filter(int64_t index, int64_t mels, int64_t fft_size) {
  const double highest_mel = 15 + 27 * std::log(speech_rate / 2000.0) / std::log(6.4);
  const auto edge = [&](int64_t which) { return hertz_of(highest_mel * (index + which) / (mels + 1)); };
  const double low = edge(0);
  const double peak = edge(1);
  const double high = edge(2);

  Filter filter;
  for (int64_t bin = 0; bin <= fft_size / 2; ++bin) {
    const double hertz = static_cast<double>(bin) * speech_rate / fft_size;
    const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
    if (height <= 0) continue;
    if (filter.weights.empty()) filter.first_bin = bin;
    filter.weights.push_back(height * 2 / (high - low));
  }
  return filter;
}

// The triangles have straight sides in mels, not in hertz. The unit of the scale cancels out.
Filter make_kaldi_filter(int64_t index, int64_t mels, int64_t fft_size) {
  const auto mel_of = [](double hertz) { return std::log1p(hertz / 700); };
  const double lowest = mel_of(20);
  const double spacing = (mel_of(speech_rate / 2.0) - lowest) / (mels + 1);

  Filter filter;
  for (int64_t bin = 0; bin < fft_size / 2; ++bin) {
    const double place = (mel_of(static_cast<double>(bin) * speech_rate / fft_size) - lowest) / spacing;
    const double height = 1 - std::abs(place - (index + 1));
    if (height <= 0) continue;
    if (filter.weights.empty()) filter.first_bin = bin;
    filter.weights.push_back(height);
  }
  return filter;
}

// Returns the natural logarithm of a positive normal float. The exponent is taken from the float's bits, and the
// mantissa's logarithm is four terms of the series for 2 atanh(s). With no call and no branch, a loop over it
// vectorises.
float fast_log(float value) {
  constexpr int mantissa_bits = 23;
  constexpr auto root_half = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t exponent = (bits - root_half) >> mantissa_bits;
  const auto mantissa = std::bit_cast<float>(bits - (exponent << mantissa_bits));  // It is from 0.71 to 1.41.

  const float s = (mantissa - 1) / (mantissa + 1);
  const float square = s * s;
  const float natural = s * (2 + square * (2.0F / 3 + square * (2.0F / 5 + square * (2.0F / 7))));
  return static_cast<float>(exponent) * std::numbers::ln2_v<float> + natural;
}

// Maps an energy to its logarithm, with the base and the floor that the options choose.
struct LogScale {
  explicit LogScale(const LogMelOptions& options)
      : floor(options.floor), added(options.floor_mode == LogMelOptions::Floor::add ? options.floor : 0) {
    const double base_factor = options.logarithm == LogMelOptions::Logarithm::base_10 ? std::numbers::log10e : 1;
    factor = static_cast<float>(base_factor);
    silent = static_cast<float>(std::log(double{floor}) * base_factor);
  }

  float operator()(float energy) const { return energy + added > floor ? fast_log(energy + added) * factor : silent; }

  float floor;
  float added;
  float factor;
  float silent;
};

// `power` is [bins, lane_count], and `out` is [mels, lane_count].
void log_energies(const std::vector<Filter>& filters, LogScale scale, const float* power, std::span<float> out) {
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
  for (float& value : out) value = scale(value);
}

// Returns as many of the stream's samples from `from` on as `copy` has room for. They are returned in place if
// `samples` has them all, and are otherwise written to `copy` with their padding.
std::span<const float> samples_of_group(std::span<const float> samples, int64_t first_sample, int64_t from,
                                        bool reflects_start, std::span<float> copy) {
  if (from >= first_sample && from + std::ssize(copy) <= first_sample + std::ssize(samples)) {
    return samples.subspan(from - first_sample, copy.size());
  }
  for (int64_t i = 0; i < std::ssize(copy); ++i) {
    const int64_t index = (reflects_start ? std::abs(from + i) : from + i) - first_sample;
    copy[i] = index >= 0 && index < std::ssize(samples) ? samples[index] : 0;
  }
  return copy;
}

}  // namespace

struct LogMel::Tables {
  LogMelOptions options;
  PowerSpectrum spectrum{options.fft_size, options.window_size, options.window};
  LogScale scale{options};
  std::vector<Filter> filters;
};

LogMel::LogMel(int64_t mels, const LogMelOptions& options) : mels_(mels) {
  if (mels < 1 || options.hop < 1 || options.floor < 0 || !std::isnormal(options.floor)) {
    fail(ErrorCode::invalid_argument, "a log-mel spectrogram needs a positive number of mel bands, hop and floor");
  }
  Tables tables{options};
  const auto make_filter = options.filters == LogMelOptions::Filters::kaldi ? make_kaldi_filter : make_slaney_filter;
  for (int64_t mel = 0; mel < mels; ++mel) tables.filters.push_back(make_filter(mel, mels, options.fft_size));
  tables_ = std::make_unique<Tables>(std::move(tables));
}

LogMel::~LogMel() = default;

void LogMel::compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
                     std::span<float> frames) const {
  const LogMelOptions& options = tables_->options;
  const int64_t count = std::ssize(frames) / mels_;
  std::vector<float> padded((lane_count - 1) * options.hop + options.fft_size);
  std::array<float, (PowerSpectrum::max_size / 2 + 1) * lane_count> power;
  std::vector<float> energies(mels_ * lane_count);

  for (int64_t frame = 0; frame < count; frame += lane_count) {
    const int64_t lanes_used = std::min(lane_count, count - frame);
    float* out = frames.data() + frame * mels_;
    const int64_t from = (first_frame + frame) * options.hop - options.fft_size / 2;
    const auto group = samples_of_group(samples, first_sample, from, options.reflects_start, padded);
    if (std::ranges::all_of(group, [](float sample) { return sample == 0; })) {
      std::fill_n(out, lanes_used * mels_, tables_->scale.silent);
      continue;
    }
    tables_->spectrum.compute(group.data(), options.hop, power.data());
    run_vectorised([&] { log_energies(tables_->filters, tables_->scale, power.data(), energies); });
    for (int64_t lane = 0; lane < lanes_used; ++lane) {
      for (int64_t mel = 0; mel < mels_; ++mel) out[lane * mels_ + mel] = energies[mel * lane_count + lane];
    }
  }
}

float log_mel_maximum(std::span<const float> raw) {
  // The loop keeps 32 separate maxima, because the compiler will not reorder a single running maximum to vectorise it.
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
  constexpr float decades_kept = 8;
  const float floor = maximum - decades_kept;
  std::ranges::transform(raw, scaled.begin(), [floor](float value) { return (std::max(value, floor) + 4) / 4; });
}

}  // namespace pinna
