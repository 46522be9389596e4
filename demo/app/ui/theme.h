// The app's colours and measures.
#pragma once

#include <imgui.h>

namespace pinna::demo {

constexpr ImU32 rgb(ImU32 hex, ImU32 alpha = 255) { return IM_COL32(hex >> 16, (hex >> 8) & 255, hex & 255, alpha); }
constexpr ImU32 faded(ImU32 colour, ImU32 alpha) { return (colour & ~IM_COL32_A_MASK) | alpha << IM_COL32_A_SHIFT; }

namespace colour {
constexpr ImU32 canvas = rgb(0x14171c);
constexpr ImU32 surface = rgb(0x1b1f26);
constexpr ImU32 control = rgb(0x262c35);
constexpr ImU32 hovered = rgb(0x313844);
constexpr ImU32 line = rgb(0x2a303a);
constexpr ImU32 text = rgb(0xe7eaef);
constexpr ImU32 muted = rgb(0x939cab);
constexpr ImU32 faint = rgb(0x5d6675);
constexpr ImU32 accent = rgb(0x62cdbb);
constexpr ImU32 on_accent = rgb(0x0b1f1c);
constexpr ImU32 caution = rgb(0xeab965);
constexpr ImU32 danger = rgb(0xf2857b);
}  // namespace colour

// These sizes are in design units, which px() converts to window coordinates.
constexpr float gap = 8;
constexpr float margin = 20;
constexpr float control_height = 32;
constexpr float corner = 7;

// `scale` is the display's scale multiplied by the user's zoom.
void apply_theme(float scale);
float px(float units);
inline ImVec2 px(float x, float y) { return {px(x), px(y)}; }

struct Box {
  float width() const { return right - left; }
  float height() const { return bottom - top; }
  float middle() const { return (top + bottom) / 2; }
  ImVec2 min() const { return {left, top}; }
  ImVec2 max() const { return {right, bottom}; }
  ImVec2 size() const { return {width(), height()}; }
  ImVec2 centre() const { return {(left + right) / 2, middle()}; }
  Box inset(float x, float y) const { return {left + x, top + y, right - x, bottom - y}; }

  // Each of these functions cuts a strip of size `amount` off one side of this box, plus a gap of `space`, and returns
  // the strip.
  Box cut_top(float amount, float space = 0) { return cut(top, amount + space, {left, top, right, top + amount}); }
  Box cut_left(float amount, float space = 0) { return cut(left, amount + space, {left, top, left + amount, bottom}); }
  Box cut_bottom(float amount, float space = 0) {
    return cut(bottom, -amount - space, {left, bottom - amount, right, bottom});
  }
  Box cut_right(float amount, float space = 0) {
    return cut(right, -amount - space, {right - amount, top, right, bottom});
  }

  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

 private:
  static Box cut(float& edge, float by, Box strip) {
    edge += by;
    return strip;
  }
};

}  // namespace pinna::demo
