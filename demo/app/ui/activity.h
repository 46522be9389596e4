// What is under way, and what went wrong.
#pragma once

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// Each takes what it needs off the top of `area`, which is often nothing.
void draw_problems(App& app, Box& area);
void draw_activity(App& app, Box& area);

// A passing confirmation, over the bottom of `area`.
void draw_toast(const App& app, const Box& area);

}  // namespace pinna::demo
