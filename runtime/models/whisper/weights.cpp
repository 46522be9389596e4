#include "models/whisper/weights.h"

#include <algorithm>

#include "core/error.h"
#include "models/weight_loading.h"

namespace pinna::whisper {
namespace {

// Names the checkpoint's weights from which a Projection is made.
struct Recipe {
  Projection* projection;
  std::vector<std::string> matrices;  // These are stacked into one matrix, and so are their biases.
  std::string norm;
  WeightUse use;
};

void add_layer(std::vector<Recipe>& recipes, Layer& block, const std::string& name, WeightUse use) {
  const std::string self = name + ".attn";
  recipes.push_back({&block.self.in, {self + ".query", self + ".key", self + ".value"}, self + "_ln", use});
  recipes.push_back({&block.self.out, {self + ".out"}, "", use});
  recipes.push_back({&block.expand, {name + ".mlp.0"}, name + ".mlp_ln", use});
  recipes.push_back({&block.contract, {name + ".mlp.2"}, "", use});
}

// The largest matrices come first. The reader threads then finish together, and the host's copies of those matrices
// are gone before the device's memory is fullest.
std::vector<Recipe> recipes_for(ModelWeights& model) {
  std::vector<Recipe> recipes = {
      {&model.vocabulary, {"decoder.token_embedding"}, "decoder.ln", WeightUse::few_rows},
      {&model.cross, {}, "encoder.ln_post", WeightUse::many_rows},
      {&model.conv1, {"encoder.conv1"}, "", WeightUse::many_rows},
      {&model.conv2, {"encoder.conv2"}, "", WeightUse::many_rows},
  };
  for (size_t layer = 0; layer < model.encoder.size(); ++layer) {
    add_layer(recipes, model.encoder[layer], concat("encoder.blocks.", layer), WeightUse::many_rows);
  }
  for (size_t layer = 0; layer < model.decoder.size(); ++layer) {
    Layer& block = model.decoder[layer];
    const std::string cross = concat("decoder.blocks.", layer, ".cross_attn");
    add_layer(recipes, block, concat("decoder.blocks.", layer), WeightUse::few_rows);
    recipes.push_back({&block.cross.in, {cross + ".query"}, cross + "_ln", WeightUse::few_rows});
    recipes.push_back({&block.cross.out, {cross + ".out"}, "", WeightUse::few_rows});
    recipes[1].matrices.push_back(cross + ".key");
    recipes[1].matrices.push_back(cross + ".value");
  }
  return recipes;
}

class Loader {
 public:
  Loader(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue, const JobContext& job_context)
      : checkpoint_(checkpoint), precision_(precision), uploader_(queue, job_context) {}

  Tensor load_table(std::string_view name) const {
    const HostMatrix table = checkpoint_.read(name, uploader_.stop());
    return uploader_.upload(table.to_floats(), table.rows);
  }

  void load(const Recipe& recipe) const {
    const bool convolution = recipe.matrices.front().starts_with("encoder.conv");
    HostMatrix matrix = read_matrices(recipe);
    if (convolution) matrix = taps_outermost(matrix, conv_kernel);
    const int64_t norm_size = recipe.norm.empty() ? 0 : matrix.cols;
    Projection& projection = *recipe.projection;
    projection.weights = uploader_.pack(std::move(matrix), packing_precision(precision_, convolution), recipe.use);
    const Tensor all = uploader_.upload(read_vectors(recipe));
    if (norm_size > 0) projection.norm = {all.column_range(0, norm_size), all.column_range(norm_size, norm_size)};
    if (all.cols > 2 * norm_size) projection.bias = all.column_range(2 * norm_size, all.cols - 2 * norm_size);
  }

 private:
  HostMatrix read_matrices(const Recipe& recipe) const {
    std::vector<HostMatrix> parts;
    parts.reserve(recipe.matrices.size());
    for (const std::string& name : recipe.matrices)
      parts.push_back(checkpoint_.read(name + ".weight", uploader_.stop()));
    return stack_rows(std::move(parts), uploader_.stop());
  }

  // Returns the norm's weight and bias followed by the matrices' biases, so that they share one allocation.
  std::vector<float> read_vectors(const Recipe& recipe) const {
    std::vector<float> vectors;
    const auto append = [&](const std::string& name) {
      const std::vector<float> floats = checkpoint_.read(name, uploader_.stop()).to_floats();
      vectors.insert(vectors.end(), floats.begin(), floats.end());
    };
    if (!recipe.norm.empty()) {
      append(recipe.norm + ".weight");
      append(recipe.norm + ".bias");
    }
    for (const std::string& name : recipe.matrices) {
      if (name.ends_with(".key")) {
        vectors.resize(vectors.size() + checkpoint_.dimensions.width);  // Keys have no bias, so theirs is zeros.
      } else if (!name.ends_with("token_embedding")) {
        append(name + ".bias");
      }
    }
    return vectors;
  }

  const Checkpoint& checkpoint_;
  Precision precision_;
  WeightUploader uploader_;
};

}  // namespace

// The convolutions are a small part of the work, and every later layer would inherit their rounding.
Precision packing_precision(Precision precision, bool convolution) {
  return convolution ? std::min(precision, Precision::balanced) : precision;
}

ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress) {
  ModelWeights model{.dimensions = checkpoint.dimensions, .precision = precision};
  model.encoder.resize(model.dimensions.encoder_layers);
  model.decoder.resize(model.dimensions.decoder_layers);
  const Loader loader(checkpoint, precision, queue, job_context);
  model.audio_positions = loader.load_table("encoder.positional_embedding");
  model.text_positions = loader.load_table("decoder.positional_embedding");

  const std::vector<Recipe> recipes = recipes_for(model);
  load_in_parallel(queue, recipes.size(), [&](size_t index) { loader.load(recipes[index]); }, report_progress);
  return model;
}

}  // namespace pinna::whisper
