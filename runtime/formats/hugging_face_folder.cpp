#include "formats/hugging_face_folder.h"

#include <set>
#include <utility>

#include "formats/ggml.h"
#include "formats/json.h"
#include "formats/pytorch.h"
#include "formats/safetensors.h"

namespace pinna {
namespace {

// Every shard stays open while the model loads, and takes a file descriptor.
constexpr int64_t max_shards = 256;

TensorIndex open_weights_file(const std::string& path) {
  const auto file = std::make_shared<const File>(path);
  const bool safetensors = path.ends_with(".safetensors") && !is_pytorch(*file);
  return safetensors ? open_safetensors(file) : open_pytorch(file).tensors;
}

[[noreturn]] void refuse_folder_without_weights(const std::string& folder) {
  const auto has = [&folder](const char* name) { return path_exists(join_path(folder, name)); };
  for (const char* name : {"adapter_config.json", "adapter_model.safetensors", "adapter_model.bin"}) {
    if (has(name)) refuse_lora(folder, name);
  }
  if (has("model.bin")) {
    const File file(join_path(folder, "model.bin"));
    if (!is_ggml(file) && !is_pytorch(file)) refuse_ctranslate2(folder);
  }
  fail(ErrorCode::model_format, folder, ": is not a model's folder: it has ",
       has("config.json") ? "" : "no config.json, and ", "neither model.safetensors nor pytorch_model.bin, whole or ",
       "sharded; for weights of another name, such as a .pt or a ggml file, give the path of the file itself");
}

}  // namespace

std::string model_type_of(const std::string& path) {
  try {
    const auto config = JsonFile::open_if_present(is_folder(path) ? path : parent_folder(path), "config.json");
    const Json* type = config ? config->root().find("model_type") : nullptr;
    return type != nullptr ? type->string() : "";
  } catch (const Error&) {
    return "";
  }
}

std::optional<std::string> find_model_folder(const std::string& path, bool (*accepts)(std::string_view model_type)) {
  if (!accepts(model_type_of(path))) return std::nullopt;
  if (is_folder(path)) return path;
  const auto named = [&path](const char* ending) { return path.ends_with(ending); };
  const bool is_its_own = named(".json") || named(".safetensors") || named("pytorch_model.bin") || is_shard(path);
  return is_its_own ? std::optional(parent_folder(path)) : std::nullopt;
}

TensorIndex open_folder_weights(const std::string& folder) {
  for (const char* name : {"model.safetensors", "pytorch_model.bin"}) {
    const std::string path = join_path(folder, name);
    if (path_exists(path)) return open_weights_file(path);
    if (path_exists(path + ".index.json")) return open_shards(path + ".index.json");
  }
  refuse_folder_without_weights(folder);
}

TensorIndex open_shards(const std::string& index_path) {
  const JsonFile index(index_path);
  std::set<std::string> shards;
  for (const Json& shard : index.root().at("weight_map").items()) shards.insert(shard.string());
  if (std::ssize(shards) > max_shards) fail(ErrorCode::limit, index_path, ": lists over ", max_shards, " shards");

  TensorIndex tensors;
  for (const std::string& shard : shards) {
    if (shard.find_first_of("/\\:") != std::string::npos) {
      refuse(index.root().file(), "lists a shard outside its folder: ", shard);
    }
    for (auto& [name, tensor] : open_weights_file(join_path(parent_folder(index_path), shard))) {
      add_tensor(tensors, name, std::move(tensor));
    }
  }
  return tensors;
}

bool is_shard(const std::string& path) {
  const std::string_view name = std::string_view(path).substr(path.find_last_of("/\\") + 1);
  const size_t of = name.rfind("-of-");
  const auto is_digit = [name](size_t at) { return at < name.size() && name[at] >= '0' && name[at] <= '9'; };
  return of != std::string_view::npos && is_digit(of - 1) && is_digit(of + std::string_view("-of-").size());
}

void refuse_lora_tensors(const TensorIndex& tensors, const std::string& source) {
  for (const auto& [name, tensor] : tensors) {
    if (name.find(".lora_") != std::string::npos) refuse_lora(source, name);
  }
}

}  // namespace pinna
