#include <algorithm>
#include <functional>
#include <numeric>

#include "compute/cost.h"
#include "models/whisper/languages.h"
#include "models/whisper/model.h"
#include "models/whisper/prompt_pass.h"

namespace pinna::whisper {
namespace {

int64_t cache_bytes(const Dimensions& dimensions, Precision precision, int windows) {
  // Every back end has room for 16 bits a value at least, so `fast` is counted as `balanced`.
  precision = std::min(precision, Precision::balanced);
  return static_cast<int64_t>(bytes_of(self_cache_shape(dimensions, precision, windows)) +
                              bytes_of(cross_cache_shape(dimensions, precision, windows)));
}

int64_t weight_bytes(const Checkpoint& checkpoint, Precision precision) {
  int64_t bytes = 0;
  for (const auto& [name, shape] : weight_shapes(checkpoint.dimensions)) {
    const int64_t values = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    const Precision packed = packing_precision(precision, name.starts_with("encoder.conv"));
    bytes += packed_weight_bytes(values, checkpoint.format, packed);
  }
  return bytes;
}

// Counts the encoder's input and its peak of activations for a full batch, the scores for word times, and a step's
// logits.
int64_t scratch_bytes(const Checkpoint& checkpoint, const DeviceCapabilities& device, int windows) {
  const Dimensions& dimensions = checkpoint.dimensions;
  const int64_t columns =
      (2 * dimensions.mels + (mlp_ratio + 2) * dimensions.width) * std::min(device.encoder_batch, windows);
  const int64_t heads = std::min(checkpoint.alignment_heads.size(), PromptPass::max_alignment_heads);
  const int64_t logits = int64_t{self_slots_for(windows)} * dimensions.vocabulary;
  return ((columns + heads * PromptPass::max_tokens) * audio_positions + logits) * static_cast<int64_t>(sizeof(float));
}

// Two windows let a live stream or a short job get past a long one. More windows fill the device's batches, and are
// taken as long as their KV caches stay small.
int default_windows(const Dimensions& dimensions, Precision precision, const DeviceCapabilities& device) {
  constexpr int64_t cache_budget = 256 << 20;
  int windows = device.parallel_windows;
  while (windows > 2 && cache_bytes(dimensions, precision, windows) > cache_budget) --windows;
  return windows;
}

}  // namespace

ModelInfo describe(const Checkpoint& checkpoint, const ModelOptions& options, const DeviceCapabilities& device) {
  const Dimensions& dimensions = checkpoint.dimensions;
  const int windows =
      options.parallel_windows > 0 ? options.parallel_windows : default_windows(dimensions, options.precision, device);
  ModelInfo info{.name = std::string(shape_name(dimensions)),
                 .mels = dimensions.mels,
                 .width = dimensions.width,
                 .heads = dimensions.heads,
                 .encoder_layers = dimensions.encoder_layers,
                 .decoder_layers = dimensions.decoder_layers,
                 .vocabulary = dimensions.vocabulary,
                 .parallel_windows = windows,
                 .precision = options.precision,
                 .memory_bytes = weight_bytes(checkpoint, options.precision) +
                                 cache_bytes(dimensions, options.precision, windows) +
                                 scratch_bytes(checkpoint, device, windows),
                 .family = "whisper",
                 .capabilities = can_transcribe | can_match_commands | can_encode,
                 .frames_per_second = 1000.0F / position_ms,
                 .window_frames = audio_positions,
                 .max_tokens = text_positions};
  for (const Language& language :
       languages().first(SpecialTokens(dimensions.vocabulary, dimensions.added_tokens).languages)) {
    info.language_codes.emplace_back(language.code);
    info.language_names.emplace_back(language.name);
  }
  return info;
}

}  // namespace pinna::whisper
