// A whole model in one safetensors file, as `pinna pack` writes it. docs/models.md describes the format.
#pragma once

#include <functional>
#include <optional>

#include "formats/stored_tensor.h"

namespace pinna {

// What a packed model holds beside its weights.
struct PackedHeader {
  std::string family;
  std::string config;               // This is a JSON object, whose fields the family defines.
  std::vector<std::string> tokens;  // These are the bytes of each text token, by id.
};

struct PackedModel {
  std::shared_ptr<const File> file;
  PackedHeader header;
  TensorIndex tensors;
};

// Returns nothing if the file is not a packed model. Fails as `model_format` if it is one, but damaged or of a later
// version of the format.
std::optional<PackedModel> open_packed_model(const std::shared_ptr<const File>& file);

struct WeightToPack {
  std::string name;
  std::vector<int64_t> shape;
  // Returns the values in the format in which they are to be stored. Only a matrix may be int8, without minimums.
  std::function<HostMatrix()> read;
};

// Writes the file whole or not at all, with one weight in memory at a time.
void write_packed_model(const std::string& path, const PackedHeader& header, std::span<const WeightToPack> weights);

}  // namespace pinna
