#include "models/whisper/checkpoint.h"

#include <memory>
#include <utility>

#include "formats/ggml.h"
#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/tokenizer.h"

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

// Left unread, the further layers would make a model that runs and talks nonsense.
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

  const int32_t text_tokens = SpecialTokens(vocabulary).end_of_text;
  if (std::ssize(model.tokens) < text_tokens) refuse(*file, "has ", model.tokens.size(), " tokens, not ", text_tokens);
  model.tokens.resize(text_tokens);

  Checkpoint checkpoint{dimensions, std::move(model.tokens), default_alignment_heads(dimensions)};
  attach_weights({file->name(), std::move(model.tensors), [](std::string name) { return name; }}, checkpoint);
  return checkpoint;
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

  weights.push_back({"decoder.token_embedding.weight", {dimensions.vocabulary, width}});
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

Checkpoint open_checkpoint(const std::string& path) {
  if (is_folder(path)) return open_hugging_face(path, nullptr);
  const auto file = std::make_shared<const File>(path);
  if (is_ggml(*file)) return open_ggml_checkpoint(file);
  const bool weights = path.ends_with(".safetensors");
  if (!weights && !path.ends_with(".json")) refuse_foreign(*file, "a ggml Whisper model or a Hugging Face folder");
  const bool shard = path.find("-of-", path.find_last_of("/\\") + 1) != std::string::npos;
  return open_hugging_face(parent_folder(path), weights && !shard ? file : nullptr);
}

Checkpoint open_checkpoint(std::span<const std::byte> bytes) {
  return open_ggml_checkpoint(std::make_shared<const File>(bytes, "the model in memory"));
}

}  // namespace pinna::whisper
