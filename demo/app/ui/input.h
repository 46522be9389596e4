// Passes the window's size and input to Dear ImGui, and sets the shape of the mouse pointer.
#pragma once

#include <SDL.h>
#include <imgui.h>

#include <memory>

#include "cli/common/clock.h"

namespace pinna::demo {

// On a Cyrillic or Greek keyboard layout, a letter key acts in a shortcut as the Latin letter at the same position.
SDL_Keysym in_latin(SDL_Keysym key);
// Windows reports AltGr, which types characters, as Ctrl with Alt. That does not count.
bool has_control(const SDL_Keysym& key);

// The Dear ImGui context must outlive this object.
class Input {
 public:
  Input(SDL_Window* window, SDL_GLContext context);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  static void handle(const SDL_Event& event);
  void begin_frame(float pixel_ratio);

 private:
  using Cursor = std::unique_ptr<SDL_Cursor, decltype(&SDL_FreeCursor)>;

  SDL_Window* window_;
  Clock::time_point last_frame_ = Clock::now();
  ImGuiMouseCursor shape_ = ImGuiMouseCursor_Arrow;
  Cursor hand_{SDL_CreateSystemCursor(SDL_SYSTEM_CURSOR_HAND), SDL_FreeCursor};
  Cursor beam_{SDL_CreateSystemCursor(SDL_SYSTEM_CURSOR_IBEAM), SDL_FreeCursor};
  Cursor sideways_{SDL_CreateSystemCursor(SDL_SYSTEM_CURSOR_SIZEWE), SDL_FreeCursor};
};

}  // namespace pinna::demo
