// A Whisper model as its files hold it, whichever their format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/host_matrix.h"
#include "models/whisper/dimensions.h"
#include "platform/file.h"

namespace pinna::whisper {

struct Checkpoint {
  Dimensions dimensions;
  std::vector<std::string> tokens;             // the bytes of each text token, by id
  std::vector<AlignmentHead> alignment_heads;  // sorted, and never empty
  // The ids that are suppressed at every step, and those that are suppressed at the first step only. Each is absent if
  // the model's files do not list it. A fine-tune may list an empty set.
  std::optional<std::vector<int32_t>> suppressed;
  std::optional<std::vector<int32_t>> suppressed_at_start;
  // What a fine-tune's generation_config.json names as its defaults: a language that find_language knows, and the task.
  std::string default_language;  // empty if it names none
  bool translates_by_default = false;
  WeightFormat format = WeightFormat::f16;  // of the transformer layers' matrices

  // Reads a weight by openai/whisper's name, such as "encoder.blocks.0.attn.query.weight", on any thread. A vector is
  // one row, and a convolution is [out, in * 3]. The logits' matrix is "decoder.token_embedding.weight".
  std::function<HostMatrix(std::string_view name, const std::stop_token& stop)> read;
};

// Whether open_checkpoint should be given this path. The answer is false only if a config.json names another model
// type, so that an unidentified or damaged model still gets open_checkpoint's explanation. It reads no weights.
bool recognises(const std::string& path);

// Opens a ggml file, a PyTorch checkpoint, a Hugging Face folder, or a .safetensors or .json file in such a folder. It
// reads no weights, but checks that each one is there, whole and of the right shape.
Checkpoint open_checkpoint(const std::string& path);

// Opens a ggml file that the app supplies. Any other kind of checkpoint needs the files beside it.
Checkpoint open_checkpoint(const std::shared_ptr<const File>& file);

// Makes a model for benchmarks and tests, with made-up tokens and random f16 weights that keep activations near 1. The
// vocabulary may be as small as 2000.
Checkpoint random_checkpoint(const Dimensions& dimensions, uint64_t seed);

struct WeightShape {
  std::string name;
  std::vector<int64_t> shape;
};

// Lists every weight of a model with these dimensions, under openai/whisper's names.
std::vector<WeightShape> weight_shapes(const Dimensions& dimensions);

}  // namespace pinna::whisper
