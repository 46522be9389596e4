#include "demo/app/ui/input.h"

#include <cfloat>
#include <utility>

#if __has_include(<backends/imgui_impl_sdl2.h>)
#include <backends/imgui_impl_sdl2.h>
#else
#include <backends/imgui_impl_sdl.h>  // The header had this name before Dear ImGui 1.89.3.
#endif

namespace pinna::demo {

SDL_Keysym in_latin(SDL_Keysym key) {
  const bool letter = key.scancode >= SDL_SCANCODE_A && key.scancode <= SDL_SCANCODE_Z;
  if (letter && key.sym > SDLK_DELETE) key.sym = SDLK_a + static_cast<int>(key.scancode - SDL_SCANCODE_A);
  return key;
}

bool has_control(const SDL_Keysym& key) { return (key.mod & KMOD_CTRL) != 0 && (key.mod & KMOD_ALT) == 0; }

Input::Input(SDL_Window* window, SDL_GLContext context) : window_(window) {
  ImGui_ImplSDL2_InitForOpenGL(window, context);
#if IMGUI_VERSION_NUM >= 18700
  // The frame loop itself spreads input over frames. If Dear ImGui held events back too, the loop could go to sleep
  // while some were still pending.
  ImGui::GetIO().ConfigInputTrickleEventQueue = false;
#endif
}

Input::~Input() { ImGui_ImplSDL2_Shutdown(); }

#if IMGUI_VERSION_NUM >= 18700

void Input::handle(const SDL_Event& event) { ImGui_ImplSDL2_ProcessEvent(&event); }
void Input::begin_frame(float /*pixel_ratio*/) { ImGui_ImplSDL2_NewFrame(); }

#else

// The SDL back end of older Dear ImGui versions queries the pointer and the modifier keys, and sets the pointer's
// shape, in every frame. That makes each frame wait for the X server, and after a slow frame the answers no longer
// match the queued events. So this state is taken from the events instead.
void Input::handle(const SDL_Event& event) {
  ImGui_ImplSDL2_ProcessEvent(&event);
  ImGuiIO& io = ImGui::GetIO();
  if (event.type == SDL_KEYDOWN || event.type == SDL_KEYUP) {
    io.KeyCtrl = (event.key.keysym.mod & KMOD_CTRL) != 0;
    io.KeyShift = (event.key.keysym.mod & KMOD_SHIFT) != 0;
  } else if (event.type == SDL_MOUSEMOTION) {
    io.MousePos = ImVec2(event.motion.x, event.motion.y);
  } else if (event.type == SDL_MOUSEBUTTONDOWN || event.type == SDL_MOUSEBUTTONUP) {
    io.MousePos = ImVec2(event.button.x, event.button.y);
    if (event.button.button == SDL_BUTTON_LEFT) io.MouseDown[0] = event.button.state == SDL_PRESSED;
  } else if (event.type == SDL_WINDOWEVENT && event.window.event == SDL_WINDOWEVENT_LEAVE && !io.MouseDown[0]) {
    io.MousePos = ImVec2(-FLT_MAX, -FLT_MAX);
  }
}

void Input::begin_frame(float pixel_ratio) {
  int width = 0;
  int height = 0;
  SDL_GetWindowSize(window_, &width, &height);
  ImGuiIO& io = ImGui::GetIO();
  io.DisplaySize = ImVec2(width, height);
  io.DisplayFramebufferScale = {pixel_ratio, pixel_ratio};
  io.DeltaTime = seconds_since(std::exchange(last_frame_, Clock::now()));

  if (std::exchange(shape_, ImGui::GetMouseCursor()) == ImGui::GetMouseCursor()) return;
  SDL_SetCursor(shape_ == ImGuiMouseCursor_Hand        ? hand_.get()
                : shape_ == ImGuiMouseCursor_TextInput ? beam_.get()
                : shape_ == ImGuiMouseCursor_ResizeEW  ? sideways_.get()
                                                       : SDL_GetDefaultCursor());
}

#endif

}  // namespace pinna::demo
