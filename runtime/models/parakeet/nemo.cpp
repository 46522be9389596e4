// Reads a .nemo archive: a tar file with model_config.yaml and a PyTorch checkpoint. Missing settings take NeMo's
// defaults. The sections of the config that concern training and data are not read.
#include <cmath>

#include "audio/audio_chunk.h"
#include "formats/pytorch.h"
#include "formats/settings.h"
#include "formats/tar.h"
#include "formats/yaml.h"
#include "models/parakeet/checkpoint.h"
#include "models/parakeet/features.h"

namespace pinna::parakeet {
namespace {

void expect_class(Settings& settings, std::string_view name) {
  settings.require(settings.text("_target_", "").ends_with(concat(".", name)), "_target_", name);
}

// The context is a pair of frames to the left and to the right, or a list of such pairs, of which the first is used.
void read_attention_context(Settings& settings, Config& config) {
  const Json* context = settings.find("att_context_size");
  const bool chunked = settings.text("att_context_style", "regular") != "regular";
  if (chunked) settings.expect_text("att_context_style", "chunked_limited");
  settings.require(!chunked || (context != nullptr && !context->items().empty()), "att_context_size", "pairs of sizes");
  if (context == nullptr || context->items().empty()) return;

  for (const Json& pair : context->items().front().has_items() ? context->items() : std::span(context, 1)) {
    settings.require(pair.items().size() == 2, "att_context_size", "pairs of sizes");
    const int64_t left = pair.items()[0].integer();
    const int64_t right = std::min<int64_t>(pair.items()[1].integer(), INT32_MAX);
    if (!chunked) {
      settings.require(left == -1 && right == -1, "att_context_size", "[-1, -1], unless attention is chunked");
      continue;
    }
    settings.require(config.chunk_sizes.empty() || left == config.left_context, "att_context_size", "one left context");
    config.left_context = left;
    config.chunk_sizes.push_back(right + 1);
  }
}

void read_encoder(Settings settings, Config& config) {
  expect_class(settings, "ConformerEncoder");
  config.mels = settings.at("feat_in").integer();
  config.width = settings.at("d_model").integer();
  config.layers = settings.at("n_layers").integer();
  config.heads = settings.integer("n_heads", 4);
  config.subsampling = settings.integer("subsampling_factor", 4);
  config.channels = settings.integer("subsampling_conv_channels", -1);
  if (config.channels == -1) config.channels = config.width;
  const double feed_forward = settings.number("ff_expansion_factor", 4) * config.width;
  config.feed_forward = std::llround(std::clamp<double>(feed_forward, 0, INT32_MAX));
  config.conv_kernel = settings.integer("conv_kernel_size", 31);
  config.linear_bias = config.conv_bias = settings.boolean("use_bias", true);
  config.scales_input = settings.boolean("xscaling", true);
  read_attention_context(settings, config);

  const bool causal = config.is_cache_aware();
  const char* const reason = causal ? " with chunked attention" : " without chunked attention";
  settings.require(settings.boolean("causal_downsampling", false) == causal, "causal_downsampling",
                   concat(causal ? "true" : "false", reason));
  const Json* context = settings.find("conv_context_size");
  settings.require(causal ? context != nullptr && context->is_string() && context->string() == "causal" : !context,
                   "conv_context_size", concat(causal ? "causal" : "null", reason));
  const std::string norm = causal ? "layer_norm" : "batch_norm";
  settings.require(settings.text("conv_norm_type", "batch_norm") == norm, "conv_norm_type", norm + reason);
  settings.require(settings.text("subsampling", "striding") == "dw_striding", "subsampling", "dw_striding");
  const int64_t out = settings.integer("feat_out", -1);
  settings.require(out <= 0 || out == config.width, "feat_out", "-1");
  settings.expect_text("self_attention_model", "rel_pos");
  settings.expect_text("conv_context_style", "regular");
  settings.expect_boolean("untie_biases", true);
  settings.expect_number("global_tokens", 0);
  settings.ignore({"pos_emb_max_len"});  // The sinusoids have no end.
  settings.ignore({"dropout", "dropout_pre_encoder", "dropout_emb", "dropout_att", "stochastic_depth_drop_prob",
                   "stochastic_depth_mode", "stochastic_depth_start_layer", "att_context_probs", "use_pytorch_sdpa",
                   "use_pytorch_sdpa_backends", "sync_max_audio_length", "subsampling_conv_chunking_factor"});
  // These count only beside `reduction` or global tokens, which are refused.
  settings.ignore({"reduction_position", "reduction_factor", "global_tokens_spacing", "global_attn_separate"});
  settings.refuse_others();
}

void read_preprocessor(Settings settings, Config& config) {
  expect_class(settings, "AudioToMelSpectrogramPreprocessor");
  config.preemphasis = settings.number("preemph", settings.is_null("preemph") ? 0 : config.preemphasis);
  const std::string normalise = settings.text("normalize", settings.is_null("normalize") ? "NA" : "per_feature");
  const std::string supported = config.is_cache_aware() ? "NA" : "per_feature";
  settings.require(normalise == supported, "normalize", supported + " with this encoder");
  settings.require(settings.integer("features", 64) == config.mels, "features", "the encoder's feat_in");
  settings.require(settings.number("window_size", 0.02) == double{window_size} / speech_rate, "window_size", "0.025");
  settings.expect_number("window_stride", double{frame_samples} / speech_rate);
  settings.expect_number("sample_rate", speech_rate);
  settings.expect_number("n_fft", fft_size);
  settings.expect_number("lowfreq", 0);
  settings.expect_number("highfreq", speech_rate / 2.0);
  settings.expect_number("frame_splicing", 1);
  settings.expect_number("mag_power", 2);
  settings.expect_number("log_zero_guard_value", log_guard);
  settings.expect_text("log_zero_guard_type", "add");
  settings.expect_text("window", "hann");
  settings.require(!settings.is_null("mel_norm"), "mel_norm", "slaney");
  settings.expect_text("mel_norm", "slaney");
  settings.expect_boolean("log", true);
  settings.expect_boolean("exact_pad", false);
  settings.ignore({"dither", "pad_to", "pad_value", "nb_augmentation_prob", "nb_max_freq", "use_torchaudio",
                   "stft_exact_pad", "stft_conv"});
  settings.refuse_others();
}

std::vector<std::string> read_vocabulary(Settings& settings, Config& config) {
  std::vector<std::string> pieces;
  for (const Json& piece : settings.at("vocabulary").items()) pieces.push_back(piece.string());
  config.blank = std::ssize(pieces);
  config.vocabulary = config.blank + 1;
  settings.expect_number("num_classes", config.blank);
  return pieces;
}

std::vector<std::string> read_ctc_head(Settings settings, Config& config) {
  expect_class(settings, "ConvASRDecoder");
  std::vector<std::string> pieces = read_vocabulary(settings, config);
  settings.expect_boolean("add_blank", true);
  settings.ignore({"feat_in", "init_mode"});
  settings.refuse_others();
  return pieces;
}

void read_prediction_network(Settings settings, Config& config) {
  expect_class(settings, "RNNTDecoder");
  settings.expect_boolean("blank_as_pad", true);
  Settings network(settings.at("prednet"));
  config.prediction_width = network.at("pred_hidden").integer();
  config.prediction_layers = network.at("pred_rnn_layers").integer();
  network.require(config.prediction_layers > 0, "pred_rnn_layers", "1 or more");
  network.ignore({"dropout", "t_max", "forget_gate_bias", "weights_init_scale", "hidden_hidden_bias_scale"});
  network.refuse_others();
  settings.ignore({"vocab_size", "random_state_sampling"});
  settings.refuse_others();
}

void read_decoding(Settings settings, Config& config) {
  config.durations = settings.integers("durations", {});
  settings.require(settings.integers("big_blank_durations", {}).empty(), "big_blank_durations", "none");
  if (const Json* greedy = settings.find("greedy")) {
    Settings limits(*greedy);
    config.max_symbols = limits.integer("max_symbols", limits.integer("max_symbols_per_step", config.max_symbols));
  }
}

std::vector<std::string> read_joint(Settings settings, Config& config) {
  expect_class(settings, "RNNTJoint");
  std::vector<std::string> pieces = read_vocabulary(settings, config);
  settings.require(settings.integer("num_extra_outputs", 0) == std::ssize(config.durations), "num_extra_outputs",
                   "one for each of decoding.durations");
  Settings network(settings.at("jointnet"));
  config.joint_width = network.at("joint_hidden").integer();
  network.expect_text("activation", "relu");
  network.ignore({"dropout", "encoder_hidden", "pred_hidden"});
  network.refuse_others();
  settings.ignore({"log_softmax", "preserve_memory", "fuse_loss_wer", "fused_batch_size", "experimental_fuse_loss_wer",
                   "masking_prob"});
  settings.refuse_others();
  return pieces;
}

void read_prompts(Settings defaults, Config& config) {
  if (!defaults.boolean("initialize_prompt_feature", false)) return;
  config.prompts = defaults.integer("num_prompts", 128);
  config.prompt_width = 2 * std::clamp<int64_t>(config.width, 0, INT32_MAX);
  for (const Json& id : defaults.at("prompt_dictionary").items()) config.prompt_ids[id.key()] = id.integer();
  config.default_prompt = defaults.at("prompt_dictionary").at("auto").integer();
}

std::string parakeet_name(std::string name) {
  // The joint's last layer is its second or its third, depending on whether it was trained with dropout.
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {".pre_encode.conv.", ".subsampling.layers."},
      {".pre_encode.out.", ".subsampling.linear."},
      {".batch_norm.", ".norm."},
      {".linear_q.", ".q_proj."},
      {".linear_k.", ".k_proj."},
      {".linear_v.", ".v_proj."},
      {".linear_out.", ".o_proj."},
      {".linear_pos.", ".relative_k_proj."},
      {".pos_bias_", ".bias_"},
      {"decoder.decoder_layers.0.", "ctc_head."},
      {"decoder.prediction.embed.", "decoder.embedding."},
      {"decoder.prediction.dec_rnn.", "decoder."},
      {"joint.pred.", "decoder.decoder_projector."},
      {"joint.enc.", "encoder_projector."},
      {"joint.joint_net.1.", "joint.head."},
      {"joint.joint_net.2.", "joint.head."},
      {"prompt_kernel.0.", "prompt_projector.linear_1."},
      {"prompt_kernel.2.", "prompt_projector.linear_2."}};
  for (const auto& [from, to] : renamed) {
    if (const size_t at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
  }
  return name;
}

// The window and the mel filters follow from the settings. A hybrid model's CTC head is not what NeMo decodes with.
TensorIndex read_tensors(const std::shared_ptr<const File>& weights, bool hybrid) {
  TensorIndex tensors;
  for (auto& [name, tensor] : open_pytorch(weights).tensors) {
    const bool is_table = name == "preprocessor.featurizer.window" || name == "preprocessor.featurizer.fb";
    if (is_table || (hybrid && name.starts_with("ctc_decoder."))) continue;
    add_tensor(tensors, parakeet_name(name), std::move(tensor));
  }
  return tensors;
}

}  // namespace

Checkpoint open_nemo(const std::shared_ptr<const File>& archive) {
  if (!is_tar(*archive)) {
    if (archive->size() < 2 || archive->read_string(0, 2) != "\x1f\x8b") refuse_foreign(*archive, "a .nemo archive");
    refuse(*archive, "is compressed, as early versions of NeMo saved models; unpack it with gzip -d < OLD > NEW.nemo");
  }
  const TarMembers members = open_tar(archive);
  const auto member = [&](const char* name) {
    if (!members.contains(name)) refuse(*archive, "is cut short, or is no .nemo archive: it has no ", name);
    return members.at(name);
  };
  const Json root = parse_yaml(*member("model_config.yaml"));
  Config config;
  std::vector<std::string> pieces;
  read_encoder(Settings(root.at("encoder")), config);
  read_preprocessor(Settings(root.at("preprocessor")), config);
  Settings(root.at("tokenizer")).expect_text("type", "bpe");
  if (const Json* joint = root.find("joint")) {
    read_prediction_network(Settings(root.at("decoder")), config);
    if (const Json* decoding = root.find("decoding")) read_decoding(Settings(*decoding), config);
    pieces = read_joint(Settings(*joint), config);
    if (const Json* defaults = root.find("model_defaults")) read_prompts(Settings(*defaults), config);
  } else {
    pieces = read_ctc_head(Settings(root.at("decoder")), config);
  }
  TensorIndex tensors = read_tensors(member("model_weights.ckpt"), root.find("aux_ctc") != nullptr);
  return stored_checkpoint(std::move(config), std::move(pieces), std::move(tensors), archive->name());
}

}  // namespace pinna::parakeet
