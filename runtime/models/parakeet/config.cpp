#include "models/parakeet/config.h"

#include <bit>
#include <cmath>

#include "audio/audio_chunk.h"
#include "core/text.h"
#include "formats/refusal.h"
#include "formats/settings.h"
#include "formats/stored_tensor.h"
#include "formats/vocabulary.h"

namespace pinna::parakeet {
namespace {

struct Size {
  const char* name;
  int64_t Config::* field;
  int64_t least;
  int64_t most;
};

constexpr int64_t max_width = 16384;
constexpr int64_t max_list = 64;
constexpr int64_t max_context = 256;

constexpr Size size_fields[] = {{"mels", &Config::mels, 8, 256},
                                {"subsampling", &Config::subsampling, 4, 16},
                                {"channels", &Config::channels, 2, 2048},
                                {"width", &Config::width, 8, max_width},
                                {"layers", &Config::layers, 1, 128},
                                {"heads", &Config::heads, 1, 256},
                                {"feed_forward", &Config::feed_forward, 2, 4 * max_width},
                                {"conv_kernel", &Config::conv_kernel, 3, 127},
                                {"left_context", &Config::left_context, 0, max_context},
                                {"vocabulary", &Config::vocabulary, 2, max_vocabulary},
                                {"blank", &Config::blank, 0, max_vocabulary},
                                {"prediction_layers", &Config::prediction_layers, 0, 8},
                                {"prediction_width", &Config::prediction_width, 2, max_width},
                                {"joint_width", &Config::joint_width, 2, max_width},
                                {"max_symbols", &Config::max_symbols, 1, 100},
                                {"prompts", &Config::prompts, 0, 1024},
                                {"prompt_width", &Config::prompt_width, 0, max_width},
                                {"default_prompt", &Config::default_prompt, 0, 1024}};

constexpr std::pair<const char*, bool Config::*> flag_fields[] = {
    {"linear_bias", &Config::linear_bias}, {"conv_bias", &Config::conv_bias}, {"scales_input", &Config::scales_input}};

constexpr std::pair<const char*, std::vector<int64_t> Config::*> list_fields[] = {{"chunk_sizes", &Config::chunk_sizes},
                                                                                  {"durations", &Config::durations}};

// A number is written as an integer of millionths, so that no locale has a say in it.
constexpr double millionths = 1e6;

class ShapeList {
 public:
  void add(const std::string& name, std::vector<int64_t> shape) { shapes[name] = std::move(shape); }

  void add_layer(const std::string& name, std::vector<int64_t> shape, bool has_bias = true) {
    if (has_bias) add(name + ".bias", {shape.front()});
    add(name + ".weight", std::move(shape));
  }

  TensorShapes shapes;
};

void add_conformer_layer(const Config& config, const std::string& layer, ShapeList& list) {
  const int64_t width = config.width;
  for (const char* module : {"feed_forward1", "feed_forward2"}) {
    list.add_layer(concat(layer, module, ".linear1"), {config.feed_forward, width}, config.linear_bias);
    list.add_layer(concat(layer, module, ".linear2"), {width, config.feed_forward}, config.linear_bias);
  }
  for (const char* norm :
       {"norm_feed_forward1", "norm_self_att", "norm_conv", "conv.norm", "norm_feed_forward2", "norm_out"}) {
    list.add_layer(layer + norm, {width});
  }
  for (const char* projection : {"q_proj", "k_proj", "v_proj", "o_proj"}) {
    list.add_layer(concat(layer, "self_attn.", projection), {width, width}, config.linear_bias);
  }
  list.add_layer(layer + "self_attn.relative_k_proj", {width, width}, false);
  for (const char* bias : {"self_attn.bias_u", "self_attn.bias_v"}) {
    list.add(layer + bias, {config.heads, width / config.heads});
  }
  list.add_layer(layer + "conv.pointwise_conv1", {2 * width, width}, config.conv_bias);
  list.add_layer(layer + "conv.depthwise_conv", {width, config.conv_kernel}, config.conv_bias);
  list.add_layer(layer + "conv.pointwise_conv2", {width, width}, config.conv_bias);
  if (config.is_cache_aware()) return;
  for (const char* statistic : {"conv.norm.running_mean", "conv.norm.running_var"})
    list.add(layer + statistic, {width});
}

void add_transducer(const Config& config, ShapeList& list) {
  const int64_t hidden = config.prediction_width;
  list.add("decoder.embedding.weight", {config.vocabulary, hidden});
  for (int64_t layer = 0; layer < config.prediction_layers; ++layer) {
    for (const char* input : {"_ih_l", "_hh_l"}) {
      list.add(concat("decoder.lstm.weight", input, layer), {4 * hidden, hidden});
      list.add(concat("decoder.lstm.bias", input, layer), {4 * hidden});
    }
  }
  list.add_layer("decoder.decoder_projector", {config.joint_width, hidden});
  list.add_layer("encoder_projector", {config.joint_width, config.width});
  list.add_layer("joint.head", {config.vocabulary + std::ssize(config.durations), config.joint_width});
  if (config.prompts == 0) return;
  list.add_layer("prompt_projector.linear_1", {config.prompt_width, config.width + config.prompts});
  list.add_layer("prompt_projector.linear_2", {config.width, config.prompt_width});
}

}  // namespace

int64_t Config::step_ms() const { return subsampling * frame_ms; }

int64_t Config::stages() const { return std::countr_zero(static_cast<uint64_t>(subsampling)); }

ConvAxis Config::subsampling_axis() const {
  return {.kernel = 3, .stride = 2, .padding_before = is_cache_aware() ? 2 : 1, .padding_after = 1};
}

int64_t Config::subsampled(int64_t count, int64_t after_stages) const {
  for (int64_t stage = 0; stage < after_stages; ++stage) count = subsampling_axis().outputs(count);
  return count;
}

int64_t Config::feature_frames(int64_t frames) const {
  return is_cache_aware() ? (frames - 1) * subsampling + 1 : frames * subsampling;
}

void check_config(const Config& config, const std::string& source) {
  const auto require = [&source](bool holds, const auto&... demand) {
    if (!holds) fail(ErrorCode::model_format, source, ": describes a model that Pinna does not run: ", demand...);
  };
  const auto require_range = [&](std::string_view name, int64_t value, int64_t least, int64_t most) {
    require(value >= least && value <= most, name, " is ", value, ", but must be from ", least, " to ", most);
  };
  for (const Size& size : size_fields) require_range(size.name, config.*size.field, size.least, size.most);
  for (const auto& [name, list] : list_fields)
    require_range(concat("the number of ", name), (config.*list).size(), 0, max_list);
  require(config.preemphasis >= 0 && config.preemphasis <= 1, "the pre-emphasis must be from 0 to 1");
  require(std::has_single_bit(static_cast<uint64_t>(config.subsampling)), "the subsampling must be a power of two");
  require(config.conv_kernel % 2 == 1, "the convolutions' kernel size must be odd");
  const int64_t head_size = config.width / config.heads;
  require(config.width % (config.heads * Attention::head_multiple) == 0 && head_size <= Attention::max_head_size,
          "an attention head's size must be a multiple of 8, up to 128");
  require_range("the blank", config.blank, 0, config.vocabulary - 1);
  for (const int64_t duration : config.durations) require_range("a duration", duration, 0, max_list);
  for (const int64_t chunk : config.chunk_sizes) {
    require_range("a chunk's size", chunk, 1, std::min(config.left_context, max_list));
  }
  if (config.prompts == 0) return require(config.prompt_ids.empty(), "it names languages, but takes no prompt");
  require(config.is_transducer() && config.prompt_width > 1, "a language prompt needs a transducer and an MLP");
  require_range("the default prompt", config.default_prompt, 0, config.prompts - 1);
  for (const auto& [tag, id] : config.prompt_ids) require_range("the prompt of " + tag, id, 0, config.prompts - 1);
}

std::string to_json(const Config& config) {
  std::vector<std::string> members;
  const auto add = [&](std::string_view name, const auto& value) {
    members.push_back(concat(json_quoted(name), ":", value));
  };
  for (const Size& size : size_fields) add(size.name, config.*size.field);
  for (const auto& [name, flag] : flag_fields) add(name, config.*flag ? "true" : "false");
  for (const auto& [name, list] : list_fields) add(name, shape_text(config.*list));
  add("preemphasis", concat(std::llround(config.preemphasis * millionths), "e-6"));
  std::vector<std::string> prompts;
  prompts.reserve(config.prompt_ids.size());
  for (const auto& [tag, id] : config.prompt_ids) prompts.push_back(concat(json_quoted(tag), ":", id));
  add("prompt_ids", concat("{", join(prompts, ","), "}"));
  return concat("{", join(members, ","), "}");
}

Config config_from_json(const Json& json) {
  Config config;
  Settings settings(json);
  for (const Size& size : size_fields) config.*size.field = settings.at(size.name).integer();
  for (const auto& [name, flag] : flag_fields) config.*flag = settings.at(name).boolean();
  for (const auto& [name, list] : list_fields) config.*list = settings.integers(name, {});
  config.preemphasis = settings.at("preemphasis").number();
  for (const Json& id : settings.at("prompt_ids").items()) config.prompt_ids[id.key()] = id.integer();
  settings.refuse_others();
  return config;
}

// The convolutions are numbered with the ReLUs between them.
std::string strided_conv_name(int64_t stage) {
  return concat("encoder.subsampling.layers.", stage == 0 ? 0 : 3 * stage - 1);
}

std::string pointwise_conv_name(int64_t stage) { return concat("encoder.subsampling.layers.", 3 * stage); }

TensorShapes tensor_shapes(const Config& config) {
  ShapeList list;
  const int64_t kernel = config.subsampling_axis().kernel;
  for (int64_t stage = 0; stage < config.stages(); ++stage) {
    list.add_layer(strided_conv_name(stage), {config.channels, kernel, kernel});
    if (stage > 0) list.add_layer(pointwise_conv_name(stage), {config.channels, config.channels});
  }
  list.add_layer("encoder.subsampling.linear", {config.width, config.channels * config.subsampled(config.mels)});
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    add_conformer_layer(config, concat("encoder.layers.", layer, "."), list);
  }
  if (config.is_transducer()) {
    add_transducer(config, list);
  } else {
    list.add_layer("ctc_head", {config.vocabulary, config.width});
  }
  for (auto& [name, shape] : list.shapes) std::erase(shape, 1);
  return std::move(list.shapes);
}

}  // namespace pinna::parakeet
