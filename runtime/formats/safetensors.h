// Hugging Face's safetensors files, which hold the length of a JSON header, that header, and then the tensors' values.
#pragma once

#include <memory>

#include "formats/stored_tensor.h"

namespace pinna {

// Reads and checks the header, but reads no tensor's values. Tensors of 32-bit or 64-bit integers and of booleans, such
// as a batch norm's step counter or a mask, are left out.
TensorIndex open_safetensors(const std::shared_ptr<const File>& file);

// Returns the strings in the header's `__metadata__`, or none if the file does not begin as a safetensors file does.
std::map<std::string, std::string> read_safetensors_metadata(const File& file);

// The format has no quantised types. A packed model stores ggml's q8_0 blocks, each an f16 scale and 32 int8 values, as
// a U8 tensor of the shape [rows, blocks, 34]. Such a tensor is read as a matrix of int8.
inline constexpr int64_t q8_0_block_bytes = sizeof(uint16_t) + quantised_block;

}  // namespace pinna
