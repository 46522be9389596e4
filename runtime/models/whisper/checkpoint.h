// A Whisper model as its files hold it, whichever their format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/host_matrix.h"
#include "models/whisper/dimensions.h"

namespace pinna::whisper {

struct Checkpoint {
  Dimensions dimensions;
  std::vector<std::string> tokens;             // the bytes of each text token, by id
  std::vector<AlignmentHead> alignment_heads;  // sorted, and never empty
  // Ids that are always banned, and banned at the first step, if the files list them. A fine-tune's may be empty.
  std::optional<std::vector<int32_t>> suppressed;
  std::optional<std::vector<int32_t>> suppressed_at_start;
  // What a fine-tune's generation_config.json names as its defaults: a language that find_language knows, and the task.
  std::string default_language;  // empty if it names none
  bool translates_by_default = false;
  WeightFormat format = WeightFormat::f16;  // of the blocks' matrices

  // Reads a weight by openai/whisper's name, such as "encoder.blocks.0.attn.query.weight", on any thread. A vector is
  // one row, and a convolution is [out, in * 3]. The logits' matrix is "decoder.token_embedding.weight".
  std::function<HostMatrix(std::string_view name, const std::stop_token& stop)> read;
};

// A ggml file, a Hugging Face folder, or a .safetensors or .json file in one. Reads no weights, but checks that each
// one is there, whole and of the right shape.
Checkpoint open_checkpoint(const std::string& path);

// The bytes of a ggml file, which must last until the last `read` has returned.
Checkpoint open_checkpoint(std::span<const std::byte> bytes);

// For benchmarks and tests: f16 weights that keep activations near 1, and made-up tokens. The vocabulary may be as
// small as 2000.
Checkpoint random_checkpoint(const Dimensions& dimensions, uint64_t seed);

struct WeightShape {
  std::string name;
  std::vector<int64_t> shape;
};

// Every weight that a model of these dimensions has.
std::vector<WeightShape> weight_shapes(const Dimensions& dimensions);

}  // namespace pinna::whisper
