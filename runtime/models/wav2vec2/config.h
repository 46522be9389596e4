// The settings of a wav2vec2 or HuBERT model, which share one architecture: convolutions over the raw samples, a
// convolution that stands for positions, a transformer, and perhaps a CTC head.
#pragma once

#include "compute/ops.h"
#include "formats/json.h"

namespace pinna::wav2vec2 {

inline constexpr const char* family_name = "wav2vec2";
inline constexpr int64_t window_ms = 30'000;

struct ConvLayer {
  int64_t channels = 0;
  ConvAxis axis;
};

struct Config {
  // Returns how many samples lie between the starts of two frames, and how many samples a frame reads.
  int64_t stride() const;
  int64_t receptive_field() const;
  // Returns how many frames so many samples give.
  int64_t frames_of(int64_t samples) const;
  int64_t window_frames() const;

  std::string model_type;
  bool normalises_samples = true;
  std::vector<ConvLayer> convs;
  bool conv_bias = false;
  // If this is set, each convolution has a layer norm. Otherwise the first has a group norm, and the others have none.
  bool conv_layer_norm = false;
  Activation conv_activation = Activation::gelu_erf;
  bool projection_norm = true;
  int64_t position_kernel = 0;
  int64_t position_groups = 0;

  int64_t width = 0;
  int64_t heads = 0;
  int64_t layers = 0;
  int64_t mlp_width = 0;
  int64_t adapter_width = 0;  // MMS ends each layer with a narrow MLP for its language. Other models have 0.
  bool pre_norm = false;      // transformers calls this the stable layer norm.
  float epsilon = 0;
  Activation activation = Activation::gelu_erf;

  // These are the texts of the CTC head's labels, as LabelVocabulary takes them. A model without a head has none.
  std::vector<std::string> labels;
  int32_t blank = 0;
};

bool is_model_type(std::string_view type);

// Reads transformers' config.json, and refuses a variant that Pinna does not run. The result has no labels.
Config parse_config(const Json& json);

// Reads the settings of transformers' feature extractor.
void parse_preprocessor_config(const Json& json, Config& config);

// A packed model has one object, with the fields of the two files above and with the labels.
std::string packed_config(const Config& config);
Config parse_packed_config(const Json& json);

// Returns the config of "wav2vec2-base" or "wav2vec2-large", without a head, or else nothing.
std::optional<Config> published_config(std::string_view name);

}  // namespace pinna::wav2vec2
