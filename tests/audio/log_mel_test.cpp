#include "audio/log_mel.h"

#include <doctest/doctest.h>

#include <complex>
#include <numeric>

#include "audio/signals.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

struct Value {
  int64_t frame;
  int64_t mel;
  float expected;
};

std::vector<float> raw_frames(const LogMel& log_mel, std::span<const float> samples, int64_t first_sample,
                              int64_t first_frame, int64_t count) {
  std::vector<float> frames(count * log_mel.mels());
  log_mel.compute(samples, first_sample, first_frame, frames);
  return frames;
}

// The sentence has 329 frames. The expected values are openai/whisper's.
void check_sentence(int64_t mels, double mean, std::initializer_list<Value> values) {
  std::vector<float> frames = raw_frames(LogMel(mels), sentence(), 0, 0, 333);
  scale_log_mel(frames, log_mel_maximum(frames), frames);
  CHECK(std::abs(std::accumulate(frames.begin(), frames.begin() + 329 * mels, 0.0) / (329 * mels) - mean) < 1e-6);
  for (const Value& value : values) CHECK(std::abs(frames[value.frame * mels + value.mel] - value.expected) < 1e-5);
}

TEST_CASE("log-mel is the reference's, at both ends too") {
  check_sentence(80, -0.0245628,
                 {{0, 0, 0.467013F},
                  {1, 7, -0.190424F},
                  {163, 40, 0.158218F},
                  {200, 60, 0.052896F},
                  {329, 5, -0.321636F},
                  {332, 5, -0.842253F}});
  check_sentence(128, -0.0385892,
                 {{0, 64, -0.147851F},
                  {57, 3, 0.781705F},
                  {100, 32, 0.363358F},
                  {200, 108, -0.630108F},
                  {328, 10, -0.327974F},
                  {332, 5, -0.790651F}});
}

// Computes one log energy from the definitions, in double precision and with a plain DFT.
double direct_log_mel(std::span<const float> samples, const LogMelOptions& options, int64_t mels, int64_t frame,
                      int64_t mel) {
  const auto edge = [&](int64_t index) {
    const double mels_per_log = 27 / std::log(6.4);
    const double value = (15 + mels_per_log * std::log(8.0)) * (mel + index) / (mels + 1);
    return value < 15 ? value / 15 * 1000 : 1000 * std::exp((value - 15) / mels_per_log);
  };
  const int64_t period = options.window_size - (options.window == WindowShape::symmetric_hann ? 1 : 0);
  double energy = 0;
  for (int64_t bin = 0; bin <= options.fft_size / 2; ++bin) {
    const double hertz = 16000.0 * bin / options.fft_size;
    const double height = std::min((hertz - edge(0)) / (edge(1) - edge(0)), (edge(2) - hertz) / (edge(2) - edge(1)));
    std::complex<double> sum;
    for (int64_t k = 0; k < options.window_size && height > 0; ++k) {
      const int64_t at = frame * options.hop - options.window_size / 2 + k;
      const double sample = at >= 0 || options.reflects_start ? samples[std::abs(at)] : 0;
      const double window = std::pow(std::sin(std::numbers::pi * k / period), 2);
      sum += sample * window * std::polar(1.0, -2 * std::numbers::pi * bin * k / options.fft_size);
    }
    energy += std::norm(sum) * height * 2 / (edge(2) - edge(0));
  }
  energy = options.floor_mode == LogMelOptions::Floor::add ? energy + options.floor
                                                           : std::max<double>(energy, options.floor);
  return options.logarithm == LogMelOptions::Logarithm::natural ? std::log(energy) : std::log10(energy);
}

TEST_CASE("other options give what their definitions give") {
  constexpr LogMelOptions nemo{.fft_size = 512,
                               .window = WindowShape::symmetric_hann,
                               .logarithm = LogMelOptions::Logarithm::natural,
                               .floor = 0x1p-24F,
                               .floor_mode = LogMelOptions::Floor::add,
                               .reflects_start = false};
  constexpr LogMelOptions wide{.fft_size = 1024, .window_size = 800, .hop = 320, .floor = 1e-5F};
  constexpr int64_t mels = 64;
  const std::vector<float> samples = sentence();
  for (const LogMelOptions& options : {nemo, wide}) {
    const std::vector<float> frames = raw_frames(LogMel(mels, options), samples, 0, 0, 400);
    double largest_error = 0;
    for (const int64_t frame : {0, 1, 37, 100, 150}) {
      for (int64_t mel = 0; mel < mels; ++mel) {
        const double error = frames[frame * mels + mel] - direct_log_mel(samples, options, mels, frame, mel);
        largest_error = std::max(largest_error, std::abs(error));
      }
    }
    CHECK(largest_error < 7e-5);
    CHECK(frames.back() == doctest::Approx(options.fft_size == nemo.fft_size ? -24 * std::numbers::ln2 : -5));
  }
}

TEST_CASE("options that the FFT does not support are refused") {
  for (const LogMelOptions& options : {LogMelOptions{.fft_size = 600}, {.fft_size = 2048}, {.fft_size = 256}}) {
    check_refused([&] { LogMel(80, options); }, ErrorCode::invalid_argument, {"FFT"});
  }
  check_refused([] { LogMel(80, {.floor = 0}); }, ErrorCode::invalid_argument, {"floor"});
}

TEST_CASE("frames from a part of a stream are those of the whole") {
  const LogMel log_mel(80);
  const std::vector<float> samples = sentence();
  const std::vector<float> whole = raw_frames(log_mel, samples, 0, 0, 329);
  const int64_t from = 101 * mel_hop - mel_reach;
  const auto part = std::span(samples).subspan(from, 12 * mel_hop + 2 * mel_reach);
  CHECK(largest_difference(raw_frames(log_mel, part, from, 101, 13), std::span(whole).subspan(101 * 80, 13 * 80)) == 0);
}

TEST_CASE("silence is the floor, beside sound or alone") {
  const std::vector<float> click = {0.5F};
  const std::vector<float> frames = raw_frames(LogMel(80), click, 0, 0, 20);
  CHECK(frames[0] > silent_log_mel);
  CHECK(std::count(frames.begin() + 2 * 80, frames.end(), silent_log_mel) == 18 * 80);
  CHECK(log_mel_maximum({}) == silent_log_mel);
}

}  // namespace
}  // namespace pinna::test
