// A model whose files have been opened and checked, whatever their format.
#pragma once

#include "formats/packed_model.h"
#include "models/parakeet/config.h"

namespace pinna::parakeet {

struct Checkpoint {
  Config config;
  std::vector<std::string> pieces;          // These are SentencePiece's, by id.
  WeightFormat format = WeightFormat::f32;  // The large matrices are stored in this.
  // Reads one of the tensors of `tensor_shapes`. Any thread may call it.
  std::function<HostMatrix(std::string_view name, const std::stop_token& stop)> read;
};

// Refuses a model that lacks a tensor, has one of the wrong shape or one that the model would not use, or whose
// vocabulary does not fit. The pieces may leave out a blank that comes last. `source` names the model in messages.
Checkpoint stored_checkpoint(Config config, std::vector<std::string> pieces, TensorIndex tensors,
                             const std::string& source);

// Whether this `model_type` in a config.json is one of the family's.
bool is_model_type(std::string_view type);
Checkpoint open_hugging_face_folder(const std::string& folder);

// Opens the archive that NeMo's `save_to` writes.
Checkpoint open_nemo(const std::shared_ptr<const File>& archive);

Checkpoint open_packed(PackedModel packed);

// Returns a model of random weights, with no file behind it.
Checkpoint random_checkpoint(const Config& config, uint64_t seed);

// Returns the config of "parakeet-0.6b", "parakeet-ctc-0.6b", "parakeet-110m" or "nemotron-0.6b", or else nothing.
std::optional<Config> published_config(std::string_view name);

}  // namespace pinna::parakeet
