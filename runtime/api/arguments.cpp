#include "api/arguments.h"

#include <cmath>

#include "api/boundary.h"
#include "core/text.h"

namespace pinna {
namespace {

constexpr int64_t max_threads = 1024;
constexpr int64_t max_slice_ms = 10000;
constexpr int64_t max_prompt_bytes = 1 << 16;
constexpr int64_t max_phrases = 1000;
constexpr int64_t max_phrase_bytes = 256;
constexpr int64_t max_templates_bytes = 1 << 18;
constexpr float min_temperature_step = 0.01F;
// A lower temperature is treated as 0: dividing the logits by it could overflow, and sampling is greedy by then anyway.
constexpr float min_temperature = 1e-4F;

std::vector<std::string> read_phrases(const char* name, const char* const* phrases, size_t count) {
  if (count > max_phrases)
    fail(ErrorCode::limit, "there are ", count, " ", name, "s, and at most ", max_phrases, " fit");
  if (count > 0 && phrases == nullptr) fail(ErrorCode::invalid_argument, "the list of ", name, "s is null");
  std::vector<std::string> copies;
  for (size_t index = 0; index < count; ++index) {
    const std::string which = concat(name, " ", index + 1);
    copies.push_back(read_text(which.c_str(), phrases[index], max_phrase_bytes));
    if (trim(copies.back()).empty()) fail(ErrorCode::invalid_argument, which, " is empty");
  }
  return copies;
}

// Returns the listed languages, an empty list for "auto", or nothing if the choice is left to the model's files.
std::optional<std::vector<std::string>> read_languages(const char* text) {
  const std::string list = lower_case(trim(read_text("the language", text, max_prompt_bytes)));
  if (list.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (size_t start = 0; list != "auto" && start < list.size();) {
    const size_t comma = std::min(list.find(',', start), list.size());
    names.emplace_back(trim(std::string_view(list).substr(start, comma - start)));
    start = comma + 1;
  }
  return names;
}

// Returns whether to translate, or nothing if that is left to the model's files.
std::optional<bool> read_task(const pinna_transcribe_options& options) {
  check_choice("task", options.task, PINNA_TASK_TRANSLATE);
  if (options.translate != 0 && options.task == PINNA_TASK_TRANSCRIBE) {
    fail(ErrorCode::invalid_argument, "translate is set, but the task is to transcribe");
  }
  if (options.translate == 0 && options.task == PINNA_TASK_DEFAULT) return std::nullopt;
  return options.task != PINNA_TASK_TRANSCRIBE;
}

void check_decoding(const pinna_transcribe_options& options) {
  check_choice("timestamp_tokens", options.timestamp_tokens, PINNA_OFF);
  check_choice("speech_detector", options.speech_detector, PINNA_OFF);
  check_choice("reference", options.reference, PINNA_REFERENCE_FIXED_SEEK);
  check_range("the offset in ms", static_cast<double>(options.offset_ms), 0, max_time_ms);
  check_range("the duration in ms", static_cast<double>(options.duration_ms), 0, max_time_ms);
  check_range("the batch", options.batch, 0, ModelOptions::max_parallel_windows);
  check_range("the beam size", options.beam_size, 0, max_beams);
  check_range("best_of", options.best_of, 1, max_beams);
  check_range("the temperature", options.temperature, 0, 2);
  check_range("the temperature step", options.temperature_step, 0, 2);
  if (options.temperature_step > 0 && options.temperature_step < min_temperature_step) {
    fail(ErrorCode::limit, "the temperature step must be 0, or at least 0.01");
  }
  for (const float threshold : {options.compression_limit, options.logprob_threshold, options.no_speech_threshold}) {
    if (std::isnan(threshold)) fail(ErrorCode::invalid_argument, "a threshold is not a number");
  }
  if (options.reference != PINNA_REFERENCE_OFF && options.batch > 1) {
    fail(ErrorCode::invalid_argument, "the reference procedure has no batches");
  }
}

// Returns the model's file if the app supplies it, in memory or through a callback, and otherwise null.
std::shared_ptr<const File> supplied_file(const pinna_model_options& options) {
  if (options.path != nullptr) return nullptr;
  if (options.data_size > INT64_MAX) fail(ErrorCode::invalid_argument, "the model's data_size is past any file's");
  if (options.data != nullptr) {
    const std::span bytes(static_cast<const std::byte*>(options.data), options.data_size);
    return std::make_shared<const File>(bytes, "the model in memory");
  }
  // Several threads read a model, and a game's pack file can seldom serve more than one at a time.
  const auto read = [options, mutex = std::make_shared<std::mutex>()](int64_t offset, std::span<std::byte> out) {
    const std::lock_guard lock(*mutex);
    if (out.empty() ||
        call_back(options.read, options.user, static_cast<uint64_t>(offset), out.data(), out.size()) == 0)
      return;
    fail(ErrorCode::file, "the model's read callback could not read ", out.size(), " bytes at offset ", offset);
  };
  return std::make_shared<const File>(static_cast<int64_t>(options.data_size), read,
                                      "the model from the read callback");
}

}  // namespace

void check_choice(const char* name, int32_t value, int32_t highest) {
  if (value < 0 || value > highest) fail(ErrorCode::invalid_argument, value, " is no value of ", name);
}

void check_range(const char* name, double value, int64_t lowest, int64_t highest) {
  if (value >= static_cast<double>(lowest) && value <= static_cast<double>(highest)) return;
  fail(value > static_cast<double>(highest) ? ErrorCode::limit : ErrorCode::invalid_argument, name, " must be from ",
       lowest, " to ", highest);
}

std::string read_text(const char* name, const char* text, int64_t max_bytes) {
  std::string copy = text != nullptr ? text : "";
  if (std::ssize(copy) > max_bytes) fail(ErrorCode::limit, name, " has more than ", max_bytes, " bytes");
  if (valid_utf8(copy) != copy) fail(ErrorCode::invalid_argument, name, " is not UTF-8");
  return copy;
}

Commands read_commands(const char* const* phrases, size_t count, const char* templates) {
  const std::string lines = read_text("the text of the command templates", templates, max_templates_bytes);
  return {read_phrases("command", phrases, count), trim(lines).empty() ? "" : lines};
}

Precision read_precision(pinna_precision precision) {
  check_choice("pinna_precision", precision, PINNA_PRECISION_FAST);
  if (precision == PINNA_PRECISION_EXACT) return Precision::exact;
  return precision == PINNA_PRECISION_FAST ? Precision::fast : Precision::balanced;
}

DeviceChoice read_device_choice(pinna_backend backend, int32_t device, const char* kernel_set) {
  check_choice("pinna_backend", backend, PINNA_BACKEND_VULKAN);
  DeviceChoice choice{.index = device, .kernel_set = read_text("the kernel set", kernel_set, max_phrase_bytes)};
  if (backend != PINNA_BACKEND_AUTO) choice.backend = static_cast<BackendId>(backend);
  if (!choice.backend && (device >= 0 || !choice.kernel_set.empty())) {
    fail(ErrorCode::invalid_argument, "a device index or a kernel set needs its back end to be named");
  }
  return choice;
}

EngineOptions read_engine_options(const pinna_engine_options* given) {
  check_initialised(given, "pinna_engine_options");
  const pinna_engine_options options = with_defaults(given, default_engine_options);
  check_range("the number of threads", options.threads, 0, max_threads);
  check_choice("low_priority", options.low_priority, PINNA_OFF);
  check_range("the slice length in ms", options.slice_ms, 0, max_slice_ms);
  EngineOptions result{.device = {.threads = options.threads,
                                  .low_priority = options.low_priority == PINNA_ON,
                                  .yields_to_app = options.low_priority != PINNA_OFF,
                                  .cache_folder = options.cache_folder != nullptr ? options.cache_folder : ""},
                       .slice_seconds = options.slice_ms / 1000.0};
  if (options.wake != nullptr) result.wake = [options] { call_back(options.wake, options.user); };
  if (options.log != nullptr) {
    result.log = [options](const std::string& message) { call_back(options.log, options.user, message.c_str()); };
  }
  return result;
}

LoadRequest read_model_options(const pinna_model_options* given, std::shared_ptr<void> loan) {
  check_initialised(given, "pinna_model_options");
  const pinna_model_options options = with_defaults(given, default_model_options);
  if (int{options.path != nullptr} + int{options.data != nullptr} + int{options.read != nullptr} != 1) {
    fail(ErrorCode::invalid_argument, "a model needs either a path or data, or else a read callback");
  }
  check_range("parallel_windows", options.parallel_windows, 0, ModelOptions::max_parallel_windows);
  LoadRequest request{.options = {read_precision(options.precision), options.parallel_windows},
                      .device = read_device_choice(options.backend, options.device, options.kernel_set)};
  request.open = [source = ModelSource{options.path != nullptr ? options.path : "", supplied_file(options)},
                  held = std::move(loan)](const ModelRegistry& families) { return families.open(source); };
  return request;
}

TranscribeRequest read_transcribe_options(const pinna_transcribe_options* given, int usual_beams) {
  check_initialised(given, "pinna_transcribe_options");
  const pinna_transcribe_options options = with_defaults(given, default_transcribe_options);
  check_decoding(options);
  const bool vad_by_default = options.speech_detector == PINNA_DEFAULT && options.reference == PINNA_REFERENCE_OFF;
  return {{.languages = read_languages(options.language),
           .translate = read_task(options),
           .detect_language_only = options.detect_language_only != 0,
           .prompt = read_text("the prompt", options.prompt, max_prompt_bytes),
           .boost = read_phrases("boosted phrase", options.boost, options.boost_count),
           .commands = read_commands(options.commands, options.command_count, options.command_templates),
           .word_times = options.word_times != 0 || options.align_model != 0,
           .use_vad = options.speech_detector == PINNA_ON || vad_by_default,
           .procedure = static_cast<TranscribeOptions::Procedure>(options.reference),
           .offset_ms = options.offset_ms,
           .duration_ms = options.duration_ms,
           .batch = options.reference == PINNA_REFERENCE_OFF ? options.batch : 1,
           .beam_size = options.beam_size > 0 ? options.beam_size : usual_beams,
           .best_of = options.best_of,
           .fallback = {.temperature = options.temperature < min_temperature ? 0 : options.temperature,
                        .temperature_step = options.temperature_step,
                        .compression_limit = options.compression_limit,
                        .logprob_threshold = options.logprob_threshold,
                        .no_speech_threshold = options.no_speech_threshold},
           .max_history = options.max_history,
           .seed = options.seed,
           .carry_prompt = options.carry_prompt != 0,
           .timestamp_tokens = options.timestamp_tokens != PINNA_OFF,
           .speakers = read_speaker_options(options),
           .align_model_handle = options.align_model},
          options.speech_detector == PINNA_ON ? VadNeed::required : VadNeed::wanted};
}

// A model without a CTC head transcribes the audio first. Greedy search is enough to tell which words are spoken.
TranscribeRequest read_align_options(const pinna_align_options* given) {
  check_initialised(given, "pinna_align_options");
  const pinna_align_options options = with_defaults(given, default_align_options);
  pinna_transcribe_options first_pass = default_transcribe_options;
  first_pass.size = sizeof first_pass;
  first_pass.language = options.language;
  first_pass.task = PINNA_TASK_TRANSCRIBE;
  first_pass.word_times = 1;
  first_pass.speech_detector = options.speech_detector;
  first_pass.offset_ms = options.offset_ms;
  first_pass.duration_ms = options.duration_ms;
  return read_transcribe_options(&first_pass, 1);
}

}  // namespace pinna
