#include "models/whisper/checkpoint.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "formats/ggml.h"
#include "formats/hugging_face_folder.h"
#include "formats/safetensors.h"
#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/token_layout.h"

namespace pinna::whisper {
namespace {

void add_affine(std::vector<WeightShape>& weights, const std::string& name, const std::vector<int64_t>& shape) {
  weights.push_back({name + ".weight", shape});
  weights.push_back({name + ".bias", {shape.front()}});
}

void add_attention(std::vector<WeightShape>& weights, const std::string& name, int64_t width) {
  add_affine(weights, name + "_ln", {width});
  add_affine(weights, name + ".query", {width, width});
  weights.push_back({name + ".key.weight", {width, width}});
  add_affine(weights, name + ".value", {width, width});
  add_affine(weights, name + ".out", {width, width});
}

void add_mlp(std::vector<WeightShape>& weights, const std::string& name, int64_t width) {
  add_affine(weights, name + "_ln", {width});
  add_affine(weights, name + ".0", {mlp_ratio * width, width});
  add_affine(weights, name + ".2", {width, mlp_ratio * width});
}

// ggml files keep a convolution's bias as a column.
bool same_shape(std::vector<int64_t> stored, const std::vector<int64_t>& expected) {
  if (stored.size() == 2 && stored.back() == 1) stored.pop_back();
  return stored == expected;
}

// A model that ignored some of its layers would load and run, but would produce nonsense.
void refuse_further_layers(const StoredWeights& stored, const char* stack, int layers) {
  if (stored.tensors.contains(stored.name_in_file(concat(stack, ".blocks.", layers, ".attn_ln.weight")))) {
    fail(ErrorCode::model_format, stored.source, ": has more than the ", layers, " ", stack,
         " layers that it declares");
  }
}

Checkpoint open_ggml_checkpoint(const std::shared_ptr<const File>& file) {
  GgmlModel model = open_ggml(file);
  const auto& [vocabulary, encoder, decoder, mels, file_type] = model.header;
  const Dimensions dimensions{mels, encoder.width, encoder.heads, encoder.layers, decoder.layers, vocabulary};
  check_dimensions(dimensions, file->name());
  if (decoder.heads != encoder.heads) refuse(*file, "has different numbers of heads in its encoder and decoder");

  // Some converters list <|endoftext|> after the BPE tokens. None of them writes the text of added tokens.
  model.tokens.erase(std::ranges::find_if(model.tokens, is_control_token), model.tokens.end());
  Checkpoint checkpoint{dimensions};
  attach_weights({file->name(), std::move(model.tensors)}, checkpoint);
  attach_vocabulary({file->name(), std::move(model.tokens)}, checkpoint);
  checkpoint.alignment_heads = default_alignment_heads(checkpoint.dimensions);
  return checkpoint;
}

// Training code wraps the model, which puts a prefix such as "model.", "module." or "model_state_dict." before every
// name. The prefix is found from a weight that openai/whisper and transformers both call "encoder.conv1.weight".
std::string find_name_prefix(const StoredWeights& stored) {
  constexpr std::string_view landmark = "encoder.conv1.weight";
  std::optional<std::string> prefix;
  for (const auto& [name, tensor] : stored.tensors) {
    if (!name.ends_with(landmark)) continue;
    const std::string found = name.substr(0, name.size() - landmark.size());
    if (prefix) {
      fail(ErrorCode::model_format, stored.source, ": holds two models, under \"", *prefix, "\" and \"", found,
           "\"; save one of them by itself");
    }
    prefix = found;
  }
  if (!prefix) fail(ErrorCode::model_format, stored.source, ": is not a whole Whisper model: it lacks ", landmark);
  return *prefix;
}

// transformers keeps the output projection beside the module "model", and so outside the prefix.
void strip_name_prefix(StoredWeights& stored) {
  const std::string prefix = find_name_prefix(stored);
  TensorIndex bare;
  for (auto& [name, tensor] : stored.tensors) {
    if (name.starts_with(prefix)) {
      add_tensor(bare, name.substr(prefix.size()), std::move(tensor));
    } else if (name.ends_with(output_projection)) {
      add_tensor(bare, std::string(output_projection), std::move(tensor));
    }
  }
  stored.tensors = std::move(bare);
}

// Opens weights from safetensors or PyTorch files, whichever project's names they have.
Checkpoint open_named_weights(const std::string& folder, StoredWeights stored, const PyTorchIntegers& declared = {}) {
  refuse_lora_tensors(stored.tensors, stored.source);
  strip_name_prefix(stored);
  if (stored.tensors.contains("encoder.blocks.0.attn_ln.weight")) return open_openai(folder, stored, declared);
  return open_hugging_face(folder, std::move(stored));
}

Checkpoint open_folder(const std::string& folder) {
  if (!recognises(folder)) {
    fail(ErrorCode::model_format, folder, ": holds a ", model_type_of(folder), " model, not Whisper");
  }
  return open_named_weights(folder, {folder, open_folder_weights(folder)});
}

}  // namespace

std::vector<WeightShape> weight_shapes(const Dimensions& dimensions) {
  const int64_t width = dimensions.width;
  std::vector<WeightShape> weights;
  add_affine(weights, "encoder.conv1", {width, dimensions.mels, conv_kernel});
  add_affine(weights, "encoder.conv2", {width, width, conv_kernel});
  weights.push_back({"encoder.positional_embedding", {audio_positions, width}});
  for (int layer = 0; layer < dimensions.encoder_layers; ++layer) {
    add_attention(weights, concat("encoder.blocks.", layer, ".attn"), width);
    add_mlp(weights, concat("encoder.blocks.", layer, ".mlp"), width);
  }
  add_affine(weights, "encoder.ln_post", {width});

  weights.push_back({std::string(token_embedding), {dimensions.vocabulary, width}});
  weights.push_back({"decoder.positional_embedding", {text_positions, width}});
  for (int layer = 0; layer < dimensions.decoder_layers; ++layer) {
    add_attention(weights, concat("decoder.blocks.", layer, ".attn"), width);
    add_attention(weights, concat("decoder.blocks.", layer, ".cross_attn"), width);
    add_mlp(weights, concat("decoder.blocks.", layer, ".mlp"), width);
  }
  add_affine(weights, "decoder.ln", {width});
  return weights;
}

void attach_weights(const StoredWeights& stored, Checkpoint& checkpoint) {
  TensorIndex weights;
  for (const auto& [name, shape] : weight_shapes(checkpoint.dimensions)) {
    const std::string stored_name = stored.name_in_file(name);
    const auto found = stored.tensors.find(stored_name);
    if (found == stored.tensors.end()) {
      fail(ErrorCode::model_format, stored.source, ": is cut short or incomplete: it lacks ", stored_name);
    }
    StoredTensor& tensor = weights[name] = found->second;
    if (!same_shape(tensor.shape, shape)) {
      refuse(*tensor.file, stored_name, " has the shape ", shape_text(tensor.shape), ", not ", shape_text(shape));
    }
    tensor.shape = shape;
  }
  refuse_further_layers(stored, "encoder", checkpoint.dimensions.encoder_layers);
  refuse_further_layers(stored, "decoder", checkpoint.dimensions.decoder_layers);

  checkpoint.format = weights.at("encoder.blocks.0.attn.query.weight").format();
  checkpoint.read = [weights = std::move(weights)](std::string_view name, const std::stop_token& stop) {
    return weight_named(weights, name).read(stop);
  };
}

bool recognises(const std::string& path) {
  const std::string type = model_type_of(path);
  if (type.empty() || type == "whisper") return true;
  if (is_folder(path)) return false;
  // A ggml or a .pt file is a model by itself, whatever else lies in its folder.
  try {
    return path.ends_with(".pt") || is_ggml(File(path));
  } catch (const Error&) {
    return true;
  }
}

Checkpoint open_checkpoint(const std::string& path) {
  if (is_folder(path)) return open_folder(path);
  const auto file = std::make_shared<const File>(path);
  if (is_ggml(*file)) return open_ggml_checkpoint(file);
  const std::string folder = parent_folder(path);
  if (path.ends_with(".index.json")) return open_named_weights(folder, {path, open_shards(path)});
  if (path.ends_with(".json") || is_shard(path)) return open_folder(folder);
  if (is_pytorch(*file)) {
    PyTorchCheckpoint saved = open_pytorch(file);
    return open_named_weights(folder, {path, std::move(saved.tensors)}, saved.integers);
  }
  if (path.ends_with(".safetensors")) return open_named_weights(folder, {path, open_safetensors(file)});
  refuse_foreign(*file, "a ggml Whisper model, a PyTorch checkpoint or a Hugging Face folder");
}

Checkpoint open_checkpoint(const std::shared_ptr<const File>& file) {
  if (!is_ggml(*file)) refuse_foreign(*file, "a ggml Whisper model or a file that `pinna pack` wrote");
  return open_ggml_checkpoint(file);
}

}  // namespace pinna::whisper
