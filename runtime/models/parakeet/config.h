// The architecture of a FastConformer model: Parakeet, or its cache-aware relative Nemotron.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compute/ops.h"
#include "formats/json.h"

namespace pinna::parakeet {

struct Config {
  // ---- The features and the encoder. The defaults are those of the 0.6B models.
  int64_t mels = 80;
  double preemphasis = 0.97;
  int64_t subsampling = 8;  // An encoder frame stands for this many feature frames.
  int64_t channels = 256;   // The subsampling convolutions have this many.
  int64_t width = 1024;
  int64_t layers = 24;
  int64_t heads = 8;
  int64_t feed_forward = 4096;
  int64_t conv_kernel = 9;
  bool linear_bias = true;  // This concerns the attention and the feed-forward modules.
  bool conv_bias = true;
  bool scales_input = true;  // The first layer's input is multiplied by sqrt(width).

  // ---- A cache-aware model has causal convolutions, a layer norm in place of each batch norm, and features that are
  // not normalised. A frame attends to its own chunk, and to as many whole chunks before it as fit in `left_context`.
  std::vector<int64_t> chunk_sizes;  // These count encoder frames, and the first is the default. Others have none.
  int64_t left_context = 0;

  // ---- The head.
  int64_t vocabulary = 1025;  // This counts the blank.
  int64_t blank = 1024;
  int64_t prediction_layers = 0;  // A CTC head has none.
  int64_t prediction_width = 640;
  int64_t joint_width = 640;
  int64_t max_symbols = 10;
  std::vector<int64_t> durations;  // Only a TDT has them.

  // ---- A multilingual Nemotron passes its encoder's frames through an MLP, with a one-hot language prompt.
  int64_t prompts = 0;
  int64_t prompt_width = 0;
  int64_t default_prompt = 0;                 // With this one, the model finds the language itself.
  std::map<std::string, int64_t> prompt_ids;  // The keys are tags such as "de" and "pt-BR".

  bool is_cache_aware() const { return !chunk_sizes.empty(); }
  bool is_transducer() const { return prediction_layers > 0; }
  // Returns the width of what the head makes of a frame: its part of the joint's input, or CTC's log-probabilities.
  int64_t head_width() const { return is_transducer() ? joint_width : vocabulary; }
  int64_t step_ms() const;

  // Each stage of the subsampling halves time and frequency, with this convolution along both.
  int64_t stages() const;
  ConvAxis subsampling_axis() const;
  // Returns how many frames, or mel bands, are left of `count` after so many stages, or after all.
  int64_t subsampled(int64_t count, int64_t after_stages) const;
  int64_t subsampled(int64_t count) const { return subsampled(count, stages()); }
  // Returns the most feature frames that give this many encoder frames.
  int64_t feature_frames(int64_t frames) const;
  // Returns how many frames before its own chunk a frame attends to.
  int64_t cached_frames(int64_t chunk) const { return left_context / chunk * chunk; }
};

// Refuses sizes that make no sense or are past a limit. `source` names the file for the message.
void check_config(const Config& config, const std::string& source);

// The config of a packed model is a JSON object with the fields above.
std::string to_json(const Config& config);
Config config_from_json(const Json& json);

// Maps the name of each tensor that the model has to its shape, without dimensions of 1. The names are those of
// transformers' Parakeet.
using TensorShapes = std::map<std::string, std::vector<int64_t>, std::less<>>;
TensorShapes tensor_shapes(const Config& config);

// Each returns the name of a convolution of the subsampling. The first stage has only the one that is not pointwise.
std::string strided_conv_name(int64_t stage);
std::string pointwise_conv_name(int64_t stage);

}  // namespace pinna::parakeet
