// The sizes that tell one Whisper model from another, and the models that have been published.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

namespace pinna::whisper {

// Every Whisper model has these sizes.
inline constexpr int audio_positions = 1500;
inline constexpr int text_positions = 448;
inline constexpr int head_size = 64;
inline constexpr int mlp_ratio = 4;
inline constexpr int conv_kernel = 3;
inline constexpr int64_t position_ms = 20;  // an encoder frame's duration, and the step between timestamp tokens

// The sizes of the three published vocabularies.
inline constexpr int english_vocabulary = 51864;
inline constexpr int multilingual_vocabulary = 51865;
inline constexpr int v3_vocabulary = 51866;

// The numbers of mel bands before large-v3 and since.
inline constexpr int original_mels = 80;
inline constexpr int v3_mels = 128;

struct Dimensions {
  int mels = 0;
  int width = 0;
  int heads = 0;
  int encoder_layers = 0;
  int decoder_layers = 0;
  int vocabulary = 0;  // all tokens, and so the number of logits
  // How many more text tokens the model has than the published vocabulary that it is based on. The number is negative
  // for a model with a smaller set of BPE tokens.
  int added_tokens = 0;

  bool operator==(const Dimensions&) const = default;
};

// A head of the decoder's cross-attention that follows the speech in time.
struct AlignmentHead {
  int layer = 0;
  int head = 0;

  auto operator<=>(const AlignmentHead&) const = default;
};

// Looks up a published model, such as "base.en" or "large-v3-turbo". An unknown name fails with a list of the names.
Dimensions published_dimensions(std::string_view name);

// Names the published model that has these sizes, added tokens aside, or returns "custom". large-v1 has the sizes of
// large-v2, and gets that name.
std::string_view shape_name(const Dimensions& dimensions);

// Returns the sorted alignment heads of the published model that has these sizes. Where none are known, it returns
// every head in the upper half of the decoder's layers, as openai/whisper does.
std::vector<AlignmentHead> default_alignment_heads(const Dimensions& dimensions);

// Refuses sizes that no Whisper model has, or that are past the limits. `source` names the file that gives them.
void check_dimensions(const Dimensions& dimensions, std::string_view source);

}  // namespace pinna::whisper
