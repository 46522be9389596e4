// What is shown over the rest, one at a time.
#pragma once

#include <functional>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// Shows a dialog while `open`. `content` takes what it needs off the top of its box, below the title.
void dialog(const char* title, bool open, float width, const std::function<void(Box&)>& content);

// The row for a dialog's buttons.
Box cut_button_row(Box& area);

constexpr const char* question_title = "Keep your work?";

void draw_question(App& app);

}  // namespace pinna::demo
