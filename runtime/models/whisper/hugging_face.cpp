// A Whisper model in a folder that Hugging Face's transformers has saved.
#include <algorithm>
#include <set>
#include <utility>

#include "formats/safetensors.h"
#include "formats/vocabulary.h"
#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {
namespace {

constexpr const char* embedding_name = "decoder.embed_tokens.weight";

// Without the "model." in front.
std::string name_in_transformers(std::string name) {
  constexpr std::pair<std::string_view, std::string_view> parts[] = {
      {".blocks.", ".layers."},
      {".attn.", ".self_attn."},
      {".attn_ln.", ".self_attn_layer_norm."},
      {".cross_attn.", ".encoder_attn."},
      {".cross_attn_ln.", ".encoder_attn_layer_norm."},
      {".query.", ".q_proj."},
      {".key.", ".k_proj."},
      {".value.", ".v_proj."},
      {".out.", ".out_proj."},
      {".mlp.0.", ".fc1."},
      {".mlp.2.", ".fc2."},
      {".mlp_ln.", ".final_layer_norm."},
      {".ln_post.", ".layer_norm."},
      {".ln.", ".layer_norm."},
      {".token_embedding.", ".embed_tokens."},
      {".positional_embedding", ".embed_positions.weight"}};
  for (const auto& [theirs, replacement] : parts) {
    if (const size_t at = name.find(theirs); at != std::string::npos) name.replace(at, theirs.size(), replacement);
  }
  return name;
}

int integer_below(const Json& value, int64_t bound, const char* what) {
  const int64_t integer = value.integer();
  if (integer < 0 || integer >= bound) refuse(value.file(), what, " is ", integer, ", not 0 to ", bound - 1);
  return static_cast<int>(integer);
}

Dimensions parse_dimensions(const Json& config) {
  const auto size = [&config](const char* key) { return integer_below(config.at(key), INT32_MAX, key); };
  const Dimensions dimensions{.mels = size("num_mel_bins"),
                              .width = size("d_model"),
                              .heads = size("encoder_attention_heads"),
                              .encoder_layers = size("encoder_layers"),
                              .decoder_layers = size("decoder_layers"),
                              .vocabulary = size("vocab_size")};
  check_dimensions(dimensions, config.file().name());
  if (size("decoder_attention_heads") != dimensions.heads) {
    refuse(config.file(), "has different numbers of heads in its encoder and decoder");
  }
  return dimensions;
}

// These settings change the arithmetic, and not the weights' shapes.
void refuse_variants(const Json& config) {
  if (const Json* type = config.find("model_type"); type != nullptr && type->string() != "whisper") {
    refuse(config.file(), "is of a ", type->string(), " model, not of Whisper");
  }
  if (const Json* activation = config.find("activation_function");
      activation != nullptr && activation->string() != "gelu") {
    refuse(config.file(), "asks for the activation ", activation->string(), ", and only gelu is supported");
  }
  if (const Json* scaled = config.find("scale_embedding"); scaled != nullptr && scaled->boolean()) {
    refuse(config.file(), "asks for scale_embedding, which is not supported");
  }
}

void parse_ids(const Json* list, int vocabulary, std::optional<std::vector<int32_t>>& ids) {
  if (list == nullptr) return;
  ids.emplace();
  for (const Json& id : list->items()) ids->push_back(integer_below(id, vocabulary, "a suppressed token"));
}

// A distilled model often carries its teacher's list. Heads that it lacks show that the list is not its own.
void parse_alignment_heads(const Json& list, Checkpoint& checkpoint) {
  std::set<AlignmentHead> heads;
  for (const Json& entry : list.items()) {
    const std::span<const Json> pair = entry.items();
    if (pair.size() != 2) refuse(list.file(), "is damaged: an alignment head is not a pair of numbers");
    const AlignmentHead head{integer_below(pair[0], INT32_MAX, "an alignment head's layer"),
                             integer_below(pair[1], INT32_MAX, "an alignment head")};
    if (head.layer >= checkpoint.dimensions.decoder_layers || head.head >= checkpoint.dimensions.heads) return;
    heads.insert(head);
  }
  if (!heads.empty()) checkpoint.alignment_heads.assign(heads.begin(), heads.end());
}

std::vector<std::string> read_tokens(const std::string& folder, int count) {
  if (const std::string path = join_path(folder, "tokenizer.json"); path_exists(path)) {
    const File file(path);
    return parse_vocabulary(Json::parse(file).at("model").at("vocab"), count);
  }
  if (const std::string path = join_path(folder, "vocab.json"); path_exists(path)) {
    const File file(path);
    return parse_vocabulary(Json::parse(file), count);
  }
  fail(ErrorCode::model_format, folder, ": has neither tokenizer.json nor vocab.json");
}

TensorIndex open_weights(const std::string& folder) {
  if (const std::string path = join_path(folder, "model.safetensors"); path_exists(path)) {
    return open_safetensors(std::make_shared<File>(path));
  }
  if (const std::string path = join_path(folder, "model.safetensors.index.json"); path_exists(path)) {
    return open_sharded_safetensors(path);
  }
  fail(ErrorCode::model_format, folder, ": has neither model.safetensors nor model.safetensors.index.json");
}

// The names have a prefix if the model was saved together with its logits' layer.
TensorIndex without_prefix(const TensorIndex& tensors) {
  constexpr std::string_view prefix = "model.";
  TensorIndex bare;
  for (const auto& [name, tensor] : tensors)
    add_tensor(bare, name.substr(name.starts_with(prefix) ? prefix.size() : 0), tensor);
  return bare;
}

bool same_values(const StoredTensor& first, const StoredTensor& second) {
  constexpr int64_t chunk = 1 << 18;
  if (first.type != second.type || first.shape != second.shape) return false;
  for (int64_t done = 0; done < first.stored_bytes(); done += chunk) {
    const int64_t length = std::min(chunk, first.stored_bytes() - done);
    if (first.file->read_string(first.offset + done, length) !=
        second.file->read_string(second.offset + done, length)) {
      return false;
    }
  }
  return true;
}

// Whisper's logits reuse the token embedding. A file may hold that matrix under either name, or under both.
void tie_logits(TensorIndex& tensors) {
  const auto logits = tensors.find("proj_out.weight");
  if (logits == tensors.end()) return;
  const auto [embedding, added] = tensors.emplace(embedding_name, logits->second);
  if (!added && !same_values(embedding->second, logits->second)) {
    refuse(*logits->second.file, "has a proj_out.weight that is not the token embedding, which is not supported");
  }
}

}  // namespace

Checkpoint parse_config(const Json& config) {
  refuse_variants(config);
  Checkpoint checkpoint{.dimensions = parse_dimensions(config)};
  checkpoint.alignment_heads = default_alignment_heads(checkpoint.dimensions);
  // Older folders keep those settings here.
  parse_generation_config(config, checkpoint);
  return checkpoint;
}

void parse_generation_config(const Json& config, Checkpoint& checkpoint) {
  parse_ids(config.find("suppress_tokens"), checkpoint.dimensions.vocabulary, checkpoint.suppressed);
  parse_ids(config.find("begin_suppress_tokens"), checkpoint.dimensions.vocabulary, checkpoint.suppressed_at_start);
  if (const Json* heads = config.find("alignment_heads")) parse_alignment_heads(*heads, checkpoint);
}

Checkpoint open_hugging_face(const std::string& folder, const std::shared_ptr<const File>& safetensors) {
  const std::string config_path = join_path(folder, "config.json");
  if (!path_exists(config_path))
    fail(ErrorCode::model_format, folder, ": is not a model's folder: it has no config.json");
  TensorIndex tensors = without_prefix(safetensors ? open_safetensors(safetensors) : open_weights(folder));
  tie_logits(tensors);

  const File config(config_path);
  Checkpoint checkpoint = parse_config(Json::parse(config));
  if (const std::string path = join_path(folder, "generation_config.json"); path_exists(path)) {
    const File generation_config(path);
    parse_generation_config(Json::parse(generation_config), checkpoint);
  }
  attach_weights({folder, std::move(tensors), name_in_transformers}, checkpoint);
  checkpoint.tokens = read_tokens(folder, SpecialTokens(checkpoint.dimensions.vocabulary).end_of_text);
  return checkpoint;
}

}  // namespace pinna::whisper
