#include "models/whisper/packed_checkpoint.h"

#include "core/text.h"
#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {
namespace {

std::string json_ids(const std::optional<std::vector<int32_t>>& ids) {
  return ids ? shape_text(std::vector<int64_t>(ids->begin(), ids->end())) : "null";
}

std::string config_of(const Checkpoint& checkpoint) {
  const Dimensions& sizes = checkpoint.dimensions;
  std::vector<std::string> heads;
  heads.reserve(checkpoint.alignment_heads.size());
  for (const auto& [layer, head] : checkpoint.alignment_heads) heads.push_back(concat("[", layer, ", ", head, "]"));
  std::vector<std::string> fields;
  const auto add = [&](const char* name, const auto& value) {
    fields.push_back(concat(json_quoted(name), ": ", value));
  };
  add("num_mel_bins", sizes.mels);
  add("d_model", sizes.width);
  add("encoder_attention_heads", sizes.heads);
  add("decoder_attention_heads", sizes.heads);
  add("encoder_layers", sizes.encoder_layers);
  add("decoder_layers", sizes.decoder_layers);
  add("vocab_size", sizes.vocabulary);
  add("added_tokens", sizes.added_tokens);
  add("suppress_tokens", json_ids(checkpoint.suppressed));
  add("begin_suppress_tokens", json_ids(checkpoint.suppressed_at_start));
  add("alignment_heads", concat("[", join(heads, ", "), "]"));
  add("language", json_quoted(checkpoint.default_language));
  add("task", json_quoted(checkpoint.translates_by_default ? "translate" : "transcribe"));
  return concat("{", join(fields, ", "), "}");
}

// The convolutions are a small part of the weights, and every later layer would inherit their rounding.
Precision narrowest_precision(const WeightShape& weight) {
  if (weight.shape.size() == 1 || weight.name.ends_with("positional_embedding")) return Precision::exact;
  return weight.name.starts_with("encoder.conv") ? Precision::balanced : Precision::fast;
}

}  // namespace

ModelContents contents_of(const Checkpoint& checkpoint) {
  ModelContents contents{.header = {"whisper", config_of(checkpoint), checkpoint.tokens}, .read = checkpoint.read};
  for (const WeightShape& weight : weight_shapes(checkpoint.dimensions)) {
    contents.weights.push_back({weight.name, weight.shape, narrowest_precision(weight)});
  }
  return contents;
}

Checkpoint open_packed(PackedModel packed) {
  const File& file = *packed.file;
  const File config_text(std::as_bytes(std::span(packed.header.config)), file.name());
  const Json config = Json::parse(config_text);
  Checkpoint checkpoint = parse_config(config);
  Dimensions& sizes = checkpoint.dimensions;
  const int64_t added = config.at("added_tokens").integer();
  if (added < sizes.vocabulary - v3_vocabulary || added > sizes.vocabulary - english_vocabulary) {
    refuse(file, "is damaged: its vocabulary is not based on one of Whisper's");
  }
  sizes.added_tokens = static_cast<int>(added);
  if (std::ssize(packed.header.tokens) != SpecialTokens(sizes.vocabulary, sizes.added_tokens).end_of_text) {
    refuse(file, "is damaged: its tokenizer does not fit the model");
  }
  checkpoint.tokens = std::move(packed.header.tokens);
  if (checkpoint.alignment_heads.empty()) checkpoint.alignment_heads = default_alignment_heads(sizes);
  parse_decoding_defaults(config, checkpoint);
  attach_weights({file.name(), std::move(packed.tensors)}, checkpoint);
  return checkpoint;
}

}  // namespace pinna::whisper
