// Draws each device's time as a bar, and says whether the devices' transcripts agree.
#pragma once

#include "demo/app/state/app.h"

namespace pinna::demo {

void draw_comparison(App& app);

}  // namespace pinna::demo
