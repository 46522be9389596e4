// The keyboard's shortcuts, and the dialog that lists them.
#pragma once

#include <SDL_keyboard.h>

#include "app/ui/view.h"

namespace pinna::demo {

void handle_key(View& view, const SDL_Keysym& key);

void draw_shortcuts(View& view);

}  // namespace pinna::demo
