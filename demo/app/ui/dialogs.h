// Modal dialogs, of which one is shown at a time.
#pragma once

#include <functional>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// Shows a dialog while `open` is true. `content` is given the box below the title, and cuts the room that it needs off
// its top.
void dialog(const char* title, bool open, float width, const std::function<void(Box&)>& content);

// Cuts the row for a dialog's buttons off `area`, and returns it.
Box cut_button_row(Box& area);

constexpr const char* question_title = "Keep your work?";

void draw_question(App& app);

}  // namespace pinna::demo
