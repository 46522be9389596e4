// whisper.cpp's ggml files (.bin), which hold a header of sizes, the mel filters, the tokens and then the tensors.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/stored_tensor.h"

namespace pinna {

// The sizes of the encoder or of the decoder.
struct GgmlStack {
  int32_t positions;
  int32_t width;
  int32_t heads;
  int32_t layers;
};

// The fields are in the order and of the types that the file has.
struct GgmlHeader {
  int32_t vocabulary;
  GgmlStack encoder;
  GgmlStack decoder;
  int32_t mels;
  int32_t file_type;
};

struct GgmlModel {
  GgmlHeader header;
  std::vector<std::string> tokens;
  TensorIndex tensors;
};

bool is_ggml(const File& file);

// Checks the file's structure, but not that its sizes and tensors make a model.
GgmlModel open_ggml(const std::shared_ptr<const File>& file);

}  // namespace pinna
