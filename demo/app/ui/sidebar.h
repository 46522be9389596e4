// The left side: ways to start, the open recordings, and the settings.
#pragma once

#include <string>

#include "demo/app/state/app.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

void draw_sidebar(App& app, Box box);

// "Waiting", "Transcribing 40%" and so on; empty when it is done.
std::string status_text(const Document& document);

}  // namespace pinna::demo
