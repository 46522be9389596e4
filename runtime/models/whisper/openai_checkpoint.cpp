// A Whisper model with the weight names of openai/whisper, as in that project's .pt files. The sizes are taken from
// the weights' shapes, so a bare state dict loads as well as a file with `dims`.
#include <algorithm>

#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/token_layout.h"

namespace pinna::whisper {
namespace {

int size_of_axis(const StoredWeights& stored, std::string_view name, size_t axis) {
  const auto found = stored.tensors.find(name);
  if (found == stored.tensors.end() || axis >= found->second.shape.size()) {
    fail(ErrorCode::model_format, stored.source, ": is incomplete: it lacks the matrix ", name);
  }
  return static_cast<int>(std::min<int64_t>(found->second.shape[axis], INT32_MAX));
}

int count_layers(const StoredWeights& stored, const char* stack) {
  int layers = 0;
  while (stored.tensors.contains(concat(stack, ".blocks.", layers, ".attn_ln.weight"))) ++layers;
  return layers;
}

}  // namespace

Checkpoint open_openai(const std::string& folder, const StoredWeights& stored, const PyTorchIntegers& declared) {
  const int width = size_of_axis(stored, "encoder.conv1.weight", 0);
  const Dimensions dimensions{.mels = size_of_axis(stored, "encoder.conv1.weight", 1),
                              .width = width,
                              .heads = width / head_size,
                              .encoder_layers = count_layers(stored, "encoder"),
                              .decoder_layers = count_layers(stored, "decoder"),
                              .vocabulary = size_of_axis(stored, token_embedding, 0)};
  check_dimensions(dimensions, stored.source);
  // No shape shows the number of heads, or that the last layers are missing.
  const std::pair<const char*, int> implied[] = {{"dims.n_audio_head", dimensions.heads},
                                                 {"dims.n_text_head", dimensions.heads},
                                                 {"dims.n_audio_layer", dimensions.encoder_layers},
                                                 {"dims.n_text_layer", dimensions.decoder_layers}};
  for (const auto& [name, size] : implied) {
    if (const auto found = declared.find(name); found != declared.end() && found->second != size) {
      fail(ErrorCode::model_format, stored.source, ": has ", found->second, " as ", name, ", and its weights need ",
           size);
    }
  }
  Checkpoint checkpoint{dimensions};
  attach_weights(stored, checkpoint);
  attach_vocabulary(read_vocabulary(folder, stored.source, dimensions.vocabulary), checkpoint);
  checkpoint.alignment_heads = default_alignment_heads(checkpoint.dimensions);
  return checkpoint;
}

}  // namespace pinna::whisper
