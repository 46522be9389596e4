#include "demo/app/ui/theme.h"

#include <cmath>
#include <initializer_list>

namespace pinna::demo {
namespace {

float current_scale = 1;

void paint(ImGuiStyle& style, ImU32 value, std::initializer_list<ImGuiCol> parts) {
  for (const ImGuiCol part : parts) style.Colors[part] = ImGui::ColorConvertU32ToFloat4(value);
}

}  // namespace

float px(float units) { return std::round(units * current_scale); }

void apply_theme(float scale) {
  current_scale = scale;
  ImGuiStyle style;
  style.WindowPadding = px(gap, gap);
  style.ItemSpacing = px(gap, gap);
  style.WindowBorderSize = style.ChildBorderSize = 0;
  style.PopupRounding = style.ScrollbarRounding = px(corner);
  style.ScrollbarSize = px(10);
  style.DisabledAlpha = 0.4F;

  paint(style, colour::canvas, {ImGuiCol_WindowBg});
  paint(style, rgb(0x21262e), {ImGuiCol_PopupBg});
  paint(style, colour::hovered, {ImGuiCol_Border, ImGuiCol_Separator, ImGuiCol_ScrollbarGrab});
  paint(style, colour::faint, {ImGuiCol_ScrollbarGrabHovered, ImGuiCol_ScrollbarGrabActive});
  paint(style, 0, {ImGuiCol_ChildBg, ImGuiCol_ScrollbarBg});
  paint(style, rgb(0x08090c, 170), {ImGuiCol_ModalWindowDimBg});
  ImGui::GetStyle() = style;
}

}  // namespace pinna::demo
