// A model's folder as Hugging Face's transformers saves it: JSON files of settings, and weights that may be sharded.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/stored_tensor.h"

namespace pinna {

// The `model_type` in the config.json of a folder, such as "whisper". `path` is the folder or a file in it. The result
// is empty if there is no such file or field, or if the file cannot be read: this function reports no faults.
std::string model_type_of(const std::string& path);

// Returns the folder that `path` stands for, if its `model_type` is accepted. `path` is the folder, or one of its JSON
// or weights files. Any other file in it may be a model of its own, such as a ggml file.
std::optional<std::string> find_model_folder(const std::string& path, bool (*accepts)(std::string_view model_type));

// Indexes the weights of a folder, from the first of these that it has: model.safetensors, its sharded form,
// pytorch_model.bin, and its sharded form. A LoRA adapter and a CTranslate2 model are refused with the remedy.
TensorIndex open_folder_weights(const std::string& folder);

// Indexes the shards that a model.safetensors.index.json or a pytorch_model.bin.index.json lists beside itself.
TensorIndex open_shards(const std::string& index_path);

// Whether a file is named as one shard of several, as in "model-00001-of-00002.safetensors".
bool is_shard(const std::string& path);

// Refuses weights among which there are a LoRA's own matrices. `source` names their file or folder.
void refuse_lora_tensors(const TensorIndex& tensors, const std::string& source);

}  // namespace pinna
