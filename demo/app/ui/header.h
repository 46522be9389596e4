// Draws the row above a recording, with its name and the buttons that act on its transcript.
#pragma once

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

void draw_header(App& app, Document& document, Box box);

void copy_transcript(App& app);

}  // namespace pinna::demo
