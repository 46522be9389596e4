// Hugging Face's safetensors files, which hold the length of a JSON header, that header, and then the tensors' values.
#pragma once

#include <memory>

#include "formats/stored_tensor.h"

namespace pinna {

// Reads and checks the header, but reads no tensor's values.
TensorIndex open_safetensors(const std::shared_ptr<const File>& file);

}  // namespace pinna
