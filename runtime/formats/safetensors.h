// Hugging Face's safetensors files: the size of a JSON header, that header, then the values.
#pragma once

#include <memory>
#include <string>

#include "formats/stored_tensor.h"

namespace pinna {

TensorIndex open_safetensors(const std::shared_ptr<const File>& file);

// From a model.safetensors.index.json, whose shards lie beside it.
TensorIndex open_sharded_safetensors(const std::string& index_path);

}  // namespace pinna
