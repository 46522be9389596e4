// The dialog for the settings that are seldom changed: the prompt, boosted words, translation, speakers, and the limits
// of a cue.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

constexpr const char* options_title = "Options";

// Returns a list of the options that are in use, such as "Prompt, translation", or "None".
std::string options_summary(const Settings& settings);

class OptionsDialog {
 public:
  void open(const App& app);
  // The changes are dropped.
  void close() { settings_.reset(); }
  bool is_open() const { return settings_.has_value(); }
  void draw(App& app);

 private:
  // These return whether Enter was pressed in a field.
  bool draw_recognition(Box& area);
  bool draw_limits(Box& area);
  // Returns false, and sets `problem_`, if a limit cannot be used.
  bool apply(App& app);

  std::optional<Settings> settings_;
  std::array<std::string, cue_limit_fields.size()> limits_;
  std::string problem_;
};

}  // namespace pinna::demo
