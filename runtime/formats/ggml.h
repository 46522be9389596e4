// whisper.cpp's .bin files: sizes, mel filters, tokens, then tensors up to the end.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/stored_tensor.h"

namespace pinna {

struct GgmlStack {
  int32_t positions;
  int32_t width;
  int32_t heads;
  int32_t layers;
};

// As it lies in the file.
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
