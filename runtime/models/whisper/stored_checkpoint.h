// What the readers of Whisper's different kinds of checkpoint share.
#pragma once

#include <string>
#include <string_view>

#include "formats/json.h"
#include "formats/pytorch.h"
#include "formats/stored_tensor.h"
#include "models/whisper/checkpoint.h"

namespace pinna::whisper {

inline constexpr std::string_view token_embedding = "decoder.token_embedding.weight";
// transformers' name for the matrix that computes the logits.
inline constexpr std::string_view output_projection = "proj_out.weight";

struct StoredWeights {
  std::string source;  // the file or folder, for messages
  TensorIndex tensors;
  // Translates openai/whisper's name of a weight into its key in `tensors`.
  std::string (*name_in_file)(std::string openai_name) = [](std::string name) { return name; };
};

// Checks that every weight is in `stored`, with the shape that the checkpoint's dimensions imply, and sets the
// checkpoint's `format` and `read`.
void attach_weights(const StoredWeights& stored, Checkpoint& checkpoint);

template <class Map>
const auto& weight_named(const Map& weights, std::string_view name) {
  const auto found = weights.find(name);
  if (found == weights.end()) fail(ErrorCode::internal, "the model has no weight named ", name);
  return found->second;
}

// Opens weights that have openai/whisper's names. `folder` holds the tokenizer. `declared` are the integers that were
// saved with the weights, among which are the `dims` of an OpenAI .pt file.
Checkpoint open_openai(const std::string& folder, const StoredWeights& stored, const PyTorchIntegers& declared);

// Opens weights that have transformers' names. `folder` holds the settings and the tokenizer.
Checkpoint open_hugging_face(const std::string& folder, StoredWeights stored);

// These two parse a config.json and a generation_config.json. Token ids stay in the file's numbering.
Checkpoint parse_config(const Json& config);
void parse_generation_config(const Json& config, Checkpoint& checkpoint);

// Sets the default language and task from a generation_config.json, once the checkpoint has its vocabulary.
void parse_decoding_defaults(const Json& config, Checkpoint& checkpoint);

}  // namespace pinna::whisper
