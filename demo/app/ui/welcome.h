// Draws the screen that is shown while no document is open.
#pragma once

#include <string>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

void draw_welcome(App& app, const Box& box, const std::string& sample_path);

}  // namespace pinna::demo
