// The keyboard's shortcuts, and the dialog that lists them.
#pragma once

#include <SDL_events.h>

#include "demo/app/ui/view.h"

namespace pinna::demo {

void handle_key(View& view, const SDL_KeyboardEvent& event);

void draw_shortcuts(View& view);

}  // namespace pinna::demo
