// What the readers of the different kinds of checkpoint share.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/json.h"
#include "formats/stored_tensor.h"
#include "models/whisper/checkpoint.h"

namespace pinna::whisper {

struct StoredWeights {
  std::string source;  // the file or folder, for messages
  TensorIndex tensors;
  std::string (*name_in_file)(std::string openai_name);
};

// Checks `stored` against the checkpoint's dimensions, and sets its `format` and `read`.
void attach_weights(const StoredWeights& stored, Checkpoint& checkpoint);

template <class Map>
const auto& weight_named(const Map& weights, std::string_view name) {
  const auto found = weights.find(name);
  if (found == weights.end()) fail(ErrorCode::internal, "the model has no weight named ", name);
  return found->second;
}

// With the folder's own weights if `safetensors` is null.
Checkpoint open_hugging_face(const std::string& folder, const std::shared_ptr<const File>& safetensors);

// The two parts of that which read a config.json and a generation_config.json.
Checkpoint parse_config(const Json& config);
void parse_generation_config(const Json& config, Checkpoint& checkpoint);

}  // namespace pinna::whisper
