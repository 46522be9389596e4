// Draws the bottom line of the window: the model and its device, the speed, and the time that recent frames took.
#pragma once

#include <span>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// `frame_ms` lists the oldest frame first. Returns whether the user asked for the list of shortcuts.
bool draw_status_bar(const App& app, Box box, std::span<const float> frame_ms);

}  // namespace pinna::demo
