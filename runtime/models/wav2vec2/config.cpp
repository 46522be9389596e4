#include "models/wav2vec2/config.h"

#include <array>
#include <charconv>

#include "audio/audio_chunk.h"
#include "core/text.h"
#include "formats/settings.h"
#include "formats/stored_tensor.h"

namespace pinna::wav2vec2 {
namespace {

constexpr int64_t max_size = 1 << 16;
constexpr int64_t max_layers = 128;
constexpr int64_t max_stride = 8 * frame_samples;

constexpr auto activations = std::to_array<std::pair<std::string_view, Activation>>({
    {"gelu", Activation::gelu_erf},
    {"gelu_python", Activation::gelu_erf},
    {"gelu_new", Activation::gelu_tanh},
    {"gelu_pytorch_tanh", Activation::gelu_tanh},
    {"relu", Activation::relu},
    {"silu", Activation::silu},
    {"swish", Activation::silu},
});

Activation parse_activation(Settings& settings, std::string_view key) {
  const std::string name = settings.text(key, "gelu");
  const auto* found = std::ranges::find_if(activations, [&](const auto& entry) { return entry.first == name; });
  settings.require(found != activations.end(), key, "gelu, gelu_new, relu and silu");
  return found->second;
}

std::string quoted_name(Activation activation) {
  return json_quoted(
      std::ranges::find_if(activations, [&](const auto& entry) { return entry.second == activation; })->first);
}

int64_t parse_size(Settings& settings, std::string_view key, int64_t fallback, int64_t most = max_size) {
  const int64_t size = settings.integer(key, fallback);
  settings.require(size >= 1 && size <= most, key, concat("1 to ", most));
  return size;
}

std::vector<ConvLayer> parse_convs(Settings& settings) {
  constexpr size_t max_convs = 16;
  const auto sizes = [&](std::string_view key, std::vector<int64_t> fallback) {
    std::vector<int64_t> values = settings.integers(key, std::move(fallback));
    const bool fit = std::ranges::all_of(values, [](int64_t value) { return value >= 1 && value <= max_size; });
    settings.require(fit && !values.empty() && values.size() <= max_convs, key,
                     concat("1 to ", max_convs, " numbers from 1 to ", max_size));
    return values;
  };
  const std::vector<int64_t> channels = sizes("conv_dim", std::vector<int64_t>(7, 512));
  const std::vector<int64_t> kernels = sizes("conv_kernel", {10, 3, 3, 3, 3, 2, 2});
  const std::vector<int64_t> strides = sizes("conv_stride", {5, 2, 2, 2, 2, 2, 2});
  settings.require(kernels.size() == channels.size() && strides.size() == channels.size(), "conv_dim",
                   "a list as long as conv_kernel and conv_stride");
  std::vector<ConvLayer> convs;
  int64_t stride = 1;
  for (size_t index = 0; index < channels.size(); ++index) {
    convs.push_back({channels[index], {.kernel = kernels[index], .stride = strides[index]}});
    stride = std::min(stride * strides[index], max_stride + 1);
  }
  settings.require(stride % frame_samples == 0 && samples_from_ms(window_ms) % stride == 0, "conv_stride",
                   "strides that give a frame every 10, 20, 30, 40, 50, 60 or 80 ms");
  return convs;
}

Config parse_config_text(const std::string& text) {
  const File file(std::as_bytes(std::span(text)), "a published config");
  return parse_config(Json::parse(file));
}

}  // namespace

int64_t Config::stride() const {
  int64_t samples = 1;
  for (const ConvLayer& conv : convs) samples *= conv.axis.stride;
  return samples;
}

int64_t Config::receptive_field() const {
  int64_t samples = 1;
  for (size_t index = convs.size(); index-- > 0;) {
    samples = (samples - 1) * convs[index].axis.stride + convs[index].axis.kernel;
  }
  return samples;
}

int64_t Config::frames_of(int64_t samples) const {
  return ConvAxis{.kernel = receptive_field(), .stride = stride()}.outputs(samples);
}

int64_t Config::window_frames() const { return samples_from_ms(window_ms) / stride(); }

bool is_model_type(std::string_view type) { return type == "wav2vec2" || type == "hubert"; }

// The fallbacks are transformers' own.
Config parse_config(const Json& json) {
  Settings settings(json);
  const std::string conv_norm = settings.text("feat_extract_norm", "group");
  Config config{.model_type = settings.at("model_type").string(),
                .convs = parse_convs(settings),
                .conv_bias = settings.boolean("conv_bias", false),
                .conv_layer_norm = conv_norm == "layer",
                .conv_activation = parse_activation(settings, "feat_extract_activation"),
                .position_kernel = parse_size(settings, "num_conv_pos_embeddings", 128),
                .position_groups = parse_size(settings, "num_conv_pos_embedding_groups", 16),
                .width = parse_size(settings, "hidden_size", 768),
                .heads = parse_size(settings, "num_attention_heads", 12),
                .layers = parse_size(settings, "num_hidden_layers", 12, max_layers),
                .mlp_width = parse_size(settings, "intermediate_size", 3072),
                .pre_norm = settings.boolean("do_stable_layer_norm", false),
                .epsilon = static_cast<float>(settings.number("layer_norm_eps", 1e-5)),
                .activation = parse_activation(settings, "hidden_act")};
  if (config.model_type == "hubert") config.projection_norm = settings.boolean("feat_proj_layer_norm", true);
  if (config.pre_norm && settings.find("adapter_attn_dim") != nullptr) {
    config.adapter_width = parse_size(settings, "adapter_attn_dim", 0);
  }

  settings.require(is_model_type(config.model_type), "model_type", "wav2vec2 and hubert");
  settings.require(config.conv_layer_norm || conv_norm == "group", "feat_extract_norm", "group and layer");
  settings.require(config.receptive_field() <= speech_rate, "conv_kernel", "kernels that span a second at most");
  settings.require(config.epsilon > 0 && config.epsilon <= 1, "layer_norm_eps", "values above 0, up to 1");
  settings.require(config.width % config.position_groups == 0, "num_conv_pos_embedding_groups",
                   "divisors of hidden_size");
  settings.require(config.width % (config.heads * Attention::head_multiple) == 0 &&
                       config.width / config.heads <= Attention::max_head_size,
                   "num_attention_heads", "heads whose size is a multiple of 8, up to 128");
  settings.expect_boolean("add_adapter", false);
  settings.expect_boolean("conv_pos_batch_norm", false);
  return config;
}

void parse_preprocessor_config(const Json& json, Config& config) {
  Settings settings(json);
  settings.expect_number("sampling_rate", speech_rate);
  settings.expect_number("feature_size", 1);
  config.normalises_samples = settings.boolean("do_normalize", true);
}

std::string packed_config(const Config& config) {
  std::vector<std::string> fields;
  const auto add = [&](const char* name, const auto& value) {
    fields.push_back(concat(json_quoted(name), ": ", value));
  };
  const auto add_flag = [&](const char* name, bool value) { add(name, value ? "true" : "false"); };
  const auto add_list = [&](const char* name, auto field) {
    std::vector<int64_t> values(config.convs.size());
    std::ranges::transform(config.convs, values.begin(), field);
    add(name, shape_text(values));
  };
  std::array<char, 32> epsilon{};
  std::to_chars(epsilon.data(), epsilon.data() + epsilon.size() - 1, config.epsilon);
  std::vector<std::string> labels(config.labels.size());
  std::ranges::transform(config.labels, labels.begin(), json_quoted);

  add("model_type", json_quoted(config.model_type));
  add_flag("do_normalize", config.normalises_samples);
  add_list("conv_dim", &ConvLayer::channels);
  add_list("conv_kernel", [](const ConvLayer& conv) { return conv.axis.kernel; });
  add_list("conv_stride", [](const ConvLayer& conv) { return conv.axis.stride; });
  add_flag("conv_bias", config.conv_bias);
  add("feat_extract_norm", json_quoted(config.conv_layer_norm ? "layer" : "group"));
  add("feat_extract_activation", quoted_name(config.conv_activation));
  add_flag("feat_proj_layer_norm", config.projection_norm);
  add("num_conv_pos_embeddings", config.position_kernel);
  add("num_conv_pos_embedding_groups", config.position_groups);
  add("hidden_size", config.width);
  add("num_attention_heads", config.heads);
  add("num_hidden_layers", config.layers);
  add("intermediate_size", config.mlp_width);
  if (config.adapter_width > 0) add("adapter_attn_dim", config.adapter_width);
  add_flag("do_stable_layer_norm", config.pre_norm);
  add("layer_norm_eps", epsilon.data());
  add("hidden_act", quoted_name(config.activation));
  add("labels", concat("[", join(labels, ", "), "]"));
  add("blank", config.blank);
  return concat("{", join(fields, ", "), "}");
}

Config parse_packed_config(const Json& json) {
  Config config = parse_config(json);
  parse_preprocessor_config(json, config);
  for (const Json& label : json.at("labels").items()) config.labels.push_back(label.string());
  if (config.labels.empty()) return config;
  const int64_t blank = json.at("blank").integer();
  if (blank < 0 || blank >= std::ssize(config.labels)) refuse(json.file(), "is damaged: its blank is not a label");
  config.blank = static_cast<int32_t>(blank);
  return config;
}

std::optional<Config> published_config(std::string_view name) {
  if (name == "wav2vec2-base") return parse_config_text(R"({"model_type": "wav2vec2"})");
  if (name != "wav2vec2-large") return std::nullopt;
  return parse_config_text(R"({"model_type": "wav2vec2", "conv_bias": true, "feat_extract_norm": "layer",
      "do_stable_layer_norm": true, "hidden_size": 1024, "num_attention_heads": 16, "num_hidden_layers": 24,
      "intermediate_size": 4096})");
}

}  // namespace pinna::wav2vec2
