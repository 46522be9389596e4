#include "demo/app/ui/window.h"

#include <SDL_opengl.h>
#include <backends/imgui_impl_opengl3.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>

#include "cli/common/failure.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {
namespace {

// X11 and Windows count a window in pixels, whatever their size. Other systems scale the window by themselves.
float pixel_display_scale() {
  constexpr float plain_dpi = 96;
  float dpi = plain_dpi;
  const std::string_view driver = SDL_GetCurrentVideoDriver();
  if (driver == "x11" || driver == "windows") SDL_GetDisplayDPI(0, nullptr, &dpi, nullptr);
  return std::clamp(std::floor(4 * dpi / plain_dpi) / 4, 1.0F, 3.0F);
}

}  // namespace

Window::Window(const Settings& settings) {
  SDL_SetHint(SDL_HINT_VIDEO_ALLOW_SCREENSAVER, "1");
  SDL_SetHint(SDL_HINT_VIDEO_X11_NET_WM_BYPASS_COMPOSITOR, "0");
  SDL_SetHint(SDL_HINT_IME_INTERNAL_EDITING, "1");  // The input method itself shows the text that is being composed.
  if (SDL_Init(SDL_INIT_VIDEO) != 0) fail("there is no display to open a window on ({})", SDL_GetError());
  // Without a display server, SDL falls back to these video drivers, and the app would then run unseen or take over a
  // console.
  const std::string_view driver = SDL_GetCurrentVideoDriver();
  if ((driver == "offscreen" || driver == "KMSDRM") && SDL_getenv("SDL_VIDEODRIVER") == nullptr) {
    fail("there is no display to open a window on");
  }
  display_scale_ = pixel_display_scale();
  SDL_Rect screen{0, 0, settings.width, settings.height};
  SDL_GetDisplayUsableBounds(0, &screen);
  SDL_GL_SetAttribute(SDL_GL_DEPTH_SIZE, 0);
  window_ = SDL_CreateWindow("Pinna", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED,
                             std::min<int>(settings.width * display_scale_, screen.w),
                             std::min<int>(settings.height * display_scale_, screen.h),
                             SDL_WINDOW_OPENGL | SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
  context_ = window_ != nullptr ? SDL_GL_CreateContext(window_) : nullptr;
  if (context_ == nullptr) fail("cannot open a window with OpenGL ({})", SDL_GetError());
  SDL_SetWindowMinimumSize(window_, Settings::least_width * display_scale_, Settings::least_height * display_scale_);
  SDL_GL_SetSwapInterval(1);

  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.UserData = &fonts_.emplace(*io.Fonts);
  io.IniFilename = nullptr;
  input_.emplace(window_, context_);
  ImGui_ImplOpenGL3_Init();
  ImGui_ImplOpenGL3_CreateDeviceObjects();  // Otherwise the first frame would build the shaders and the font texture.
}

Window::~Window() {
  ImGui_ImplOpenGL3_Shutdown();
  input_.reset();
  ImGui::DestroyContext();
  SDL_GL_DeleteContext(context_);
  SDL_DestroyWindow(window_);
  SDL_Quit();
}

float Window::pixel_ratio() const {
  int units = 0;
  int pixels = 0;
  SDL_GetWindowSize(window_, &units, nullptr);
  SDL_GL_GetDrawableSize(window_, &pixels, nullptr);
  return units > 0 && pixels > 0 ? std::round(8.0F * pixels / units) / 8 : 1;
}

void Window::begin_frame(float zoom) {
  const float ratio = pixel_ratio();
  ImGui_ImplOpenGL3_NewFrame();
  fonts_->begin_frame(display_scale_ * zoom, ratio);
  apply_theme(display_scale_ * zoom);
  input_->begin_frame(ratio);
  ImGui::NewFrame();
}

void Window::present() {
  const ImVec4 canvas = ImGui::ColorConvertU32ToFloat4(colour::canvas);
  glClearColor(canvas.x, canvas.y, canvas.z, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
  SDL_GL_SwapWindow(window_);
}

bool Window::draws_in_software() const {
  return std::string_view(reinterpret_cast<const char*>(glGetString(GL_RENDERER))).starts_with("llvmpipe");
}

void Window::set_title(const std::string& title) {
  if (title != title_) SDL_SetWindowTitle(window_, utf8::replace_invalid(title_ = title).c_str());
}

void Window::remember_size(Settings& settings) const {
  if ((SDL_GetWindowFlags(window_) & SDL_WINDOW_MAXIMIZED) != 0) return;
  SDL_GetWindowSize(window_, &settings.width, &settings.height);
  settings.width /= display_scale_;
  settings.height /= display_scale_;
}

}  // namespace pinna::demo
