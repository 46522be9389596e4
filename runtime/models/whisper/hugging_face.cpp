// A Whisper model in a folder that Hugging Face's transformers has saved.
#include <algorithm>
#include <set>
#include <utility>

#include "core/text.h"
#include "models/whisper/languages.h"
#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/token_layout.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {
namespace {

// Translates openai/whisper's name of a weight into transformers' name, without the prefix "model.".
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

// These settings change the computation without changing any weight's shape, so no other check would notice them.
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

// A distilled model often carries its teacher's alignment heads. A list that names a head which the model lacks is
// therefore ignored as a whole.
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

// `value` is a name, a code or a token, such as "german", "de" or "<|de|>". The result is the language's code.
std::string parse_language(const Json& value, int known_languages) {
  std::string_view name = value.string();
  if (is_control_token(name)) name = name.substr(2, name.size() - 4);
  try {
    return languages()[find_language(name, known_languages)].code;
  } catch (const Error& error) {
    refuse(value.file(), error.what(), "; correct or remove the file's \"language\"");
  }
}

// transformers also takes a list, with a language for each item of a batch. A list of different languages gives no
// default, so the language is then detected.
std::string parse_default_language(const Json& value, int known_languages) {
  if (value.is_string()) return trim(value.string()).empty() ? "" : parse_language(value, known_languages);
  std::set<std::string> codes;
  for (const Json& item : value.items()) codes.insert(parse_language(item, known_languages));
  return codes.size() == 1 ? *codes.begin() : "";
}

bool parse_translates(const Json& task) {
  const std::string name = lower_case(trim(task.string()));
  if (name == "translate" || name == "<|translate|>") return true;
  if (name.empty() || name == "transcribe" || name == "<|transcribe|>") return false;
  refuse(task.file(), "unknown task \"", task.string(), "\"; the file's \"task\" must be transcribe or translate");
}

// Whisper's logits reuse the token embedding. A file may hold that matrix under either name, or under both.
void tie_logits(TensorIndex& tensors) {
  const auto logits = tensors.find(output_projection);
  if (logits == tensors.end()) return;
  const auto [embedding, added] = tensors.emplace(name_in_transformers(std::string(token_embedding)), logits->second);
  if (!added && !same_values(embedding->second, logits->second)) {
    refuse(*logits->second.file, "has a proj_out.weight that is not the token embedding, which is not supported");
  }
}

}  // namespace

Checkpoint parse_config(const Json& config) {
  refuse_variants(config);
  Checkpoint checkpoint{.dimensions = parse_dimensions(config)};
  // Folders that were saved before generation_config.json existed keep its settings in config.json.
  parse_generation_config(config, checkpoint);
  return checkpoint;
}

void parse_generation_config(const Json& config, Checkpoint& checkpoint) {
  parse_ids(config.find("suppress_tokens"), checkpoint.dimensions.vocabulary, checkpoint.suppressed);
  parse_ids(config.find("begin_suppress_tokens"), checkpoint.dimensions.vocabulary, checkpoint.suppressed_at_start);
  if (const Json* heads = config.find("alignment_heads")) parse_alignment_heads(*heads, checkpoint);
}

// `forced_decoder_ids` is not read, because the stock multilingual models name English there.
void parse_decoding_defaults(const Json& config, Checkpoint& checkpoint) {
  const SpecialTokens special(checkpoint.dimensions.vocabulary, checkpoint.dimensions.added_tokens);
  if (const Json* language = config.find("language")) {
    checkpoint.default_language = parse_default_language(*language, special.languages);
  }
  if (const Json* task = config.find("task")) {
    checkpoint.translates_by_default = parse_translates(*task) && special.multilingual;
  }
}

Checkpoint open_hugging_face(const std::string& folder, StoredWeights stored) {
  const auto config = JsonFile::open_if_present(folder, "config.json");
  if (!config) {
    fail(ErrorCode::model_format, folder, ": has a model's weights but no config.json; copy that file from the model ",
         "that they come from");
  }
  Checkpoint checkpoint = parse_config(config->root());
  const auto generation_config = JsonFile::open_if_present(folder, "generation_config.json");
  if (generation_config) parse_generation_config(generation_config->root(), checkpoint);

  stored.name_in_file = name_in_transformers;
  tie_logits(stored.tensors);
  attach_weights(stored, checkpoint);
  attach_vocabulary(read_vocabulary(folder, stored.source, checkpoint.dimensions.vocabulary), checkpoint);
  if (checkpoint.alignment_heads.empty()) checkpoint.alignment_heads = default_alignment_heads(checkpoint.dimensions);
  if (generation_config) parse_decoding_defaults(generation_config->root(), checkpoint);
  return checkpoint;
}

}  // namespace pinna::whisper
