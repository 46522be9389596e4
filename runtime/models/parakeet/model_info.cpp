#include <numeric>
#include <set>

#include "models/parakeet/model.h"
#include "models/parakeet/session.h"
#include "models/whisper/languages.h"

namespace pinna::parakeet {
namespace {

// An encoder's window here has about a quarter of the frames that one of Whisper's has.
constexpr int windows_for_one_of_whisper = 4;

// No file lists a Parakeet's languages. Those of version 3 are from its model card, and it is known by its vocabulary.
std::set<std::string> languages_of(const Checkpoint& checkpoint) {
  const Config& config = checkpoint.config;
  std::set<std::string> codes;
  for (const auto& [tag, id] : config.prompt_ids) {
    // Some tags are repeated without their hyphen, and "auto" names no language.
    if (language_of_tag(tag).size() <= 3) codes.insert(language_of_tag(tag));
  }
  if (config.prompts > 0) return codes;
  if (config.vocabulary == 8193 && std::ranges::count(checkpoint.pieces, "<|predict_lang|>") > 0) {
    return {"bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "hr", "hu", "it",
            "lt", "lv", "mt", "nl", "pl", "pt", "ro", "ru", "sk", "sl", "sv", "uk"};
  }
  const auto has = [&](const char* piece) { return std::ranges::count(checkpoint.pieces, piece) > 0; };
  const bool english = config.vocabulary <= 1025 && has("▁the") && has("▁and") && has("▁that");
  return english ? std::set<std::string>{"en"} : codes;
}

std::string name_of_language(const std::string& code) {
  const auto known = std::ranges::find(whisper::languages(), code, &whisper::Language::code);
  return known != whisper::languages().end() ? known->name : code;
}

int64_t values_in(const std::vector<int64_t>& shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string name_of(const Config& config) {
  int64_t values = 0;
  for (const auto& [name, shape] : tensor_shapes(config)) values += values_in(shape);
  const int64_t tenths = (values + 50'000'000) / 100'000'000;
  const std::string size = tenths < 5 ? concat(values / 1'000'000, "m") : concat(tenths / 10, ".", tenths % 10, "b");
  const char* const head = !config.is_transducer() ? "ctc" : config.durations.empty() ? "rnnt" : "tdt";
  return concat(config.is_cache_aware() ? "nemotron-" : "parakeet-", head, "-", size);
}

// Counts the weights, the relative positions, the first convolution's result, and a batch's other activations.
int64_t memory_bytes(const Checkpoint& checkpoint, Precision precision, int windows) {
  const Config& config = checkpoint.config;
  int64_t bytes = 0;
  for (const auto& [name, shape] : tensor_shapes(config)) {
    bytes += packed_weight_bytes(values_in(shape), checkpoint.format, std::min(precision, narrowest_precision(name)));
  }
  const int64_t positions = config.layers * 2 * config.width;
  const int64_t convolved = config.subsampling / 2 * config.subsampled(config.mels, 1) * config.channels * 5 / 4;
  const int64_t clip = config.subsampling * config.mels + config.subsampled(config.mels) * config.channels +
                       config.feed_forward + 2 * config.width + config.head_width();
  return bytes + (positions + convolved + windows * clip) * max_window_frames * static_cast<int64_t>(sizeof(float));
}

}  // namespace

ModelInfo describe(const Checkpoint& checkpoint, const ModelOptions& options, const DeviceCapabilities& device) {
  const Config& config = checkpoint.config;
  const int usual_windows = device.encoder_batch > 1 ? windows_for_one_of_whisper * device.encoder_batch : 1;
  const int windows = options.parallel_windows > 0 ? options.parallel_windows : usual_windows;
  ModelInfo info{.name = name_of(config),
                 .mels = static_cast<int>(config.mels),
                 .width = static_cast<int>(config.width),
                 .heads = static_cast<int>(config.heads),
                 .encoder_layers = static_cast<int>(config.layers),
                 .decoder_layers = static_cast<int>(config.prediction_layers),
                 .vocabulary = static_cast<int>(config.vocabulary),
                 .parallel_windows = windows,
                 .precision = options.precision,
                 .memory_bytes = memory_bytes(checkpoint, options.precision, windows),
                 .family = "parakeet",
                 .capabilities = can_transcribe | can_match_commands | can_encode |
                                 (config.is_transducer() ? 0 : can_classify_frames),
                 .frames_per_second = 1000.0F / static_cast<float>(config.step_ms()),
                 .window_frames = window_frames,
                 .default_batch = windows};
  for (const std::string& code : languages_of(checkpoint)) {
    info.language_codes.push_back(code);
    info.language_names.push_back(name_of_language(code));
  }
  return info;
}

}  // namespace pinna::parakeet
