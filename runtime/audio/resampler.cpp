// A dot product for each output would be bound by loads, so the filter runs as a GEMM. A panel is 16 consecutive
// outputs, which are one small matrix times a stretch of the input. The matrices repeat with a period, and the panels
// of one phase of that period are the GEMM's rows. That is bound by multiply-adds.
#include "audio/resampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/integers.h"

namespace pinna {
namespace {

constexpr int64_t panel_outputs = 16;
// The filter reaches this many samples of the lower rate to each side.
constexpr int64_t half_width = 48;
constexpr double cutoff = 0.94;  // This is a share of the lower rate's Nyquist frequency.
constexpr double kaiser_beta = 10;
// With the impulse response tabulated this finely, linear interpolation is right to 120 dB.
constexpr int64_t table_steps = 1024;
// An odd rate far above 48 kHz has too many phases to keep, so theirs are computed again each time.
constexpr int64_t most_kept_weights = 8 << 20;

double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-12 * sum; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

std::vector<float> tabulate_impulse_response() {
  std::vector<float> table(half_width * table_steps + 1);
  const double window_peak = bessel_i0(kaiser_beta);
  for (int64_t step = 0; step < half_width * table_steps; ++step) {
    const double time = static_cast<double>(step) / table_steps;
    const double angle = std::numbers::pi * cutoff * time;
    const double window = bessel_i0(kaiser_beta * std::sqrt(1 - std::pow(time / half_width, 2))) / window_peak;
    table[step] = static_cast<float>(cutoff * (step == 0 ? 1 : std::sin(angle) / angle) * window);
  }
  return table;
}

// `time` is in samples of the lower rate.
double impulse_response(double time) {
  static const std::vector<float> table = tabulate_impulse_response();
  const double position = std::abs(time) * table_steps;
  const auto step = static_cast<size_t>(position);
  return step + 1 < table.size() ? table[step] + (position - step) * (table[step + 1] - table[step]) : 0;
}

}  // namespace

Resampler::Resampler(int from_rate, int to_rate)
    : up_(to_rate / std::gcd(from_rate, to_rate)),
      down_(from_rate / std::gcd(from_rate, to_rate)),
      scale_(std::min(static_cast<double>(to_rate) / from_rate, 1.0)),
      half_taps_(std::llround(std::ceil(half_width / scale_))),
      panel_inputs_(2 * half_taps_ + ceil_div((panel_outputs - 1) * down_, up_)),
      phases_(std::lcm(up_, panel_outputs) / panel_outputs),
      inputs_(half_taps_ - 1),
      first_input_(1 - half_taps_) {}

int64_t Resampler::first_input_of(int64_t panel) const { return panel * panel_outputs * down_ / up_ + 1 - half_taps_; }

DenseLayer Resampler::weights_of(int64_t phase) const {
  std::vector<float> weights(panel_outputs * panel_inputs_);
  for (int64_t output = 0; output < panel_outputs; ++output) {
    const double centre = static_cast<double>((phase * panel_outputs + output) * down_) / up_ - first_input_of(phase);
    for (int64_t input = 0; input < panel_inputs_; ++input) {
      weights[output * panel_inputs_ + input] = scale_ * impulse_response((input - centre) * scale_);
    }
  }
  return {weights, std::vector<float>(panel_outputs)};
}

void Resampler::push(std::span<const float> samples, std::vector<float>& out) {
  inputs_.insert(inputs_.end(), samples.begin(), samples.end());
  int64_t panels = 0;
  while (first_input_of(next_panel_ + panels) + panel_inputs_ <= first_input_ + std::ssize(inputs_)) ++panels;
  out.resize(out.size() + panels * panel_outputs);
  float* outputs = std::span(out).last(panels * panel_outputs).data();

  const int64_t period = std::ssize(phases_);
  const int64_t period_outputs = period * panel_outputs;
  for (int64_t index = 0; index < std::min(panels, period); ++index) {
    const int64_t panel = next_panel_ + index;
    std::optional<DenseLayer>& weights = phases_[panel % period];
    if (!weights) weights = weights_of(panel % period);
    weights->apply({&inputs_[first_input_of(panel) - first_input_], period_outputs * down_ / up_}, 0, panel_inputs_,
                   {outputs + index * panel_outputs, period_outputs}, ceil_div(panels - index, period));
    if (period_outputs * panel_inputs_ > most_kept_weights) weights.reset();
  }

  next_panel_ += panels;
  inputs_.erase(inputs_.begin(), inputs_.begin() + (first_input_of(next_panel_) - first_input_));
  first_input_ = first_input_of(next_panel_);
}

void Resampler::flush(std::vector<float>& out) {
  const int64_t total = ((first_input_ + std::ssize(inputs_)) * up_ + down_ / 2) / down_;
  const int64_t size = std::ssize(out) + total - next_panel_ * panel_outputs;
  push(std::vector<float>(panel_inputs_), out);  // Silence pushes the last samples out of the filter.
  out.resize(size);
}

}  // namespace pinna
