// Draws the left side of the window: the buttons to open and record, the open documents, and the settings.
#pragma once

#include <string>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

// Returns whether the user asked for the dialog of options.
bool draw_sidebar(App& app, Box box);

// Returns a text such as "Waiting" or "Transcribing 40%", or an empty one if the document is done.
std::string status_text(const Document& document);

}  // namespace pinna::demo
