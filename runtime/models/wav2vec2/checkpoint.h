// A model whose files have been opened and checked. Its weights have transformers' names, without the prefix that names
// the model's type.
#pragma once

#include "models/speech_model.h"
#include "models/wav2vec2/config.h"

namespace pinna::wav2vec2 {

// The positional convolution is stored with weight norm, as a magnitude for each tap and a direction.
inline constexpr const char* position_magnitudes = "encoder.pos_conv_embed.conv.weight_g";
inline constexpr const char* position_directions = "encoder.pos_conv_embed.conv.weight_v";

struct Checkpoint {
  Config config;
  std::function<HostMatrix(std::string_view name, const std::stop_token& stop)> read;
};

// Lists the weights that the network uses, each with the narrowest precision in which it is stored and multiplied.
std::vector<ModelContents::Weight> weights_of(const Config& config);

// Opens a folder that transformers has saved. Weights that serve only training, or a head other than CTC's, are
// ignored.
Checkpoint open_hugging_face(const std::string& folder);

Checkpoint open_packed(PackedModel packed);

// Returns a model of random weights, with no file behind it.
Checkpoint random_checkpoint(const Config& config, uint64_t seed);

}  // namespace pinna::wav2vec2
