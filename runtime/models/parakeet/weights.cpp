#include "models/parakeet/weights.h"

#include <cmath>
#include <numeric>

#include "core/half.h"
#include "models/weight_loading.h"

namespace pinna::parakeet {
namespace {

using Floats = std::vector<float>;

std::vector<int32_t> counting(int64_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Floats sum_of(Floats one, const Floats& other, float factor = 1) {
  for (size_t index = 0; index < other.size(); ++index) one[index] += factor * other[index];
  return one;
}

Floats transposed(const Floats& values, int64_t rows) {
  const int64_t cols = std::ssize(values) / rows;
  Floats result(values.size());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) result[col * rows + row] = values[row * cols + col];
  }
  return result;
}

HostMatrix halved(HostMatrix matrix) {
  if (matrix.format == WeightFormat::int8) {
    for (uint16_t& scale : matrix.scales) scale = float_to_f16(f16_to_float(scale) / 2);
    return matrix;
  }
  if (matrix.format != WeightFormat::f32)
    matrix = HostMatrix::from_floats(matrix.to_floats(), matrix.rows, matrix.cols);
  for (float& value : std::span(reinterpret_cast<float*>(matrix.values.data()), matrix.rows * matrix.cols)) value /= 2;
  return matrix;
}

// Returns the columns of `left`, followed by those of `right`.
HostMatrix side_by_side(const HostMatrix& left, const HostMatrix& right) {
  const int64_t cols = left.cols + right.cols;
  Floats values(left.rows * cols);
  for (int64_t row = 0; row < left.rows; ++row) {
    left.read_row(row, &values[row * cols]);
    right.read_row(row, &values[row * cols + left.cols]);
  }
  return HostMatrix::from_floats(values, left.rows, cols);
}

class Loader {
 public:
  Loader(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue, const JobContext& job_context)
      : checkpoint_(checkpoint),
        shapes_(tensor_shapes(checkpoint.config)),
        config_(checkpoint.config),
        precision_(precision),
        queue_(queue),
        job_context_(job_context),
        uploader_(queue, job_context) {}

  void load_subsampling(ModelWeights& model) const {
    model.first_conv = linear(strided_conv_name(0));
    for (int64_t stage = 1; stage < config_.stages(); ++stage) {
      const std::string name = strided_conv_name(stage);
      model.stages.push_back(
          {depthwise(floats(name + ".weight"), floats(name + ".bias")), linear(pointwise_conv_name(stage))});
    }
    const std::string name = "encoder.subsampling.linear";
    const HostMatrix matrix = taps_outermost(read(name + ".weight"), config_.subsampled(config_.mels));
    model.subsampled = pack(name, matrix, floats(name + ".bias"));
  }

  void load_layer(const std::string& name, ConformerLayer& layer) const {
    layer.first = feed_forward(name, "feed_forward1");
    load_attention(name + "self_attn.", layer);
    layer.qkv.norm = norm(name + "norm_self_att");
    load_convolution(name + "conv.", layer);
    layer.gated.norm = norm(name + "norm_conv");
    layer.second = feed_forward(name, "feed_forward2");
    layer.out_norm = norm(name + "norm_out");
  }

  void load_head(ModelWeights& model) const {
    model.head = linear(config_.is_transducer() ? "encoder_projector" : "ctc_head");
    if (config_.is_transducer()) model.transducer = transducer();
    if (config_.prompts == 0) return;
    const std::string name = "prompt_projector.linear_1";
    const Floats by_column = transposed(floats(name + ".weight"), config_.prompt_width);
    const auto prompt_columns = by_column.begin() + config_.width * config_.prompt_width;
    const Floats for_frames = transposed({by_column.begin(), prompt_columns}, config_.width);
    model.prompt_expand = pack(name, HostMatrix::from_floats(for_frames, config_.prompt_width, config_.width), {});
    Floats biases(prompt_columns, by_column.end());
    const Floats bias = floats(name + ".bias");
    for (size_t index = 0; index < biases.size(); ++index) biases[index] += bias[index % bias.size()];
    model.prompt_biases = uploader_.upload(biases, config_.prompts);
    model.prompt_contract = linear("prompt_projector.linear_2");
  }

 private:
  HostMatrix read(const std::string& name) const { return checkpoint_.read(name, job_context_.stop); }
  // Returns nothing for a bias that the model does not have.
  Floats floats(const std::string& name) const { return shapes_.contains(name) ? read(name).to_floats() : Floats(); }

  Norm norm(const std::string& name) const {
    return {uploader_.upload(floats(name + ".weight")), uploader_.upload(floats(name + ".bias"))};
  }

  Linear pack(std::string_view name, HostMatrix matrix, const Floats& bias,
              WeightUse use = WeightUse::many_rows) const {
    const Precision precision = std::min(precision_, narrowest_precision(name));
    if (narrowest_precision(name) != Precision::fast) use = WeightUse::many_rows_precise;
    return {.weights = uploader_.pack(std::move(matrix), precision, use), .bias = uploader_.upload(bias)};
  }

  Linear linear(const std::string& name, WeightUse use = WeightUse::many_rows) const {
    return pack(name, read(name + ".weight"), floats(name + ".bias"), use);
  }

  DepthwiseConv depthwise(const Floats& kernels, const Floats& bias) const {
    const int64_t channels = std::ssize(bias);
    return {.weights = uploader_.upload(transposed(kernels, channels), std::ssize(kernels) / channels),
            .bias = uploader_.upload(bias)};
  }

  FeedForward feed_forward(const std::string& layer, const std::string& module) const {
    const std::string contract = concat(layer, module, ".linear2");
    Floats bias = floats(contract + ".bias");
    for (float& value : bias) value /= 2;
    FeedForward result{linear(concat(layer, module, ".linear1")),
                       pack(contract, halved(read(contract + ".weight")), bias)};
    result.expand.norm = norm(concat(layer, "norm_", module));
    result.expand.activation = Activation::silu;
    return result;
  }

  void load_attention(const std::string& name, ConformerLayer& layer) const {
    std::vector<HostMatrix> matrices;
    Floats biases;
    for (const char* projection : {"q_proj", "k_proj", "v_proj"}) {
      matrices.push_back(read(concat(name, projection, ".weight")));
      std::ranges::copy(floats(concat(name, projection, ".bias")), std::back_inserter(biases));
    }
    biases.resize(3 * config_.width);
    const Floats u = floats(name + "bias_u");
    layer.qkv = pack(name, stack_rows(std::move(matrices), job_context_.stop), sum_of(biases, u));
    layer.position_bias = uploader_.upload(sum_of(floats(name + "bias_v"), u, -1));
    layer.relative = linear(name + "relative_k_proj");
    layer.attention_out = linear(name + "o_proj");
  }

  void load_convolution(const std::string& name, ConformerLayer& layer) const {
    std::vector<int32_t> gate_first = counting(2 * config_.width);
    std::ranges::rotate(gate_first, gate_first.begin() + config_.width);
    Floats gated_bias = floats(name + "pointwise_conv1.bias");
    std::ranges::rotate(gated_bias, gated_bias.begin() + gated_bias.size() / 2);
    layer.gated = pack(name, select_rows(read(name + "pointwise_conv1.weight"), gate_first), gated_bias);

    Floats kernels = floats(name + "depthwise_conv.weight");
    Floats bias = floats(name + "depthwise_conv.bias");
    bias.resize(config_.width);
    if (config_.is_cache_aware()) {
      layer.conv_norm = norm(name + "norm");
    } else {
      fold_batch_norm(name + "norm.", kernels, bias);
    }
    layer.depthwise = depthwise(kernels, bias);
    layer.conv_out = linear(name + "pointwise_conv2");
  }

  void fold_batch_norm(const std::string& name, Floats& kernels, Floats& bias) const {
    const auto [scale, shift] = BatchNorm::fold(floats(name + "weight"), floats(name + "bias"),
                                                floats(name + "running_mean"), floats(name + "running_var"));
    for (size_t index = 0; index < kernels.size(); ++index) kernels[index] *= scale[index / config_.conv_kernel];
    for (size_t channel = 0; channel < bias.size(); ++channel)
      bias[channel] = bias[channel] * scale[channel] + shift[channel];
  }

  TransducerWeights transducer() const {
    TransducerWeights weights{.precision = precision_,
                              .embedding = uploader_.upload(floats("decoder.embedding.weight"), config_.vocabulary),
                              .prediction = linear("decoder.decoder_projector", WeightUse::few_rows),
                              .joint = linear("joint.head", WeightUse::few_rows),
                              .durations = {config_.durations.begin(), config_.durations.end()},
                              .blank = static_cast<int32_t>(config_.blank),
                              .max_symbols = static_cast<int32_t>(config_.max_symbols)};
    for (int64_t layer = 0; layer < config_.prediction_layers; ++layer) {
      const auto name = [layer](const char* part) { return concat("decoder.lstm.", part, "_l", layer); };
      weights.lstm.push_back(pack(name("weight_ih"), side_by_side(read(name("weight_ih")), read(name("weight_hh"))),
                                  sum_of(floats(name("bias_ih")), floats(name("bias_hh"))), WeightUse::few_rows));
    }
    if (weights.durations.empty()) return weights;
    weights.device_durations = queue_.device().tensor(DType::i32, 1, std::ssize(weights.durations));
    DeviceLock(queue_, job_context_).device().upload(weights.durations.data(), weights.device_durations);
    return weights;
  }

  const Checkpoint& checkpoint_;
  const TensorShapes shapes_;
  const Config& config_;
  Precision precision_;
  DeviceQueue& queue_;
  const JobContext& job_context_;
  WeightUploader uploader_;
};

// The relative positions are the same for every clip, and projecting them would add a twelfth to its arithmetic.
void project_positions(ModelWeights& model, DeviceQueue& queue, const JobContext& job_context) {
  const Tensor sinusoids = upload_sinusoids(queue, max_window_frames, model.config.width, job_context);
  Program program(model.precision);
  for (ConformerLayer& layer : model.layers) {
    layer.positions =
        queue.device().tensor(queue.device().activation_type(model.precision), sinusoids.rows, sinusoids.cols);
    program.add(applied(layer.relative, sinusoids, layer.positions));
  }
  ScratchArena arena;
  CompiledProgram compiled = queue.compile(program, arena, job_context);
  DeviceLock(queue, job_context).run(compiled);
}

}  // namespace

// The layers before and after the Conformer are a small part of the work, and all else would inherit their rounding.
Precision narrowest_precision(std::string_view name) {
  if (name.find("running_") != name.npos) return Precision::exact;
  const bool is_small = name.find("depthwise") != name.npos || name.find("bias_") != name.npos;
  const bool is_bulk =
      name.starts_with("encoder.layers.") || name.starts_with("decoder.") || name.starts_with("joint.");
  return is_bulk && !is_small ? Precision::fast : Precision::balanced;
}

// The angles are rounded to f32 as in training.
Tensor upload_sinusoids(DeviceQueue& queue, int64_t keys, int64_t width, const JobContext& job_context) {
  constexpr float longest_period = 10000;
  const int64_t rows = 2 * keys - 1;
  Floats values(rows * width);
  for (int64_t col = 0; col < width; col += 2) {
    const float frequency = 1 / std::pow(longest_period, static_cast<float>(col) / static_cast<float>(width));
    for (int64_t row = 0; row < rows; ++row) {
      const float angle = static_cast<float>(keys - 1 - row) * frequency;
      values[row * width + col] = std::sin(angle);
      values[row * width + col + 1] = std::cos(angle);
    }
  }
  return WeightUploader(queue, job_context).upload(values, rows);
}

ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress) {
  ModelWeights model{.config = checkpoint.config, .precision = precision};
  model.layers.resize(model.config.layers);
  const Loader loader(checkpoint, precision, queue, job_context);
  const auto load_part = [&](size_t part) {
    if (part == 0) return loader.load_head(model);
    if (part > model.layers.size()) return loader.load_subsampling(model);
    loader.load_layer(concat("encoder.layers.", part - 1, "."), model.layers[part - 1]);
  };
  load_in_parallel(queue, model.layers.size() + 2, load_part, report_progress);
  project_positions(model, queue, job_context);
  return model;
}

}  // namespace pinna::parakeet
