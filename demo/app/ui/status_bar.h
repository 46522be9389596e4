// The bottom line: the device, the speed, and what the last frames cost.
#pragma once

#include <span>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// `frame_ms` has the oldest first. Returns whether the list of shortcuts was asked for.
bool draw_status_bar(const App& app, Box box, std::span<const float> frame_ms);

}  // namespace pinna::demo
