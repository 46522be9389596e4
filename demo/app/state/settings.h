// The settings that the app remembers between runs.
#pragma once

#include <cstdint>
#include <string>

#include "cli/common/model_store.h"
#include "demo/app/state/cue_rules.h"
#include "pinna/pinna.h"

namespace pinna::demo {

struct ModelChoice {
  bool operator==(const ModelChoice&) const = default;

  std::string model = default_model;  // This is a published model's name, or a path.
  pinna_backend backend = PINNA_BACKEND_AUTO;
  int32_t device = -1;
  pinna_precision precision = PINNA_PRECISION_BALANCED;
};

struct Settings {
  static constexpr int least_width = 720;
  static constexpr int least_height = 500;
  static constexpr float least_zoom = 0.75F;
  static constexpr float most_zoom = 3;
  static constexpr int no_speakers = -1;
  static constexpr int speakers_by_channel = -2;
  static constexpr int most_speakers = 100;

  bool operator==(const Settings&) const = default;
  // Returns whether a job would give the same transcript with both.
  bool transcribes_as(const Settings& other) const;

  ModelChoice choice;
  std::string language = "auto";
  std::string prompt;
  std::string boost;  // The words and phrases are separated by commas or line feeds.
  bool translate = false;
  // From 0 on, speakers are told apart by their voices, and this is their number, or 0 if that is to be found.
  int speakers = no_speakers;
  std::string speaker_model = default_speaker_model;
  CueLimits cue_limits;
  std::string microphone;  // An empty name stands for the system's default microphone.
  std::string last_folder;
  bool spectrogram = false;
  bool subtitles = false;  // The segments are shown as cues, with their times and their faults.
  float zoom = 1;
  int width = 1120;  // The window's size is stored without the display's scale.
  int height = 720;
};

// A missing or damaged setting gets its default, and a size or zoom is clamped to its range. A file written by a newer
// version gives the defaults throughout.
Settings load_settings(const std::string& path);

// A file written by a newer version of the app is left as it is.
void save_settings(const std::string& path, const Settings& settings);

}  // namespace pinna::demo
