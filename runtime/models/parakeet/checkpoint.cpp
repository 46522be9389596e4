#include "models/parakeet/checkpoint.h"

#include "core/text.h"
#include "formats/hugging_face_folder.h"

namespace pinna::parakeet {

Checkpoint stored_checkpoint(Config config, std::vector<std::string> pieces, TensorIndex tensors,
                             const std::string& source) {
  const auto refuse_model = [&source](const auto&... cause) { fail(ErrorCode::model_format, source, ": ", cause...); };
  check_config(config, source);
  refuse_lora_tensors(tensors, source);

  const TensorShapes shapes = tensor_shapes(config);
  for (const auto& [name, shape] : shapes) {
    const auto found = tensors.find(name);
    if (found == tensors.end()) refuse_model("lacks the tensor ", name);
    std::vector<int64_t> stored = found->second.shape;
    std::erase(stored, 1);
    if (stored != shape) {
      refuse_model(name, " is ", shape_text(stored), ", but the config makes it ", shape_text(shape));
    }
  }
  for (const auto& [name, tensor] : tensors) {
    if (!shapes.contains(name)) refuse_model("has the tensor ", name, ", which a model of its config does not use");
  }

  if (std::ssize(pieces) == config.blank) pieces.emplace_back();
  if (std::ssize(pieces) != config.vocabulary) {
    refuse_model("has a tokenizer of ", pieces.size(), " tokens, but a model of ", config.vocabulary);
  }
  pieces[config.blank] = "<blank>";
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (pieces[id].empty() || valid_utf8(pieces[id]) != pieces[id]) refuse_model("has no valid text for token ", id);
  }
  const WeightFormat format = tensors.at("encoder.layers.0.feed_forward1.linear1.weight").format();
  auto read = [index = std::move(tensors)](std::string_view name, const std::stop_token& stop) {
    return index.find(name)->second.read(stop);
  };
  return {std::move(config), std::move(pieces), format, std::move(read)};
}

Checkpoint open_packed(PackedModel packed) {
  const File config(std::as_bytes(std::span(packed.header.config)), packed.file->name());
  return stored_checkpoint(config_from_json(Json::parse(config)), std::move(packed.header.tokens),
                           std::move(packed.tensors), packed.file->name());
}

}  // namespace pinna::parakeet
