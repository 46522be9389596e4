// Writes model files, so that tests can load small ones and damage them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/error.h"
#include "formats/stored_tensor.h"
#include "models/whisper/checkpoint.h"

namespace pinna::test {

// The smallest model that a file can hold.
inline constexpr whisper::Dimensions least_dimensions = {80, 64, 1, 1, 1, whisper::multilingual_vocabulary};

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

// `bytes` must outlive the file.
inline std::shared_ptr<const File> in_memory(const std::string& bytes) {
  return std::make_shared<const File>(bytes_of(bytes), "the file");
}

struct SafetensorsEntry {
  std::string name;
  std::string type;
  std::vector<int64_t> shape;
  std::string values;
};

inline std::string safetensors_file(const std::string& header, const std::string& values) {
  return raw<uint64_t>({header.size()}) + header + values;
}

inline std::string safetensors_file(const std::vector<SafetensorsEntry>& entries) {
  std::string header = R"({"__metadata__":{"format":"pt"})";
  std::string values;
  for (const SafetensorsEntry& entry : entries) {
    header += concat(",\"", entry.name, R"(":{"dtype":")", entry.type, R"(","shape":)", shape_text(entry.shape),
                     R"(,"data_offsets":[)", values.size(), ",", values.size() + entry.values.size(), "]}");
    values += entry.values;
  }
  return safetensors_file(header + "}  ", values);
}

// The part of a ggml file that comes before the tensors.
inline std::string ggml_opening(const whisper::Dimensions& sizes, const std::vector<std::string>& tokens,
                                int32_t file_type = 2001) {
  std::string file = raw<int32_t>({0x67676d6c, sizes.vocabulary, whisper::audio_positions, sizes.width, sizes.heads,
                                   sizes.encoder_layers, whisper::text_positions, sizes.width, sizes.heads,
                                   sizes.decoder_layers, sizes.mels, file_type});
  file += raw<int32_t>({1, 2}) + raw<float>({0, 0});  // mel filters
  file += raw<int32_t>({static_cast<int32_t>(tokens.size())});
  for (const std::string& token : tokens) file += raw<int32_t>({static_cast<int32_t>(token.size())}) + token;
  return file;
}

inline std::string ggml_tensor(const std::string& name, int32_t type, const std::vector<int64_t>& shape,
                               const std::string& values) {
  return raw<int32_t>({static_cast<int32_t>(shape.size()), static_cast<int32_t>(name.size()), type}) +
         raw<int32_t>({shape.rbegin(), shape.rend()}) + name + values;
}

// Writes a whole ggml file from a checkpoint whose weights are f32 or f16.
inline std::string ggml_file(const whisper::Checkpoint& checkpoint) {
  std::string file = ggml_opening(checkpoint.dimensions, checkpoint.tokens);
  for (auto [name, shape] : whisper::weight_shapes(checkpoint.dimensions)) {
    if (name.starts_with("encoder.conv") && shape.size() == 1) shape.push_back(1);
    const HostMatrix weight = checkpoint.read(name, {});
    file += ggml_tensor(name, weight.format == WeightFormat::f16 ? 1 : 0, shape, raw(weight.values));
  }
  return file;
}

}  // namespace pinna::test
