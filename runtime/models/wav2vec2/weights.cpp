#include "models/wav2vec2/weights.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "models/weight_loading.h"

namespace pinna::wav2vec2 {
namespace {

// The norms of the convolutions and the adapters have PyTorch's default, whatever the config says.
constexpr float default_epsilon = 1e-5F;

// A projection and the norm of its input, before they go to the device.
struct HostProjection {
  // A norm's weight and bias make a few channels far larger than the others, which leaves those few of int8's levels.
  // As in SmoothQuant, this moves the square root of the norm's weight into the matrix. The norm's bias moves into the
  // projection's. The result is the same, and the error of wav2vec2-base's MLPs has a quarter of the variance.
  void smooth() {
    std::vector<float> scales;
    for (float& weight : norm_weight) {
      scales.push_back(std::sqrt(std::abs(weight)));
      weight = std::copysign(scales.back(), weight);
    }
    std::vector<float> values = matrix.to_floats();
    for (int64_t row = 0; row < matrix.rows; ++row) {
      float* first = &values[row * matrix.cols];
      bias[row] += std::transform_reduce(first, first + matrix.cols, norm_bias.data(), 0.0F);
      std::transform(first, first + matrix.cols, scales.data(), first, std::multiplies());
    }
    matrix = HostMatrix::from_floats(values, matrix.rows, matrix.cols);
    std::ranges::fill(norm_bias, 0.0F);
  }

  HostMatrix matrix;
  std::vector<float> bias;
  std::vector<float> norm_weight;
  std::vector<float> norm_bias;
};

class Loader {
 public:
  Loader(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue, const JobContext& job_context)
      : checkpoint_(checkpoint), config_(checkpoint.config), uploader_(queue, job_context) {
    for (const ModelContents::Weight& weight : weights_of(config_)) {
      precisions_[weight.name] = std::min(precision, weight.narrowest);
    }
  }

  // Returns nothing if the model has no such norm.
  Norm norm(const std::string& name, float epsilon) const {
    return {vector(name + ".weight"), vector(name + ".bias"), epsilon};
  }

  // Returns nothing if the model has no such projection.
  Projection linear(const std::string& name) const {
    const std::string matrix = name + ".weight";
    return precisions_.contains(matrix) ? Projection{pack(read(matrix), matrix), vector(name + ".bias")} : Projection{};
  }

  ConvWeights conv(size_t index) const {
    const std::string name = concat("feature_extractor.conv_layers.", index);
    const std::string matrix = name + ".conv.weight";
    return {{pack(taps_outermost(read(matrix), config_.convs[index].axis.kernel), matrix), vector(name + ".conv.bias")},
            norm(name + ".layer_norm", default_epsilon)};
  }

  void load_positions(ModelWeights& model) const {
    const std::vector<float> weights = position_weights();
    const int64_t rows = config_.width / config_.position_groups;
    const int64_t cols = rows * config_.position_kernel;
    for (int64_t group = 0; group < config_.position_groups; ++group) {
      const auto matrix =
          HostMatrix::from_floats(std::span(weights).subspan(group * rows * cols, rows * cols), rows, cols);
      model.position_groups.push_back(pack(taps_outermost(matrix, config_.position_kernel), position_directions));
    }
    model.position_bias = vector("encoder.pos_conv_embed.conv.bias");
  }

  Layer layer(int64_t index) const {
    const std::string name = concat("encoder.layers.", index, ".");
    const std::string mlp_norm = name + (config_.pre_norm ? "final_layer_norm" : "layer_norm");
    Layer layer{.attention = attention(name + "attention.", norm_before_layer(index)),
                .mlp = mlp(name + "feed_forward.intermediate_dense", name + "feed_forward.output_dense", mlp_norm,
                           config_.epsilon)};
    if (config_.adapter_width > 0) {
      const std::string adapter = name + "adapter_layer.";
      layer.adapter = mlp(adapter + "linear_1", adapter + "linear_2", adapter + "norm", default_epsilon);
    }
    return layer;
  }

  // One past the last layer, this names the final norm.
  std::string norm_before_layer(int64_t index) const {
    if (index == (config_.pre_norm ? config_.layers : 0)) return "encoder.layer_norm";
    return config_.pre_norm ? concat("encoder.layers.", index, ".layer_norm")
                            : concat("encoder.layers.", index - 1, ".final_layer_norm");
  }

 private:
  HostMatrix read(std::string_view name) const { return checkpoint_.read(name, uploader_.stop()); }
  std::vector<float> floats(std::string_view name) const { return read(name).to_floats(); }

  // AMX's bf16 would break the promise of `balanced`, and the coarser int8 GEMMs that of `fast`.
  std::shared_ptr<Weights> pack(HostMatrix matrix, const std::string& name) const {
    return uploader_.pack(std::move(matrix), precisions_.at(name), WeightUse::many_rows_precise);
  }

  Tensor vector(const std::string& name) const {
    return precisions_.contains(name) ? uploader_.upload(floats(name)) : Tensor();
  }

  HostProjection read_projection(HostMatrix matrix, std::vector<float> bias, const std::string& norm_name) const {
    return {std::move(matrix), std::move(bias), floats(norm_name + ".weight"), floats(norm_name + ".bias")};
  }

  Projection pack(HostProjection host, const std::string& name, float epsilon) const {
    return {pack(std::move(host.matrix), name),
            uploader_.upload(host.bias),
            {uploader_.upload(host.norm_weight), uploader_.upload(host.norm_bias), epsilon}};
  }

  Block mlp(const std::string& in, const std::string& out, const std::string& norm_name, float epsilon) const {
    const std::string matrix = in + ".weight";
    HostProjection host = read_projection(read(matrix), floats(in + ".bias"), norm_name);
    if (precisions_.at(matrix) == Precision::fast) host.smooth();
    return {norm(norm_name, epsilon), pack(std::move(host), matrix, epsilon), linear(out)};
  }

  // The keys' bias is left out. It adds the same to all of a query's scores, which the softmax undoes. Training leaves
  // it free to drift, and in wav2vec2-base's last layer it is 17 times the keys' own spread, which 16 bits would lose.
  Block attention(const std::string& prefix, const std::string& norm_name) const {
    std::vector<HostMatrix> parts;
    std::vector<float> bias;
    for (const char* name : {"q_proj", "k_proj", "v_proj"}) {
      parts.push_back(read(concat(prefix, name, ".weight")));
      std::ranges::copy(floats(concat(prefix, name, ".bias")), std::back_inserter(bias));
    }
    const std::string matrix = prefix + "q_proj.weight";
    HostProjection host = read_projection(stack_rows(std::move(parts), uploader_.stop()), std::move(bias), norm_name);
    if (precisions_.at(matrix) == Precision::fast) host.smooth();
    std::fill_n(host.bias.begin() + config_.width, config_.width, 0.0F);
    return {norm(norm_name, config_.epsilon), pack(std::move(host), matrix, config_.epsilon),
            linear(prefix + "out_proj")};
  }

  // Undoes weight norm: the weights of each tap, over all channels, are scaled to have that tap's magnitude.
  std::vector<float> position_weights() const {
    const size_t taps = config_.position_kernel;
    std::vector<float> weights = floats(position_directions);
    std::vector<double> squares(taps);
    for (size_t first = 0; first < weights.size(); first += taps) {
      for (size_t tap = 0; tap < taps; ++tap) squares[tap] += weights[first + tap] * weights[first + tap];
    }
    std::vector<float> scales = floats(position_magnitudes);
    for (size_t tap = 0; tap < taps; ++tap) scales[tap] /= static_cast<float>(std::sqrt(squares[tap]));
    for (size_t first = 0; first < weights.size(); first += taps) {
      for (size_t tap = 0; tap < taps; ++tap) weights[first + tap] *= scales[tap];
    }
    return weights;
  }

  const Checkpoint& checkpoint_;
  const Config& config_;
  WeightUploader uploader_;
  std::map<std::string, Precision> precisions_;  // This has each of the model's weights.
};

}  // namespace

ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress) {
  const Config& config = checkpoint.config;
  const Loader loader(checkpoint, precision, queue, job_context);
  ModelWeights model{.precision = precision,
                     .convs = std::vector<ConvWeights>(config.convs.size()),
                     .projection = loader.linear("feature_projection.projection"),
                     .layers = std::vector<Layer>(config.layers),
                     .final_norm = loader.norm(loader.norm_before_layer(config.layers), config.epsilon),
                     .head = loader.linear("lm_head")};
  model.projection.norm = loader.norm("feature_projection.layer_norm", config.epsilon);
  model.head.norm = model.final_norm;
  std::vector<std::function<void()>> tasks{[&] { loader.load_positions(model); }};
  for (int64_t index = 0; index < config.layers; ++index) {
    tasks.emplace_back([&, index] { model.layers[index] = loader.layer(index); });
  }
  for (size_t index = 0; index < model.convs.size(); ++index) {
    tasks.emplace_back([&, index] { model.convs[index] = loader.conv(index); });
  }
  load_in_parallel(queue, tasks.size(), [&](size_t index) { tasks[index](); }, report_progress);
  return model;
}

}  // namespace pinna::wav2vec2
