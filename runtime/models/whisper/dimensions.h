// The sizes that tell one Whisper model from another, and the models that have been published.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

namespace pinna::whisper {

// What all models share.
inline constexpr int audio_positions = 1500;
inline constexpr int text_positions = 448;
inline constexpr int head_size = 64;
inline constexpr int mlp_ratio = 4;
inline constexpr int conv_kernel = 3;
inline constexpr int64_t position_ms = 20;  // of an encoder frame, and between timestamps

inline constexpr int english_vocabulary = 51864;
inline constexpr int multilingual_vocabulary = 51865;
inline constexpr int v3_vocabulary = 51866;

struct Dimensions {
  int mels = 0;
  int width = 0;
  int heads = 0;
  int encoder_layers = 0;
  int decoder_layers = 0;
  int vocabulary = 0;

  bool operator==(const Dimensions&) const = default;
};

// A head of the decoder's cross-attention that follows the speech in time.
struct AlignmentHead {
  int layer = 0;
  int head = 0;

  auto operator<=>(const AlignmentHead&) const = default;
};

// Of a published model, such as "base.en" or "large-v3-turbo". Fails with the names that there are.
Dimensions published_dimensions(std::string_view name);

// "custom" if no published model has this shape. large-v1 has large-v2's.
std::string_view shape_name(const Dimensions& dimensions);

// Those of the published model of this shape, or else every head of the upper half of the layers. Sorted.
std::vector<AlignmentHead> default_alignment_heads(const Dimensions& dimensions);

// Refuses sizes that no Whisper model has, or that are past the limits. `source` names the file that gives them.
void check_dimensions(const Dimensions& dimensions, std::string_view source);

}  // namespace pinna::whisper
