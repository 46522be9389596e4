// Reads the folders that transformers saves for Parakeet and Nemotron. Missing settings take transformers' defaults.
#include <algorithm>

#include "audio/audio_chunk.h"
#include "formats/hugging_face_folder.h"
#include "formats/settings.h"
#include "formats/vocabulary.h"
#include "models/parakeet/checkpoint.h"
#include "models/parakeet/features.h"

namespace pinna::parakeet {
namespace {

struct ModelType {
  std::string_view name;
  int64_t vocabulary;
  bool transducer = true;
  bool durations = false;
  bool cache_aware = false;
  bool prompted = false;
};

constexpr ModelType model_types[] = {
    {.name = "parakeet_ctc", .vocabulary = 1025, .transducer = false},
    {.name = "parakeet_rnnt", .vocabulary = 8193},
    {.name = "parakeet_tdt", .vocabulary = 8193, .durations = true},
    {.name = "nemotron_asr_streaming", .vocabulary = 1025, .cache_aware = true},
    {.name = "nemotron3_5_asr", .vocabulary = 13088, .cache_aware = true, .prompted = true}};

// A chunk is one frame and its lookahead. The clamp keeps a damaged value from overflowing before it is refused.
int64_t chunk_of_lookahead(int64_t lookahead) { return std::min<int64_t>(lookahead, INT32_MAX) + 1; }

void ignore_bookkeeping(Settings& settings) {
  settings.ignore({"_name_or_path", "architectures", "dtype", "torch_dtype", "transformers_version", "model_type",
                   "initializer_range", "is_encoder_decoder", "use_cache", "return_dict", "output_attentions",
                   "output_hidden_states", "chunk_size_feed_forward", "id2label", "label2id", "bos_token_id",
                   "eos_token_id", "pad_token_id", "_attn_implementation_autoset"});
}

void add_chunk_sizes(Settings& settings, std::vector<int64_t> usual_lookaheads, Config& config) {
  for (const int64_t lookahead : settings.integers("supported_num_lookahead_tokens", std::move(usual_lookaheads))) {
    const int64_t chunk = chunk_of_lookahead(lookahead);
    if (std::ranges::count(config.chunk_sizes, chunk) == 0) config.chunk_sizes.push_back(chunk);
  }
}

void read_encoder(Settings settings, const ModelType& type, Config& config) {
  config.mels = settings.integer("num_mel_bins", config.mels);
  config.subsampling = settings.integer("subsampling_factor", config.subsampling);
  config.channels = settings.integer("subsampling_conv_channels", config.channels);
  config.width = settings.integer("hidden_size", config.width);
  config.layers = settings.integer("num_hidden_layers", config.layers);
  config.heads = settings.integer("num_attention_heads", config.heads);
  config.feed_forward = settings.integer("intermediate_size", config.feed_forward);
  config.conv_kernel = settings.integer("conv_kernel_size", config.conv_kernel);
  config.linear_bias = settings.boolean("attention_bias", true);
  config.conv_bias = settings.boolean("convolution_bias", true);
  config.scales_input = settings.boolean("scale_input", true);
  if (type.cache_aware) {
    config.left_context = std::max<int64_t>(settings.integer("sliding_window", 71), 0) - 1;
    config.chunk_sizes = {chunk_of_lookahead(settings.integer("default_num_lookahead_tokens", 13))};
    add_chunk_sizes(settings, {}, config);
  }
  settings.expect_number("num_key_value_heads", config.heads);
  settings.expect_number("subsampling_conv_kernel_size", config.subsampling_axis().kernel);
  settings.expect_number("subsampling_conv_stride", config.subsampling_axis().stride);
  settings.expect_text("hidden_act", "silu");
  settings.expect_text("subsampler_hidden_act", "relu");
  settings.ignore({"max_position_embeddings"});  // The sinusoids have no end.
  settings.ignore({"dropout", "dropout_positions", "layerdrop", "activation_dropout", "attention_dropout"});
  ignore_bookkeeping(settings);
  settings.refuse_others();
}

void read_transducer(Settings& settings, const ModelType& type, Config& config) {
  config.blank = settings.integer("blank_token_id", type.vocabulary - 1);
  config.prediction_layers = settings.integer("num_decoder_layers", 2);
  settings.require(config.prediction_layers > 0, "num_decoder_layers", "1 or more");
  config.prediction_width = config.joint_width = settings.integer("decoder_hidden_size", config.prediction_width);
  config.max_symbols = settings.integer("max_symbols_per_step", config.max_symbols);
  settings.expect_text("hidden_act", "relu");
  settings.expect_number("joint_hidden_size", config.joint_width);
  if (type.durations) {
    config.durations = settings.integers("durations", {0, 1, 2, 3, 4});
  } else {
    settings.require(settings.integers("durations", {}).empty(), "durations", "none, except in a TDT");
  }
  if (!type.prompted) return;
  config.prompts = settings.integer("num_prompts", 128);
  config.prompt_width = settings.integer("prompt_intermediate_size", 2048);
  config.default_prompt = settings.integer("default_prompt_id", 101);
}

Config read_config(const Json& json) {
  Settings settings(json);
  const auto* type = std::ranges::find(model_types, settings.text("model_type", ""), &ModelType::name);
  settings.require(type != std::end(model_types), "model_type", "those of Parakeet and Nemotron");
  Config config{.vocabulary = settings.integer("vocab_size", type->vocabulary)};
  read_encoder(Settings(settings.at("encoder_config")), *type, config);
  if (type->transducer) {
    read_transducer(settings, *type, config);
  } else {
    config.blank = settings.integer("pad_token_id", config.blank);
    settings.ignore({"ctc_loss_reduction", "ctc_zero_infinity"});
  }
  ignore_bookkeeping(settings);
  settings.refuse_others();
  return config;
}

void read_feature_extractor(Settings settings, Config& config) {
  config.preemphasis = settings.number("preemphasis", settings.is_null("preemphasis") ? 0 : config.preemphasis);
  settings.expect_number("feature_size", config.mels);
  settings.expect_number("sampling_rate", speech_rate);
  settings.expect_number("hop_length", frame_samples);
  settings.expect_number("n_fft", fft_size);
  settings.expect_number("win_length", window_size);
  // The type says how the window and the filters were rounded in training. Pinna computes them in f32.
  settings.ignore({"mel_filters_dtype", "feature_extractor_type", "processor_class", "padding_side", "padding_value",
                   "return_attention_mask"});
  settings.refuse_others();
}

void read_processor(Settings settings, Config& config) {
  for (const char* key : {"feature_extractor", "audio_processor"}) {
    if (const Json* extractor = settings.find(key)) read_feature_extractor(Settings(*extractor), config);
  }
  if (config.is_cache_aware()) {
    const bool config_lists_them = config.chunk_sizes.size() > 1;
    add_chunk_sizes(settings, config_lists_them ? std::vector<int64_t>() : std::vector<int64_t>{13, 6, 1, 0}, config);
    if (const Json* usual = settings.find("default_num_lookahead_tokens")) {
      const auto found = std::ranges::find(config.chunk_sizes, chunk_of_lookahead(usual->integer()));
      settings.require(found != config.chunk_sizes.end(), usual->key(), "one of supported_num_lookahead_tokens");
      std::iter_swap(config.chunk_sizes.begin(), found);
    }
  }
  if (config.prompts > 0) {
    settings.expect_number("num_prompts", config.prompts);
    for (const Json& id : settings.at("prompt_dictionary").items()) config.prompt_ids[id.key()] = id.integer();
  }
  settings.ignore({"processor_class", "blank_token", "decoder_type"});
  settings.refuse_others();
}

std::vector<std::string> read_pieces(const Json& tokenizer) {
  std::vector<std::string> pieces;
  const auto put = [&](int64_t id, const std::string& piece) {
    if (id < 0 || id >= max_vocabulary) refuse(tokenizer.file(), "is damaged: it has a token with the id ", id);
    if (id >= std::ssize(pieces)) pieces.resize(id + 1);
    pieces[id] = piece;
  };
  Settings model(tokenizer.at("model"));
  model.expect_text("type", "BPE");
  for (const Json& id : model.at("vocab").items()) put(id.integer(), id.key());
  if (const Json* added = tokenizer.find("added_tokens")) {
    for (const Json& token : added->items()) put(token.at("id").integer(), token.at("content").string());
  }
  return pieces;
}

// transformers names the subsampling's convolutions otherwise in Nemotron than in Parakeet.
void use_parakeet_names(const Config& config, TensorIndex& tensors) {
  const auto rename = [&tensors](const std::string& from, const std::string& to) {
    for (const char* part : {".weight", ".bias"}) {
      auto node = tensors.extract(concat("encoder.subsampling.", from, part));
      if (node) tensors[to + part] = std::move(node.mapped());
    }
  };
  rename("conv_in", strided_conv_name(0));
  for (int64_t stage = 1; stage < config.stages(); ++stage) {
    rename(concat("layers.", stage - 1, ".depthwise_conv"), strided_conv_name(stage));
    rename(concat("layers.", stage - 1, ".pointwise_conv"), pointwise_conv_name(stage));
  }
}

}  // namespace

bool is_model_type(std::string_view type) { return std::ranges::count(model_types, type, &ModelType::name) > 0; }

Checkpoint open_hugging_face_folder(const std::string& folder) {
  const auto open = [&folder](const char* name) { return JsonFile::open_if_present(folder, name); };
  Config config = read_config(JsonFile(join_path(folder, "config.json")).root());
  if (const auto extractor = open("preprocessor_config.json"))
    read_feature_extractor(Settings(extractor->root()), config);
  if (const auto processor = open("processor_config.json")) {
    read_processor(Settings(processor->root()), config);
  } else if (config.prompts > 0) {
    fail(ErrorCode::model_format, folder,
         ": has no processor_config.json, which lists its languages; copy the base model's into it");
  }

  const auto tokenizer = open("tokenizer.json");
  if (!tokenizer) fail(ErrorCode::model_format, folder, ": has no tokenizer.json; copy the base model's into it");
  std::vector<std::string> pieces = read_pieces(tokenizer->root());
  // A tokenizer may list a padding token beyond the model's last, which is then never emitted.
  if (std::ssize(pieces) == config.vocabulary + 1 && pieces.back().starts_with('<')) pieces.pop_back();

  TensorIndex tensors = open_folder_weights(folder);
  if (config.is_cache_aware()) use_parakeet_names(config, tensors);
  return stored_checkpoint(std::move(config), std::move(pieces), std::move(tensors), folder);
}

}  // namespace pinna::parakeet
