#include "demo/app/state/settings.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/common/files.h"
#include "cli/common/names.h"

namespace pinna::demo {
namespace {

using nlohmann::json;

constexpr int settings_version = 1;
constexpr int most_window_size = 16384;

// Returns null if the file is missing or does not hold a JSON object.
json stored_settings(const std::string& path) {
  const json stored = exists(path) ? json::parse(read_file(path), nullptr, false) : json();
  return stored.is_object() ? stored : json();
}

template <class Value>
void take(const json& stored, const char* key, Value& value) {
  try {
    value = stored.at(key).get<Value>();
  } catch (const json::exception&) {
    return;  // A missing or mistyped setting keeps its default.
  }
}

void take_name(const json& stored, const char* key, const auto& names, int32_t& value) {
  std::string name;
  take(stored, key, name);
  if (const auto found = std::find(names.begin(), names.end(), name); found != names.end())
    value = found - names.begin();
}

int version_of(const json& stored) {
  int version = 0;
  take(stored, "version", version);
  return version;
}

}  // namespace

bool Settings::transcribes_as(const Settings& other) const {
  return choice == other.choice && language == other.language && prompt == other.prompt && boost == other.boost &&
         translate == other.translate && speakers == other.speakers && speaker_model == other.speaker_model;
}

Settings load_settings(const std::string& path) {
  Settings settings;
  const json stored = stored_settings(path);
  if (version_of(stored) != settings_version) return settings;
  take(stored, "model", settings.choice.model);
  take_name(stored, "backend", backend_names, settings.choice.backend);
  take(stored, "device", settings.choice.device);
  take_name(stored, "precision", precision_names, settings.choice.precision);
  take(stored, "language", settings.language);
  take(stored, "prompt", settings.prompt);
  take(stored, "boost", settings.boost);
  take(stored, "translate", settings.translate);
  for (const CueLimitField& field : cue_limit_fields) {
    int& limit = settings.cue_limits.*field.value;
    take(stored, field.key, limit);
    limit = std::clamp(limit, field.least, field.most);
  }
  take(stored, "speakers", settings.speakers);
  settings.speakers = std::clamp(settings.speakers, Settings::speakers_by_channel, Settings::most_speakers);
  take(stored, "speaker_model", settings.speaker_model);
  take(stored, "subtitles", settings.subtitles);
  take(stored, "microphone", settings.microphone);
  take(stored, "last_folder", settings.last_folder);
  take(stored, "spectrogram", settings.spectrogram);
  take(stored, "zoom", settings.zoom);
  take(stored, "width", settings.width);
  take(stored, "height", settings.height);
  settings.zoom = std::clamp(settings.zoom, Settings::least_zoom, Settings::most_zoom);
  settings.width = std::clamp(settings.width, Settings::least_width, most_window_size);
  settings.height = std::clamp(settings.height, Settings::least_height, most_window_size);
  return settings;
}

void save_settings(const std::string& path, const Settings& settings) {
  if (version_of(stored_settings(path)) > settings_version) return;
  json stored;
  stored["version"] = settings_version;
  stored["model"] = settings.choice.model;
  stored["backend"] = backend_names.at(settings.choice.backend);
  stored["device"] = settings.choice.device;
  stored["precision"] = precision_names.at(settings.choice.precision);
  stored["language"] = settings.language;
  stored["prompt"] = settings.prompt;
  stored["boost"] = settings.boost;
  stored["translate"] = settings.translate;
  for (const CueLimitField& field : cue_limit_fields) stored[field.key] = settings.cue_limits.*field.value;
  stored["speakers"] = settings.speakers;
  stored["speaker_model"] = settings.speaker_model;
  stored["subtitles"] = settings.subtitles;
  stored["microphone"] = settings.microphone;
  stored["last_folder"] = settings.last_folder;
  stored["spectrogram"] = settings.spectrogram;
  stored["zoom"] = settings.zoom;
  stored["width"] = settings.width;
  stored["height"] = settings.height;
  make_folders(parent_folder(path));
  write_file(path, stored.dump(2, ' ', false, json::error_handler_t::replace) + "\n");
}

}  // namespace pinna::demo
