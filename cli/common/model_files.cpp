#include "cli/common/model_files.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cli/common/failure.h"

namespace pinna::demo {
namespace {

struct WeightsFormat {
  std::string_view stem;
  std::string_view extension;
};

// The library prefers the formats in this order.
constexpr std::array weights_formats{WeightsFormat{"model", ".safetensors"}, WeightsFormat{"pytorch_model", ".bin"}};

// A CAM++ model is one checkpoint, which has one of these names.
constexpr std::array lone_checkpoints{"campplus_cn_en_common.pt", "campplus_cn_common.bin", "campplus_voxceleb.bin"};

bool lists(const std::vector<std::string>& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

const char* lone_checkpoint(const std::vector<std::string>& names) {
  const auto* found = std::ranges::find_if(lone_checkpoints, [&names](const char* name) { return lists(names, name); });
  return found != lone_checkpoints.end() ? *found : nullptr;
}

// A shard has a name such as "model-00001-of-00002.safetensors".
bool is_shard(std::string_view name, const WeightsFormat& format) {
  if (!name.starts_with(format.stem) || !name.ends_with(format.extension)) return false;
  const std::string_view numbers = name.substr(0, name.size() - format.extension.size()).substr(format.stem.size());
  return numbers.find("-of-") != numbers.npos && numbers.find_first_not_of("0123456789-of") == numbers.npos;
}

// Returns one file of weights, or an index followed by the shards that are listed, or nothing.
std::vector<std::string> weights_files(const std::vector<std::string>& names) {
  for (const WeightsFormat& format : weights_formats) {
    const std::string whole = fmt::format("{}{}", format.stem, format.extension);
    if (lists(names, whole)) return {whole};
    std::vector<std::string> files{whole + ".index.json"};
    if (!lists(names, files[0])) continue;
    std::ranges::copy_if(names, std::back_inserter(files),
                         [&format](const std::string& name) { return is_shard(name, format); });
    return files;
  }
  return {};
}

// Returns the one NeMo archive among the names, or nothing.
std::vector<std::string> nemo_archive(std::vector<std::string> names) {
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".nemo") || name.find('/') != name.npos; });
  return names.size() == 1 ? names : std::vector<std::string>();
}

}  // namespace

std::vector<std::string> model_files(const std::vector<std::string>& names) {
  if (const char* checkpoint = lone_checkpoint(names)) return {checkpoint};
  std::vector<std::string> files = weights_files(names);
  if (files.empty() || !lists(names, "config.json")) return nemo_archive(names);
  files.insert(files.end(), {"config.json", "generation_config.json", "preprocessor_config.json",
                             "processor_config.json", "tokenizer.json"});
  if (!lists(names, "tokenizer.json")) {
    files.insert(files.end(),
                 {"vocab.json", "merges.txt", "added_tokens.json", "tokenizer_config.json", "special_tokens_map.json"});
  }
  std::erase_if(files, [&names](const std::string& name) { return !lists(names, name); });
  return files;
}

bool is_whole_model(const std::vector<std::string>& names) {
  if (lone_checkpoint(names) != nullptr) return true;
  if (!lists(names, "config.json") && !nemo_archive(names).empty()) return true;
  const std::vector<std::string> weights = weights_files(names);
  const bool has_tokenizer = lists(names, "tokenizer.json") || lists(names, "vocab.json");
  if (weights.empty() || !lists(names, "config.json") || !has_tokenizer) return false;
  if (!weights[0].ends_with(".index.json")) return true;

  // Every shard's name ends in the number of shards.
  const std::string& last = weights.back();
  return weights.size() > 1 && std::strtoul(&last[last.rfind('-') + 1], nullptr, 10) == weights.size() - 1;
}

void fail_as_no_model(const std::string& repository, const std::vector<std::string>& names) {
  if (lists(names, "adapter_config.json")) {
    fail(
        "{} is a LoRA adapter, not a whole model: merge it into its base model with PEFT's merge_and_unload(), save "
        "the result with its tokenizer, and give that folder as the model",
        repository);
  }
  if (lists(names, "model.bin") && (lists(names, "vocabulary.json") || lists(names, "vocabulary.txt"))) {
    fail(
        "{} is a CTranslate2 model, as faster-whisper uses: pull the Transformers model that it was converted from, "
        "which its model card usually names",
        repository);
  }
  fail(
      "{} is not a Transformers model: it needs config.json, and model.safetensors or pytorch_model.bin, whole or in "
      "shards, or else one .nemo archive",
      repository);
}

}  // namespace pinna::demo
