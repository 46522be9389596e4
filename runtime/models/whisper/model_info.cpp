#include <algorithm>
#include <functional>
#include <numeric>

#include "models/whisper/languages.h"
#include "models/whisper/model.h"
#include "models/whisper/prompt_pass.h"

namespace pinna::whisper {
namespace {

int64_t value_bytes(Precision precision) { return precision == Precision::exact ? 4 : 2; }

int64_t cache_bytes(const Dimensions& dimensions, Precision precision, int windows) {
  const int64_t positions = text_slots_for(windows) * text_positions + windows * audio_positions;
  return positions * dimensions.decoder_layers * 2 * dimensions.width * value_bytes(precision);
}

bool is_read_by_steps(std::string_view name) {
  return name.starts_with("decoder.") && !name.ends_with("cross_attn.key.weight") &&
         !name.ends_with("cross_attn.value.weight");
}

int64_t weight_bytes(const Checkpoint& checkpoint, Precision precision, DeviceKind kind) {
  int64_t bytes = 0;
  for (const auto& [name, shape] : weight_shapes(checkpoint.dimensions)) {
    const int64_t values = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    const bool narrowed = precision == Precision::fast && (kind == DeviceKind::cpu || is_read_by_steps(name));
    const bool eight_bits = narrowed || checkpoint.format == WeightFormat::int8;
    bytes += eight_bits ? values + values / quantised_block * 4 : values * value_bytes(precision);
  }
  return bytes;
}

// The encoder's input and its widest moment, for a full batch; the scores for word times; and a step's logits.
int64_t scratch_bytes(const Checkpoint& checkpoint, DeviceKind kind, int windows) {
  const Dimensions& dimensions = checkpoint.dimensions;
  const int64_t columns = (2 * dimensions.mels + (mlp_ratio + 2) * dimensions.width) * max_encoder_batch(kind, windows);
  const int64_t heads = std::min(checkpoint.alignment_heads.size(), PromptPass::max_alignment_heads);
  const int64_t logits = int64_t{text_slots_for(windows)} * dimensions.vocabulary;
  return ((columns + heads * PromptPass::max_tokens) * audio_positions + logits) * static_cast<int64_t>(sizeof(float));
}

// Two let a live stream or a short job get past a long one. More fill the batches, while they cost little.
int default_windows(const Dimensions& dimensions, Precision precision, DeviceKind kind) {
  constexpr int64_t cache_budget = 256 << 20;
  int windows = kind == DeviceKind::discrete_gpu ? 8 : 4;
  while (windows > 2 && cache_bytes(dimensions, precision, windows) > cache_budget) --windows;
  return windows;
}

}  // namespace

ModelInfo describe(const Checkpoint& checkpoint, const ModelOptions& options, DeviceKind kind) {
  const Dimensions& dimensions = checkpoint.dimensions;
  const int windows =
      options.parallel_windows > 0 ? options.parallel_windows : default_windows(dimensions, options.precision, kind);
  ModelInfo info{.name = std::string(shape_name(dimensions)),
                 .mels = dimensions.mels,
                 .width = dimensions.width,
                 .heads = dimensions.heads,
                 .encoder_layers = dimensions.encoder_layers,
                 .decoder_layers = dimensions.decoder_layers,
                 .vocabulary = dimensions.vocabulary,
                 .parallel_windows = windows,
                 .precision = options.precision,
                 .memory_bytes = weight_bytes(checkpoint, options.precision, kind) +
                                 cache_bytes(dimensions, options.precision, windows) +
                                 scratch_bytes(checkpoint, kind, windows),
                 .family = "whisper",
                 .capabilities = 7,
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
