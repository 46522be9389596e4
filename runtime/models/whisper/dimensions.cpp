#include "models/whisper/dimensions.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "core/error.h"
#include "formats/vocabulary.h"

namespace pinna::whisper {
namespace {

constexpr int max_width = 2048;
constexpr int max_layers = 64;

// clang-format off
constexpr AlignmentHead tiny[] = {{2, 2}, {3, 0}, {3, 2}, {3, 3}, {3, 4}, {3, 5}};
constexpr AlignmentHead tiny_en[] = {{1, 0}, {2, 0}, {2, 5}, {3, 0}, {3, 1}, {3, 2}, {3, 3}, {3, 4}};
constexpr AlignmentHead base[] = {{3, 1}, {4, 2}, {4, 3}, {4, 7}, {5, 1}, {5, 2}, {5, 4}, {5, 6}};
constexpr AlignmentHead base_en[] = {{3, 3}, {4, 7}, {5, 1}, {5, 5}, {5, 7}};
constexpr AlignmentHead small_multilingual[] = {
    {5, 3}, {5, 9}, {8, 0}, {8, 4}, {8, 7}, {8, 8}, {9, 0}, {9, 7}, {9, 9}, {10, 5}};
constexpr AlignmentHead small_en[] = {
    {6, 6}, {7, 0}, {7, 3}, {7, 8}, {8, 2}, {8, 5}, {8, 7}, {9, 0}, {9, 4}, {9, 8}, {9, 10},
    {10, 0}, {10, 1}, {10, 2}, {10, 3}, {10, 6}, {10, 11}, {11, 2}, {11, 4}};
constexpr AlignmentHead medium[] = {{13, 15}, {15, 4}, {15, 15}, {16, 1}, {20, 0}, {23, 4}};
constexpr AlignmentHead medium_en[] = {
    {11, 4}, {14, 1}, {14, 12}, {14, 14}, {15, 4}, {16, 0}, {16, 4}, {16, 9}, {17, 12}, {17, 14},
    {18, 7}, {18, 10}, {18, 15}, {20, 0}, {20, 3}, {20, 9}, {20, 14}, {21, 12}};
constexpr AlignmentHead large_v2[] = {
    {10, 12}, {13, 17}, {16, 11}, {16, 12}, {16, 13}, {17, 15}, {17, 16}, {18, 4}, {18, 11}, {18, 19}, {19, 11},
    {21, 2}, {21, 3}, {22, 3}, {22, 9}, {22, 12}, {23, 5}, {23, 7}, {23, 13}, {25, 5}, {26, 1}, {26, 12}, {27, 15}};
constexpr AlignmentHead large_v3[] = {
    {7, 0}, {10, 17}, {12, 18}, {13, 12}, {16, 1}, {17, 14}, {19, 11}, {21, 4}, {24, 1}, {25, 6}};
constexpr AlignmentHead large_v3_turbo[] = {{2, 4}, {2, 11}, {3, 3}, {3, 6}, {3, 11}, {3, 14}};
// clang-format on

struct PublishedModel {
  std::string_view name;
  Dimensions dimensions;
  std::span<const AlignmentHead> alignment_heads;
};

constexpr PublishedModel published[] = {
    {"tiny", {80, 384, 6, 4, 4, multilingual_vocabulary}, tiny},
    {"tiny.en", {80, 384, 6, 4, 4, english_vocabulary}, tiny_en},
    {"base", {80, 512, 8, 6, 6, multilingual_vocabulary}, base},
    {"base.en", {80, 512, 8, 6, 6, english_vocabulary}, base_en},
    {"small", {80, 768, 12, 12, 12, multilingual_vocabulary}, small_multilingual},
    {"small.en", {80, 768, 12, 12, 12, english_vocabulary}, small_en},
    {"medium", {80, 1024, 16, 24, 24, multilingual_vocabulary}, medium},
    {"medium.en", {80, 1024, 16, 24, 24, english_vocabulary}, medium_en},
    {"large-v2", {80, 1280, 20, 32, 32, multilingual_vocabulary}, large_v2},
    {"large-v1", {80, 1280, 20, 32, 32, multilingual_vocabulary}},
    {"large-v3", {128, 1280, 20, 32, 32, v3_vocabulary}, large_v3},
    {"large-v3-turbo", {128, 1280, 20, 32, 4, v3_vocabulary}, large_v3_turbo},
    {"distil-small.en", {80, 768, 12, 12, 4, english_vocabulary}},
    {"distil-medium.en", {80, 1024, 16, 24, 2, english_vocabulary}},
    {"distil-large-v2", {80, 1280, 20, 32, 2, multilingual_vocabulary}},
    {"distil-large-v3", {128, 1280, 20, 32, 2, v3_vocabulary}},
};

const PublishedModel* find_published(Dimensions dimensions) {
  dimensions.vocabulary -= std::exchange(dimensions.added_tokens, 0);
  for (const PublishedModel& model : published) {
    if (model.dimensions == dimensions) return &model;
  }
  return nullptr;
}

}  // namespace

Dimensions published_dimensions(std::string_view name) {
  std::string names;
  for (const PublishedModel& model : published) {
    if (model.name == name) return model.dimensions;
    names += concat(names.empty() ? "" : ", ", model.name);
  }
  fail(ErrorCode::invalid_argument, "no model is named \"", name, "\"; there are ", names);
}

std::string_view shape_name(const Dimensions& dimensions) {
  const PublishedModel* model = find_published(dimensions);
  return model != nullptr ? model->name : "custom";
}

std::vector<AlignmentHead> default_alignment_heads(const Dimensions& dimensions) {
  const PublishedModel* model = find_published(dimensions);
  if (model != nullptr && !model->alignment_heads.empty()) {
    return {model->alignment_heads.begin(), model->alignment_heads.end()};
  }
  std::vector<AlignmentHead> heads;
  for (int layer = dimensions.decoder_layers / 2; layer < dimensions.decoder_layers; ++layer) {
    for (int head = 0; head < dimensions.heads; ++head) heads.push_back({layer, head});
  }
  return heads;
}

void check_dimensions(const Dimensions& dimensions, std::string_view source) {
  const auto& [mels, width, heads, encoder_layers, decoder_layers, vocabulary, added_tokens] = dimensions;
  const auto refuse = [source](const auto&... cause) {
    fail(ErrorCode::model_format, source, ": is not a Whisper model that can be run: it has ", cause...);
  };
  if (width > max_width) fail(ErrorCode::limit, source, ": has a width of ", width, ", and the limit is ", max_width);
  if (const int layers = std::max(encoder_layers, decoder_layers); layers > max_layers) {
    fail(ErrorCode::limit, source, ": has ", layers, " layers in a stack, and the limit is ", max_layers);
  }
  if (const int layers = std::min(encoder_layers, decoder_layers); layers < 1) refuse(layers, " layers in a stack");
  if (mels != original_mels && mels != v3_mels) refuse(mels, " mel bands, not 80 or 128");
  if (heads < 1 || int64_t{heads} * head_size != width) {
    refuse(heads, " heads in a width of ", width, ", not one for every ", head_size);
  }
  if (vocabulary > max_vocabulary) {
    fail(ErrorCode::limit, source, ": has ", vocabulary, " tokens, and the limit is ", max_vocabulary);
  }
  if (vocabulary <= audio_positions) refuse(vocabulary, " tokens, which are too few to include the timestamps");
}

}  // namespace pinna::whisper
