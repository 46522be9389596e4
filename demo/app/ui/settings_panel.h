// Draws the menus for the model, the device, the precision, the language and the microphone.
#pragma once

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

float settings_height();
// Returns whether the user asked for the dialog of options.
bool draw_settings(App& app, Box box);

}  // namespace pinna::demo
