// Above a recording: its name, and what can be done with its transcript.
#pragma once

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

void draw_header(App& app, Document& document, Box box);

void copy_transcript(App& app);

}  // namespace pinna::demo
