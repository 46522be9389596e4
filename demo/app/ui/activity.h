// Draws the progress of the work under way, and its warnings and errors.
#pragma once

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// These functions cut the room that they need off the top of `area`, and take none if there is nothing to show.
void draw_problems(App& app, Box& area);
void draw_activity(App& app, Box& area);

// Draws a short-lived confirmation over the bottom of `area`.
void draw_toast(const App& app, const Box& area);

}  // namespace pinna::demo
