#include "demo/app/ui/settings_panel.h"

#include <algorithm>

#include "cli/common/files.h"
#include "cli/common/names.h"
#include "cli/common/text.h"
#include "demo/app/ui/options_dialog.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr int setting_count = 6;
constexpr float setting_height = 30;
constexpr float setting_space = 6;

// Draws a setting's name, and returns the box for its value.
Box cut_setting(Box& area, const char* name) {
  Box row = area.cut_top(px(setting_height), px(setting_space));
  label(row.cut_left(px(80)), name, TextStyle::small, colour::muted);
  return row;
}

void model_menu(App& app, ModelChoice& choice) {
  for (const PublishedModel& model : published_models) {
    const std::string detail =
        exists(locate_download(model.name).path) ? "On this computer" : byte_size(model.megabytes * uint64_t{1000000});
    if (menu_entry(model.name, detail, choice.model == model.name)) choice.model = model.name;
  }
  if (menu_entry("From a file\u2026", "", false)) app.choose_model_file();
}

bool is_chosen(const DeviceEntry& device, const ModelChoice& choice) {
  return device.usable && device.backend == choice.backend && (choice.device < 0 || device.index == choice.device);
}

void device_menu(const Models& models, ModelChoice& choice) {
  if (menu_entry("Automatic", "The fastest that works", choice.backend == PINNA_BACKEND_AUTO)) {
    choice.backend = PINNA_BACKEND_AUTO;
    choice.device = -1;
  }
  for (const DeviceEntry& device : models.devices()) {
    const std::string detail = device.usable ? device.name + "\n" + device.detail : "Cannot run: " + device.detail;
    if (!menu_entry(backend_title(device.backend), detail, is_chosen(device, choice), device.usable)) continue;
    choice.backend = device.backend;
    choice.device = device.index;
  }
}

void precision_menu(ModelChoice& choice) {
  constexpr std::array details{"16-bit: right for most uses", "32-bit: repeats to the bit", "8-bit: a few more errors"};
  for (const pinna_precision precision : {PINNA_PRECISION_EXACT, PINNA_PRECISION_BALANCED, PINNA_PRECISION_FAST}) {
    if (menu_entry(capitalised(precision_names[precision]), details[precision], choice.precision == precision))
      choice.precision = precision;
  }
}

void language_menu(const Models& models, std::string& language) {
  if (menu_entry("Detect", "", language == "auto")) language = "auto";
  for (const Language& known : models.languages()) {
    if (menu_entry(known.name, known.code, language == known.code)) language = known.code;
  }
}

void microphone_menu(App& app, std::string& microphone) {
  if (ImGui::IsWindowAppearing()) app.look_for_microphones();
  const auto& [names, problem] = app.microphones();
  if (menu_entry("System default", problem.empty() ? "" : sentence(problem), microphone.empty())) microphone.clear();
  for (const std::string& name : names) {
    if (menu_entry(name, "", microphone == name)) microphone = name;
  }
}

}  // namespace

float settings_height() { return setting_count * (px(setting_height) + px(setting_space)) - px(setting_space); }

bool draw_settings(App& app, Box box) {
  Settings settings = app.settings();
  ModelChoice& choice = settings.choice;
  const Models& models = app.models();
  const auto setting = [&box](const char* name, const std::string& value, float menu_width, const auto& menu) {
    const Box row = cut_setting(box, name);
    if (!begin_menu(name, drop_down(row, name, value), row, px(menu_width))) return;
    menu();
    ImGui::EndPopup();
  };
  setting("Model", file_name(choice.model), 300, [&] { model_menu(app, choice); });
  setting("Device", backend_title(choice.backend), 400, [&] { device_menu(models, choice); });
  setting("Precision", capitalised(precision_names[choice.precision]), 320, [&] { precision_menu(choice); });
  setting("Language", settings.language == "auto" ? "Detect" : models.language_name(settings.language), 260,
          [&] { language_menu(models, settings.language); });
  setting("Microphone", settings.microphone.empty() ? "Default" : settings.microphone, 380,
          [&] { microphone_menu(app, settings.microphone); });
  if (settings != app.settings()) app.change_settings(settings);
  return drop_down(cut_setting(box, options_title), options_title, options_summary(settings), Icon::more);
}

}  // namespace pinna::demo
