#include "models/wav2vec2/weights.h"

#include <cmath>

#include "core/error.h"
#include "models/weight_loading.h"

namespace pinna::wav2vec2 {
namespace {

// The norms of the convolutions and the adapters have PyTorch's default, whatever the config says.
constexpr float default_epsilon = 1e-5F;

class Loader {
 public:
  Loader(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue, const JobContext& job_context)
      : checkpoint_(checkpoint), config_(checkpoint.config), queue_(queue), job_context_(job_context) {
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

  Layer layer(size_t index) const {
    const std::string name = concat("encoder.layers.", index, ".");
    return {{norm(name + "layer_norm", config_.epsilon), qkv(name + "attention."), linear(name + "attention.out_proj")},
            {norm(name + "final_layer_norm", config_.epsilon), linear(name + "feed_forward.intermediate_dense"),
             linear(name + "feed_forward.output_dense")},
            {norm(name + "adapter_layer.norm", default_epsilon), linear(name + "adapter_layer.linear_1"),
             linear(name + "adapter_layer.linear_2")}};
  }

 private:
  HostMatrix read(std::string_view name) const { return checkpoint_.read(name, job_context_.stop); }

  std::shared_ptr<Weights> pack(const HostMatrix& matrix, const std::string& name) const {
    const DeviceLock device_lock(queue_, job_context_);
    return device_lock.device().pack(matrix, precisions_.at(name), WeightUse::many_rows_precise);
  }

  Tensor upload(std::span<const float> floats) const {
    const DeviceLock device_lock(queue_, job_context_);
    return tensor_of_floats(device_lock.device(), floats);
  }

  Tensor vector(const std::string& name) const {
    return precisions_.contains(name) ? upload(read(name).to_floats()) : Tensor();
  }

  // The keys' bias is left out. It adds the same to all of a query's scores, which the softmax undoes. Training leaves
  // it free to drift, and in wav2vec2-base's last layer it is 17 times the keys' own spread, which 16 bits would lose.
  Projection qkv(const std::string& prefix) const {
    std::vector<HostMatrix> parts;
    for (const char* name : {"q_proj", "k_proj", "v_proj"}) parts.push_back(read(concat(prefix, name, ".weight")));
    std::vector<float> bias = read(prefix + "q_proj.bias").to_floats();
    bias.resize(2 * config_.width);
    std::ranges::copy(read(prefix + "v_proj.bias").to_floats(), std::back_inserter(bias));
    return {pack(stack_rows(std::move(parts), job_context_.stop), prefix + "q_proj.weight"), upload(bias)};
  }

  // Undoes weight norm: the weights of each tap, over all channels, are scaled to have that tap's magnitude.
  std::vector<float> position_weights() const {
    const size_t taps = config_.position_kernel;
    std::vector<float> weights = read(position_directions).to_floats();
    std::vector<double> squares(taps);
    for (size_t first = 0; first < weights.size(); first += taps) {
      for (size_t tap = 0; tap < taps; ++tap) squares[tap] += weights[first + tap] * weights[first + tap];
    }
    std::vector<float> scales = read(position_magnitudes).to_floats();
    for (size_t tap = 0; tap < taps; ++tap) scales[tap] /= static_cast<float>(std::sqrt(squares[tap]));
    for (size_t first = 0; first < weights.size(); first += taps) {
      for (size_t tap = 0; tap < taps; ++tap) weights[first + tap] *= scales[tap];
    }
    return weights;
  }

  const Checkpoint& checkpoint_;
  const Config& config_;
  DeviceQueue& queue_;
  const JobContext& job_context_;
  std::map<std::string, Precision> precisions_;  // This has each of the model's weights.
};

}  // namespace

ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress) {
  const Config& config = checkpoint.config;
  const Loader loader(checkpoint, precision, queue, job_context);
  ModelWeights model{.precision = precision,
                     .convs = std::vector<ConvWeights>(config.convs.size()),
                     .projection_norm = loader.norm("feature_projection.layer_norm", config.epsilon),
                     .projection = loader.linear("feature_projection.projection"),
                     .encoder_norm = loader.norm("encoder.layer_norm", config.epsilon),
                     .layers = std::vector<Layer>(config.layers),
                     .head = loader.linear("lm_head")};
  std::vector<std::function<void()>> tasks{[&] { loader.load_positions(model); }};
  for (size_t index = 0; index < model.layers.size(); ++index) {
    tasks.emplace_back([&, index] { model.layers[index] = loader.layer(index); });
  }
  for (size_t index = 0; index < model.convs.size(); ++index) {
    tasks.emplace_back([&, index] { model.convs[index] = loader.conv(index); });
  }
  load_in_parallel(queue, tasks.size(), [&](size_t index) { tasks[index](); }, report_progress);
  return model;
}

}  // namespace pinna::wav2vec2
