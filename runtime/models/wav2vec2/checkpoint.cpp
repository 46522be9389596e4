#include "models/wav2vec2/checkpoint.h"

#include <random>

#include "formats/hugging_face_folder.h"
#include "models/random_weights.h"
#include "models/wav2vec2/labels.h"

namespace pinna::wav2vec2 {
namespace {

constexpr int64_t max_labels = 1 << 16;

class WeightList {
 public:
  void add(std::string name, std::vector<int64_t> shape, Precision narrowest = Precision::exact) {
    weights_.push_back({std::move(name), std::move(shape), narrowest});
  }

  void add_norm(const std::string& name, int64_t size) {
    add(name + ".weight", {size});
    add(name + ".bias", {size});
  }

  void add_linear(const std::string& name, int64_t out, int64_t in, Precision narrowest) {
    add(name + ".weight", {out, in}, narrowest);
    add(name + ".bias", {out});
  }

  std::vector<ModelContents::Weight> take() { return std::move(weights_); }

 private:
  std::vector<ModelContents::Weight> weights_;
};

// The first convolution is a bank of filters on the raw samples, whose quiet bands the norm then amplifies. Rounding
// the samples to 16 bits would drown those bands, and the layer is less than 1% of the work.
void add_convs(WeightList& list, const Config& config) {
  int64_t in = 1;
  for (size_t index = 0; index < config.convs.size(); ++index) {
    const auto& [channels, axis] = config.convs[index];
    const std::string name = concat("feature_extractor.conv_layers.", index);
    list.add(name + ".conv.weight", {channels, in, axis.kernel}, index == 0 ? Precision::exact : Precision::fast);
    if (config.conv_bias) list.add(name + ".conv.bias", {channels});
    if (config.conv_layer_norm || index == 0) list.add_norm(name + ".layer_norm", channels);
    in = channels;
  }
}

void add_layer(WeightList& list, const Config& config, const std::string& name) {
  const int64_t width = config.width;
  for (const char* projection : {"q_proj", "k_proj", "v_proj", "out_proj"}) {
    list.add_linear(concat(name, ".attention.", projection), width, width, Precision::fast);
  }
  list.add_norm(name + ".layer_norm", width);
  list.add_linear(name + ".feed_forward.intermediate_dense", config.mlp_width, width, Precision::fast);
  list.add_linear(name + ".feed_forward.output_dense", width, config.mlp_width, Precision::fast);
  list.add_norm(name + ".final_layer_norm", width);
  if (config.adapter_width == 0) return;
  list.add_norm(name + ".adapter_layer.norm", width);
  list.add_linear(name + ".adapter_layer.linear_1", config.adapter_width, width, Precision::balanced);
  list.add_linear(name + ".adapter_layer.linear_2", width, config.adapter_width, Precision::balanced);
}

// Removes the prefix that a model with a head gives its encoder, and undoes PyTorch's newer spelling of weight norm.
TensorIndex with_plain_names(const TensorIndex& stored, const std::string& model_type) {
  TensorIndex tensors;
  for (const auto& [stored_name, tensor] : stored) {
    std::string name = stored_name.substr(stored_name.starts_with(model_type + ".") ? model_type.size() + 1 : 0);
    if (name == "encoder.pos_conv_embed.conv.parametrizations.weight.original0") name = position_magnitudes;
    if (name == "encoder.pos_conv_embed.conv.parametrizations.weight.original1") name = position_directions;
    tensors.emplace(std::move(name), tensor);
  }
  return tensors;
}

Checkpoint checked(Config config, TensorIndex tensors, const std::string& source) {
  for (const ModelContents::Weight& weight : weights_of(config)) {
    const auto found = tensors.find(weight.name);
    if (found == tensors.end()) fail(ErrorCode::model_format, source, ": lacks the weight ", weight.name);
    if (found->second.shape != weight.shape) {
      refuse(*found->second.file, "has ", weight.name, " of shape ", shape_text(found->second.shape),
             ", but its config asks for ", shape_text(weight.shape));
    }
  }
  return {std::move(config), [index = std::move(tensors)](std::string_view name, const std::stop_token& stop) {
            return index.find(name)->second.read(stop);
          }};
}

}  // namespace

std::vector<ModelContents::Weight> weights_of(const Config& config) {
  WeightList list;
  add_convs(list, config);
  const int64_t channels = config.convs.back().channels;
  if (config.projection_norm) list.add_norm("feature_projection.layer_norm", channels);
  list.add_linear("feature_projection.projection", config.width, channels, Precision::balanced);
  list.add(position_magnitudes, {1, 1, config.position_kernel});
  list.add(position_directions, {config.width, config.width / config.position_groups, config.position_kernel},
           Precision::fast);
  list.add("encoder.pos_conv_embed.conv.bias", {config.width});
  list.add_norm("encoder.layer_norm", config.width);
  for (int64_t layer = 0; layer < config.layers; ++layer) add_layer(list, config, concat("encoder.layers.", layer));
  if (!config.labels.empty()) list.add_linear("lm_head", std::ssize(config.labels), config.width, Precision::balanced);
  return list.take();
}

Checkpoint open_hugging_face(const std::string& folder) {
  Config config = parse_config(JsonFile(join_path(folder, "config.json")).root());
  // Since version 5, transformers nests the feature extractor's settings in those of the processor.
  const auto processor = JsonFile::open_if_present(folder, "processor_config.json");
  if (const Json* nested = processor ? processor->root().find("feature_extractor") : nullptr) {
    parse_preprocessor_config(*nested, config);
  } else if (const auto preprocessor = JsonFile::open_if_present(folder, "preprocessor_config.json")) {
    parse_preprocessor_config(preprocessor->root(), config);
  }

  TensorIndex tensors = with_plain_names(open_folder_weights(folder), config.model_type);
  refuse_lora_tensors(tensors, folder);
  if (const auto head = tensors.find("lm_head.weight"); head != tensors.end()) {
    const std::vector<int64_t>& shape = head->second.shape;
    if (shape.size() != 2 || shape[0] > max_labels) {
      refuse(*head->second.file, "has lm_head.weight of shape ", shape_text(shape), ", which is no CTC head");
    }
    read_labels(folder, shape[0], config);
  }
  return checked(std::move(config), std::move(tensors), folder);
}

Checkpoint open_packed(PackedModel packed) {
  const File config_text(std::as_bytes(std::span(packed.header.config)), packed.file->name());
  return checked(parse_packed_config(Json::parse(config_text)), std::move(packed.tensors), packed.file->name());
}

Checkpoint random_checkpoint(const Config& config, uint64_t seed) {
  std::mt19937_64 seeds(seed);
  std::map<std::string, std::pair<std::vector<int64_t>, uint64_t>, std::less<>> recipes;
  for (const ModelContents::Weight& weight : weights_of(config)) recipes[weight.name] = {weight.shape, seeds()};
  return {config, [recipes = std::move(recipes)](std::string_view name, const std::stop_token&) {
            const auto& [shape, its_seed] = recipes.find(name)->second;
            return random_weight(name, shape, its_seed);
          }};
}

}  // namespace pinna::wav2vec2
