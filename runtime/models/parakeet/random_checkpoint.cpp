// A model of any size with no file behind it. Each weight is made when it is read.
#include "models/parakeet/checkpoint.h"
#include "models/random_weights.h"

namespace pinna::parakeet {
namespace {

// Every other piece starts a word.
std::vector<std::string> made_up_pieces(int64_t count) {
  constexpr int letters = 26;
  std::vector<std::string> pieces(count);
  for (int64_t id = 0; id < count; ++id) {
    if (id % 2 == 0) pieces[id] = "▁";
    for (int64_t rest = (id + 1) / 2; rest > 0; rest = (rest - 1) / letters) {
      pieces[id] += static_cast<char>('a' + (rest - 1) % letters);
    }
  }
  return pieces;
}

}  // namespace

Checkpoint random_checkpoint(const Config& config, uint64_t seed) {
  check_config(config, "a random model");
  auto read = [shapes = tensor_shapes(config), seed](std::string_view name, const std::stop_token& /*stop*/) {
    const auto found = shapes.find(name);
    const bool is_offset = name.find("bias") != name.npos || name.ends_with("_mean");
    return random_weight(is_offset ? ".bias" : name, found->second, seed + std::distance(shapes.begin(), found));
  };
  Checkpoint checkpoint{config, made_up_pieces(config.vocabulary), WeightFormat::f16, std::move(read)};
  checkpoint.pieces[config.blank] = "<blank>";
  return checkpoint;
}

std::optional<Config> published_config(std::string_view name) {
  const std::vector<int64_t> durations = {0, 1, 2, 3, 4};
  const Config without_biases{.mels = 128, .linear_bias = false, .conv_bias = false, .scales_input = false};
  if (name == "parakeet-ctc-0.6b") return Config{};
  if (name == "parakeet-110m") {
    return Config{.width = 512,
                  .layers = 17,
                  .feed_forward = 2048,
                  .scales_input = false,
                  .prediction_layers = 1,
                  .durations = durations};
  }
  Config config = without_biases;
  config.prediction_layers = 2;
  if (name == "parakeet-0.6b") {
    config.vocabulary = 8193;
    config.blank = 8192;
    config.durations = durations;
    return config;
  }
  config.chunk_sizes = {14, 7, 2, 1};
  config.left_context = 70;
  return name == "nemotron-0.6b" ? std::optional(config) : std::nullopt;
}

}  // namespace pinna::parakeet
