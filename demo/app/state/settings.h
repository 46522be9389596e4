// The settings that the app remembers between runs.
#pragma once

#include <cstdint>
#include <string>

#include "cli/common/model_store.h"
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

  bool operator==(const Settings&) const = default;

  ModelChoice choice;
  std::string language = "auto";
  std::string microphone;  // An empty name stands for the system's default microphone.
  std::string last_folder;
  bool spectrogram = false;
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
