#include "core.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "events.h"
#include "pinna/pinna.hpp"
#include "sources.h"

namespace pinna::godot {
namespace {

using Arguments = std::span<const Variant>;

int32_t int32(const Variant& value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value.integer(), INT32_MIN, INT32_MAX));
}

// Reads a Dictionary of `language`, `translate`, `prompt`, `boost`, `commands`, `word_times`, `align_model` and the
// options for speakers, and owns their texts.
class Decoding {
 public:
  explicit Decoding(const Variant& given)
      : language_(given["language"].text()), prompt_(given["prompt"].text()), templates_(given["commands"].text()) {
    const Variant boost = given["boost"];
    const int64_t count = boost.call("size").integer();
    for (int64_t index = 0; index < count; ++index) boost_.push_back(boost.call("get", {index}).text());
    for (const std::string& phrase : boost_) boost_pointers_.push_back(phrase.c_str());
    options_.language = language_.c_str();
    options_.prompt = prompt_.c_str();
    options_.command_templates = templates_.c_str();
    options_.boost = boost_pointers_.data();
    options_.boost_count = boost_pointers_.size();
    options_.translate = int32(given["translate"]);
    options_.word_times = int32(given["word_times"]);
    options_.align_model = given["align_model"].integer();
    options_.speaker_model = given["speaker_model"].integer();
    options_.speaker_count = int32(given["speaker_count"]);
    options_.separate_channels = int32(given["separate_channels"]);
    read_voices(given["voices"]);
  }
  Decoding(const Decoding&) = delete;
  Decoding& operator=(const Decoding&) = delete;

  const pinna_transcribe_options* get() const { return &options_; }

 private:
  // `voices` is a Dictionary from names to arrays of numbers.
  void read_voices(const Variant& voices) {
    const Variant names = voices.call("keys");
    named_embeddings_.resize(names.call("size").integer());
    for (auto& [name, embedding] : named_embeddings_) {
      const Variant key = names.call("get", {voices_.size()});
      const Variant values = voices.call("get", {key});
      name = key.call("substr", {0}).text();  // The key may be a StringName.
      embedding.resize(values.call("size").integer());
      for (size_t index = 0; index < embedding.size(); ++index) {
        embedding[index] = static_cast<float>(values.call("get", {index}).real());
      }
      voices_.push_back({name.c_str(), embedding.data(), embedding.size()});
    }
    options_.voices = voices_.data();
    options_.voice_count = voices_.size();
  }

  const std::string language_;
  const std::string prompt_;
  const std::string templates_;
  std::vector<std::string> boost_;
  std::vector<const char*> boost_pointers_;
  std::vector<std::pair<std::string, std::vector<float>>> named_embeddings_;
  std::vector<pinna_voice> voices_;
  TranscribeOptions options_;
};

// start(cache_folder, threads)
Variant start(pinna_engine*& engine, Arguments arguments) {
  const std::string cache_folder = arguments[0].text();
  EngineOptions options;
  options.cache_folder = cache_folder.c_str();
  options.threads = int32(arguments[1]);
  if (engine == nullptr) engine = pinna_engine_create(&options);
  return engine != nullptr;
}

Variant stop(pinna_engine*& engine, Arguments /*none*/) {
  pinna_engine_destroy(std::exchange(engine, nullptr));
  return {};
}

Variant poll(pinna_engine*& engine, Arguments /*none*/) {
  const pinna_event* event = pinna_poll(engine);
  return event != nullptr ? to_dictionary(*event) : Variant();
}

// cancel(job)
Variant cancel(pinna_engine*& engine, Arguments arguments) {
  pinna_cancel(engine, arguments[0].integer());
  return {};
}

Variant list_devices(pinna_engine*& engine, Arguments /*none*/) { return pinna_list_devices(engine); }

// load_model(file, backend, device, precision)
Variant load_model(pinna_engine*& engine, Arguments arguments) {
  ModelOptions options;
  read_model_from(arguments[0], options);
  options.backend = int32(arguments[1]);
  options.device = int32(arguments[2]);
  options.precision = int32(arguments[3]);
  pinna_model model = 0;
  const pinna_job job = pinna_model_load(engine, &options, &model);
  return Variant::dictionary({{"job", job}, {"model", model}});
}

// unload_model(model)
Variant unload_model(pinna_engine*& engine, Arguments arguments) {
  pinna_model_unload(engine, arguments[0].integer());
  return {};
}

// pack_model(folder, precision, path)
Variant pack_model(pinna_engine*& engine, Arguments arguments) {
  const std::string folder = arguments[0].text();
  ModelOptions options;
  options.path = folder.c_str();
  options.precision = int32(arguments[1]);
  return pinna_model_pack(engine, &options, arguments[2].text().c_str());
}

// The three methods below take (model, playback, frames, mix_rate, decoding), and `decoding` also has the `channel`.
Audio recording_of(Arguments arguments) {
  Audio audio;
  read_audio_from(arguments[1], arguments[2].integer(), int32(arguments[3]), audio);
  audio.channel = int32(arguments[4]["channel"]);
  return audio;
}

Variant transcribe(pinna_engine*& engine, Arguments arguments) {
  const Decoding decoding(arguments[4]);
  const Audio audio = recording_of(arguments);
  return pinna_transcribe(engine, arguments[0].integer(), &audio, decoding.get());
}

Variant diarize(pinna_engine*& engine, Arguments arguments) {
  const Decoding decoding(arguments[4]);
  const Audio audio = recording_of(arguments);
  return pinna_diarize(engine, arguments[0].integer(), &audio, decoding.get());
}

Variant embed(pinna_engine*& engine, Arguments arguments) {
  const Audio audio = recording_of(arguments);
  return pinna_embed(engine, arguments[0].integer(), &audio);
}

// align(model, playback, frames, mix_rate, script, language)
Variant align(pinna_engine*& engine, Arguments arguments) {
  const std::string script = arguments[4].text();
  const std::string language = arguments[5].text();
  AlignOptions options;
  options.language = language.c_str();
  Audio audio;
  read_audio_from(arguments[1], arguments[2].integer(), int32(arguments[3]), audio);
  return pinna_align(engine, arguments[0].integer(), &audio, script.c_str(), &options);
}

// build_cues(words, options). Times are in seconds, and `options` is a PinnaCues.
Variant build_cues(pinna_engine*& engine, Arguments arguments) {
  const auto milliseconds = [](const Variant& seconds) { return std::llround(1000 * seconds.real()); };
  std::vector<std::string> texts(arguments[0].call("size").integer());
  std::vector<std::string> speakers(texts.size());
  std::vector<pinna_word> words;
  for (std::string& text : texts) {
    const Variant word = arguments[0].call("get", {words.size()});
    text = word["text"].text();
    const std::string& speaker = speakers[words.size()] = word["speaker"].text();
    words.push_back({text.c_str(), milliseconds(word["from"]), milliseconds(word["to"]),
                     static_cast<float>(word["probability"].real()), speaker.c_str()});
    words.back().unspoken = int32(word["unspoken"]);
  }
  const Variant& given = arguments[1];
  CueOptions options;
  options.max_lines = int32(given["max_lines"]);
  options.line_length = int32(given["line_length"]);
  options.cjk_line_length = int32(given["cjk_line_length"]);
  options.characters_per_second = static_cast<float>(given["characters_per_second"].real());
  options.min_duration_ms = milliseconds(given["min_duration"]);
  options.max_duration_ms = milliseconds(given["max_duration"]);
  options.label_length = int32(given["label_length"]);
  const pinna_array array{words.data(), words.size(), sizeof(pinna_word)};
  return pinna_build_cues(engine, &array, &options);
}

// open_stream(model, stream_options, decoding). The stream has one channel.
Variant open_stream(pinna_engine*& engine, Arguments arguments) {
  StreamOptions options;
  options.sample_rate = int32(arguments[1]["sample_rate"]);
  options.pause_ms = int32(arguments[1]["pause_ms"]);
  options.tentative = int32(arguments[1]["tentative"]);
  options.chunk_ms = int32(arguments[1]["chunk_ms"]);
  options.budget = static_cast<float>(arguments[1]["budget"].real());
  return pinna_stream_open(engine, arguments[0].integer(), &options, Decoding(arguments[2]).get());
}

// push_samples(stream, PackedFloat32Array)
Variant push_samples(pinna_engine*& engine, Arguments arguments) {
  const std::span<const float> samples = arguments[1].floats();
  return pinna_stream_push(engine, arguments[0].integer(), samples.data(), std::ssize(samples));
}

// push_frames(stream, PackedVector2Array)
Variant push_frames(pinna_engine*& engine, Arguments arguments) {
  const std::span<const float> stereo = arguments[1].vector2s();
  std::vector<float> mono(stereo.size() / 2);
  for (size_t frame = 0; frame < mono.size(); ++frame) mono[frame] = (stereo[2 * frame] + stereo[2 * frame + 1]) / 2;
  return pinna_stream_push(engine, arguments[0].integer(), mono.data(), std::ssize(mono));
}

// end_utterance(stream)
Variant end_utterance(pinna_engine*& engine, Arguments arguments) {
  return pinna_stream_end_utterance(engine, arguments[0].integer());
}

// set_commands(stream, templates)
Variant set_commands(pinna_engine*& engine, Arguments arguments) {
  return pinna_stream_set_command_templates(engine, arguments[0].integer(), nullptr, 0, arguments[1].text().c_str());
}

// finish_stream(stream)
Variant finish_stream(pinna_engine*& engine, Arguments arguments) {
  return pinna_stream_finish(engine, arguments[0].integer());
}

constexpr auto methods = std::to_array<Method>({
    {"start", 2, start},
    {"stop", 0, stop},
    {"poll", 0, poll},
    {"cancel", 1, cancel},
    {"list_devices", 0, list_devices},
    {"load_model", 4, load_model},
    {"unload_model", 1, unload_model},
    {"pack_model", 3, pack_model},
    {"transcribe", 5, transcribe},
    {"diarize", 5, diarize},
    {"embed", 5, embed},
    {"align", 6, align},
    {"build_cues", 2, build_cues},
    {"open_stream", 3, open_stream},
    {"push_samples", 2, push_samples},
    {"push_frames", 2, push_frames},
    {"end_utterance", 1, end_utterance},
    {"set_commands", 2, set_commands},
    {"finish_stream", 1, finish_stream},
});

}  // namespace

std::span<const Method> core_methods() { return methods; }

}  // namespace pinna::godot
