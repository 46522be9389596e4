// The window, with OpenGL and Dear ImGui set up in it.
#pragma once

#include <SDL.h>

#include <optional>
#include <string>

#include "demo/app/state/settings.h"
#include "demo/app/text/fonts.h"
#include "demo/app/ui/input.h"

namespace pinna::demo {

class Window {
 public:
  explicit Window(const Settings& settings);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  void begin_frame(float zoom);
  // Renders the frame, and waits for the display's vertical sync.
  void present();

  void hide() { SDL_HideWindow(window_); }
  void set_title(const std::string& title);
  void remember_size(Settings& settings) const;
  // Returns whether OpenGL is rendered on the CPU, where it competes with a transcription job.
  bool draws_in_software() const;
  bool is_visible() const { return (SDL_GetWindowFlags(window_) & SDL_WINDOW_MINIMIZED) == 0; }

 private:
  // Returns the pixels per window coordinate. This is above 1 where the system scales the window, as Wayland does.
  float pixel_ratio() const;

  SDL_Window* window_ = nullptr;
  SDL_GLContext context_ = nullptr;
  float display_scale_ = 1;  // This is above 1 on a dense display where the app must scale itself, as under X11.
  std::optional<Fonts> fonts_;
  std::optional<Input> input_;
  std::string title_;
};

}  // namespace pinna::demo
