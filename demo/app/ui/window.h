// The window, with OpenGL and Dear ImGui set up in it.
#pragma once

#include <SDL.h>

#include <optional>
#include <string>

#include "demo/app/state/settings.h"
#include "demo/app/ui/fonts.h"
#include "demo/app/ui/input.h"

namespace pinna::demo {

class Window {
 public:
  explicit Window(const Settings& settings);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  void begin_frame(float zoom);
  // Hands the frame to the driver, and waits for the display.
  void present();

  void hide() { SDL_HideWindow(window_); }
  void set_title(const std::string& title);
  void remember_size(Settings& settings) const;
  // Whether drawing takes the processor that a job on the CPU needs.
  bool draws_in_software() const;
  bool is_visible() const { return (SDL_GetWindowFlags(window_) & SDL_WINDOW_MINIMIZED) == 0; }

 private:
  // The pixels to a unit of the window: above 1 where the system scales for us, as Wayland does.
  float pixel_ratio() const;

  SDL_Window* window_ = nullptr;
  SDL_GLContext context_ = nullptr;
  float display_scale_ = 1;  // above 1 where it leaves that to us, as X11 does
  std::optional<Fonts> fonts_;
  std::optional<Input> input_;
  std::string title_;
};

}  // namespace pinna::demo
