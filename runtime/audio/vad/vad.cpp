// A chunk's spectra, convolutions and input gates do not depend on earlier chunks, so they are computed for many at
// once. Only the GEMV on the LSTM's hidden state goes step by step.
#include "audio/vad/vad.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "audio/dense_layer.h"
#include "audio/lanes.h"
#include "audio/power_spectrum.h"
#include "core/integers.h"

namespace pinna {
namespace {

constexpr int64_t context = 64;  // A chunk is padded with this many earlier samples, and as many mirrored ones.
constexpr int64_t padded_chunk = context + vad_chunk + context;
constexpr int64_t frame_size = 256;
constexpr int64_t frame_hop = 128;
constexpr int64_t frames_per_chunk = 4;
constexpr int64_t bins = frame_size / 2 + 1;
constexpr int64_t taps = 3;
constexpr int64_t state_size = 128;
constexpr int64_t gate_count = 4 * state_size;
constexpr int64_t batch_chunks = 48;

float sigmoid_of(float x) { return 1 / (1 + exp_of(-x)); }
float tanh_of(float x) { return 2 * sigmoid_of(2 * x) - 1; }

// One of the LSTM's two matrices: "ih" is applied to its input, and "hh" to its hidden state.
DenseLayer lstm_gates(const VadWeights& weights, const std::string& side) {
  return {weights("lstm_cell.weight_" + side).to_floats(), weights("lstm_cell.bias_" + side).to_floats()};
}

// A 1-D convolution of kernel size 3 over a chunk's few frames, with zero padding, followed by ReLU.
class Convolution {
 public:
  Convolution(const VadWeights& weights, const std::string& name, int64_t input_frames, int64_t stride)
      : layer_(taps_outermost(weights(name + ".weight"), taps).to_floats(), weights(name + ".bias").to_floats()),
        input_frames_(input_frames),
        stride_(stride),
        output_frames_((input_frames - 1) / stride + 1) {}

  // Both the input and the result are [chunks, frames, channels].
  std::vector<float> apply(const float* input, int64_t chunks) const {
    const int64_t channels = layer_.inputs() / taps;
    const int64_t output_width = output_frames_ * layer_.outputs();
    std::vector<float> output(chunks * output_width);
    for (int64_t frame = 0; frame < output_frames_; ++frame) {
      const int64_t first_tap_frame = frame * stride_ - 1;
      const int64_t from = std::max<int64_t>(first_tap_frame, 0);
      const int64_t to = std::min(first_tap_frame + taps, input_frames_);
      layer_.apply({input + from * channels, input_frames_ * channels}, (from - first_tap_frame) * channels,
                   (to - from) * channels, {output.data() + frame * layer_.outputs(), output_width}, chunks);
    }
    for (float& value : output) value = std::max(value, 0.0F);
    return output;
  }

 private:
  DenseLayer layer_;
  int64_t input_frames_;
  int64_t stride_;
  int64_t output_frames_;
};

}  // namespace

class Vad::Network {
 public:
  explicit Network(const VadWeights& weights)
      : convolutions_{Convolution(weights, "conv1", frames_per_chunk, 1),
                      Convolution(weights, "conv2", frames_per_chunk, 2),
                      Convolution(weights, "conv3", frames_per_chunk / 2, 2), Convolution(weights, "conv4", 1, 1)},
        input_layer_(lstm_gates(weights, "ih")),
        hidden_layer_(lstm_gates(weights, "hh")),
        final_weights_(weights("final_conv.weight").to_floats()),
        final_bias_(weights("final_conv.bias").to_floats().at(0)) {}

  // `samples` begins with the first chunk's context, and `gates` is [chunks, gate_count].
  void encode(const float* samples, int64_t chunks, float* gates) const {
    std::vector<float> features(chunks * frames_per_chunk * bins);
    for (int64_t first = 0; first < chunks; first += lane_count) {
      find_magnitudes(samples + first * vad_chunk, std::min(lane_count, chunks - first),
                      &features[first * frames_per_chunk * bins]);
    }
    for (const Convolution& convolution : convolutions_) features = convolution.apply(features.data(), chunks);
    input_layer_.apply({features.data(), state_size}, 0, state_size, {gates, gate_count}, chunks);
  }

  float step(const float* input_gates) {
    std::array<float, gate_count> gates;
    hidden_layer_.apply({hidden_.data(), state_size}, 0, state_size, {gates.data(), gate_count}, 1);
    std::array<float, lane_count> votes{};
    run_vectorised([&] {
      for (int64_t i = 0; i < gate_count; ++i) gates[i] += input_gates[i];
      for (int64_t i = 0; i < state_size; ++i) {
        const auto gate = [&](int64_t which) { return gates[which * state_size + i]; };
        cell_[i] = sigmoid_of(gate(1)) * cell_[i] + sigmoid_of(gate(0)) * tanh_of(gate(2));
        hidden_[i] = sigmoid_of(gate(3)) * tanh_of(cell_[i]);
      }
      for (int64_t i = 0; i < state_size; ++i) votes[i % lane_count] += std::max(hidden_[i], 0.0F) * final_weights_[i];
    });
    return sigmoid_of(std::accumulate(votes.begin(), votes.end(), final_bias_));
  }

 private:
  // The network's first layer is stored as a convolution, whose weights are a Fourier transform under a Hann window.
  void find_magnitudes(const float* samples, int64_t chunks, float* magnitudes) const {
    std::array<float, lane_count * padded_chunk> padded;
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      float* end = std::copy_n(samples + chunk * vad_chunk, context + vad_chunk, &padded[chunk * padded_chunk]);
      std::reverse_copy(end - context - 1, end - 1, end);
    }
    std::fill(padded.begin() + chunks * padded_chunk, padded.end(), 0.0F);
    std::array<float, bins * lane_count> spectra;
    for (int64_t frame = 0; frame < frames_per_chunk; ++frame) {
      spectrum_.compute(&padded[frame * frame_hop], padded_chunk, spectra.data());
      run_vectorised([&] {
        for (float& value : spectra) value = std::sqrt(value);
      });
      for (int64_t chunk = 0; chunk < chunks; ++chunk) {
        float* out = &magnitudes[(chunk * frames_per_chunk + frame) * bins];
        for (int64_t bin = 0; bin < bins; ++bin) out[bin] = spectra[bin * lane_count + chunk];
      }
    }
  }

  PowerSpectrum spectrum_{frame_size};
  std::array<Convolution, 4> convolutions_;
  DenseLayer input_layer_;
  DenseLayer hidden_layer_;
  std::vector<float> final_weights_;
  float final_bias_;

  std::array<float, state_size> cell_{};
  std::array<float, state_size> hidden_{};
};

Vad::Vad(const VadWeights& weights) : network_(std::make_unique<Network>(weights)), waiting_(context) {}

Vad::~Vad() = default;

std::vector<float> Vad::take_chunks(std::span<const float> samples, bool last) {
  waiting_.insert(waiting_.end(), samples.begin(), samples.end());
  if (last) waiting_.resize(context + round_up(std::ssize(waiting_) - context, vad_chunk));
  const int64_t taken = (std::ssize(waiting_) - context) / vad_chunk * vad_chunk;
  std::vector<float> rest(waiting_.begin() + taken, waiting_.end());
  waiting_.resize(context + taken);
  return std::exchange(waiting_, std::move(rest));
}

std::vector<float> Vad::encode(std::span<const float> chunks) const {
  const int64_t count = (std::ssize(chunks) - context) / vad_chunk;
  std::vector<float> gates(count * gate_count);
  for (int64_t first = 0; first < count; first += batch_chunks) {
    network_->encode(&chunks[first * vad_chunk], std::min(batch_chunks, count - first), &gates[first * gate_count]);
  }
  return gates;
}

void Vad::classify(std::span<const float> encoded, std::vector<float>& probabilities) {
  for (size_t first = 0; first < encoded.size(); first += gate_count) {
    probabilities.push_back(network_->step(&encoded[first]));
  }
}

}  // namespace pinna
