#include "demo/app/ui/widgets.h"

#include <utf8.h>

#include <algorithm>
#include <cmath>

#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr float icon_size = 16;
constexpr float button_padding = 12;
constexpr std::string_view ellipsis = "\u2026";

// Returns as much of the text as fits the width together with an ellipsis.
std::string shortened(std::string_view text, const Text& layout, float width) {
  size_t end = 0;
  for (float used = 0; used + layout.graphemes[end].width <= width && end + 1 < layout.graphemes.size(); ++end)
    used += layout.graphemes[end].width;
  return utf8::replace_invalid(text).substr(0, layout.graphemes[end].offset).append(ellipsis);
}

struct ButtonColours {
  ImU32 background;
  ImU32 ink;
};

ButtonColours colours_of(Button::Look look, bool hovered) {
  switch (look) {
    case Button::Look::primary: return {hovered ? rgb(0x7edccc) : colour::accent, colour::on_accent};
    case Button::Look::danger: return {faded(colour::danger, hovered ? 70 : 40), colour::danger};
    case Button::Look::quiet: return {hovered ? colour::hovered : 0, hovered ? colour::text : colour::muted};
    default: return {hovered ? colour::hovered : colour::control, colour::text};
  }
}

TextStyle style_of(Button::Look look) { return look == Button::Look::primary ? TextStyle::strong : TextStyle::body; }

}  // namespace

ImVec2 text_size(std::string_view text, TextStyle style, float wrap_width) {
  return fonts().lay_out(text, style, wrap_width).size();
}

void draw_text(ImVec2 position, std::string_view text, TextStyle style, ImU32 tint, float wrap_width) {
  fonts().draw(fonts().lay_out(text, style, wrap_width), position, tint);
}

void label(const Box& box, std::string_view text, TextStyle style, ImU32 tint, Align align) {
  const Align direction = align == Align::start ? Align::start : Align::left;
  const Text* shown = &fonts().lay_out(text, style, 0, direction);
  if (shown->width > box.width() + 1)
    shown = &fonts().lay_out(shortened(text, *shown, box.width() - text_size(ellipsis, style).x), style, 0, direction);
  const float slack = box.width() - shown->width;
  const float x = align == Align::right || shown->is_right_to_left ? slack : align == Align::centre ? slack / 2 : 0;
  fonts().draw(*shown, {std::round(box.left + x), box.middle() - shown->size().y / 2}, tint);
}

Box box_of(const Text& text, const TextLayout::Span& span, ImVec2 origin) {
  const float top = origin.y + span.line * text.line_height;
  return {std::round(origin.x + span.left), top, std::round(origin.x + span.right), top + text.line_height};
}

void paragraph(Box& area, std::string_view text, TextStyle style, ImU32 tint, float space_after) {
  draw_text(area.min(), text, style, tint, area.width());
  area.cut_top(text_size(text, style, area.width()).y, space_after);
}

std::string sentence(const std::string& message) {
  const std::string_view first_word = std::string_view(message).substr(0, message.find(' '));
  const bool starts_with_name = first_word.find_first_of("./") != first_word.npos;
  return (starts_with_name ? message : capitalised(message)) + (message.ends_with('.') ? "" : ".");
}

void fill(const Box& box, ImU32 tint, float rounding) {
  ImGui::GetWindowDrawList()->AddRectFilled(box.min(), box.max(), ImGui::GetColorU32(tint), rounding);
}

void progress_bar(const Box& box, float fraction, ImU32 tint) {
  constexpr float wandering_share = 0.2F;
  fill(box, colour::control, box.height() / 2);
  const float width = box.width() * (fraction < 0 ? wandering_share : std::min(fraction, 1.0F));
  const float left = box.left + (fraction < 0 ? (box.width() - width) * (1 - std::cos(2.5 * ImGui::GetTime())) / 2 : 0);
  if (width >= 1) fill({left, box.top, left + width, box.bottom}, tint, box.height() / 2);
}

bool clickable(const Box& box, const char* id) {
  ImGui::SetCursorScreenPos(box.min());
  return ImGui::InvisibleButton(id, {std::max(box.width(), 1.0F), std::max(box.height(), 1.0F)});
}

void tooltip(std::string_view text) {
  if (!text.empty() && ImGui::IsItemHovered() && !ImGui::IsItemActive()) show_tooltip(text);
}

void show_tooltip(std::string_view text) {
  const float wrap_width = px(360);
  ImGui::BeginTooltip();
  draw_text(ImGui::GetCursorScreenPos(), text, TextStyle::small, colour::text, wrap_width);
  ImGui::Dummy(text_size(text, TextStyle::small, wrap_width));
  ImGui::EndTooltip();
}

bool drop_down(const Box& box, const char* id, const std::string& value, Icon icon) {
  const bool is_clicked = clickable(box, id);
  fill(box, ImGui::IsItemHovered() ? colour::hovered : colour::control, px(corner));
  Box inside = box;
  inside.cut_left(px(10));
  draw_icon(icon, inside.cut_right(px(26)).centre(), px(14), colour::muted);
  label(inside, value, TextStyle::body, colour::text);
  return is_clicked;
}

void check_box(Box row, const char* text, bool& checked) {
  if (clickable(row, text)) checked = !checked;
  const Box box = row.cut_left(px(18), px(gap)).inset(0, std::round((row.height() - px(18)) / 2));
  fill(box, checked ? colour::accent : ImGui::IsItemHovered() ? colour::faint : colour::hovered, px(4));
  draw_icon(checked ? Icon::check : Icon::none, box.centre(), px(14), colour::on_accent);
  label(row, text, TextStyle::body, colour::text);
}

ImTextureID texture_id(unsigned texture) {
  return ImTextureID(intptr_t{texture});  // NOLINT(*-no-int-to-ptr,*-casting): an integer in newer ImGui
}

float Button::width() const {
  if (*text == '\0') return px(control_height);
  return std::ceil(text_size(text, style_of(look)).x) +
         px(2 * button_padding + (icon != Icon::none ? icon_size + gap : 0));
}

bool Button::draw(const Box& box) const {
  ImGui::BeginDisabled(!enabled);
  ImGui::PushID(hint);
  const bool pressed = clickable(box, *text != '\0' ? text : "icon");
  ImGui::PopID();
  const auto [background, ink] = colours_of(look, ImGui::IsItemHovered());
  fill(box, background, px(corner));
  Box content = *text == '\0' ? box : box.inset((box.width() - width()) / 2 + px(button_padding), 0);
  if (icon != Icon::none) {
    const Box place = *text == '\0' ? box : content.cut_left(px(icon_size), px(gap));
    draw_icon(icon, place.centre(), px(icon_size), icon == Icon::record ? colour::danger : ink);
  }
  label(content, text, style_of(look), ink);
  ImGui::EndDisabled();
  tooltip(hint);
  return pressed;
}

int banner(Box& area, const std::string& message, ImU32 tint, std::span<const Button> buttons, Icon icon) {
  const std::string text = sentence(message);
  float wrap_width = area.width() - px(40 + gap);
  for (const Button& button : buttons) wrap_width -= button.width() + px(gap);
  const float text_height = text_size(text, TextStyle::body, wrap_width).y;
  Box box = area.cut_top(std::max(text_height + px(3 * gap), px(control_height + 12)), px(12));
  fill(box, faded(tint, 26), px(corner));
  draw_icon(icon, box.cut_left(px(40)).centre(), px(icon_size), tint);
  draw_text({box.left, box.middle() - text_height / 2}, text, TextStyle::body, colour::text, wrap_width);
  Box row = box.inset(px(6), (box.height() - px(control_height)) / 2);
  int pressed = -1;
  for (int index = 0; index < std::ssize(buttons); ++index) {
    if (buttons[index].at_right(row)) pressed = index;
  }
  return pressed;
}

bool begin_menu(const char* id, bool opens, const Box& anchor, float width) {
  if (opens) ImGui::OpenPopup(id);
  if (!ImGui::IsPopupOpen(id)) return false;
  const ImVec2 window = ImGui::GetIO().DisplaySize;
  const bool upwards = anchor.top > window.y - anchor.bottom;
  const float room = (upwards ? anchor.top : window.y - anchor.bottom) - px(margin);
  const float left = anchor.left + width > window.x - px(margin) ? anchor.right - width : anchor.left;
  ImGui::SetNextWindowPos({left, upwards ? anchor.top - px(4) : anchor.bottom + px(4)}, 0, {0, upwards ? 1.0F : 0.0F});
  ImGui::SetNextWindowSizeConstraints({width, 0}, {width, std::min(room, px(560))});
  return ImGui::BeginPopup(id, ImGuiWindowFlags_NoMove);
}

// A short `detail` is drawn to the right of the entry's text, and a long one below it.
bool menu_entry(const std::string& text, std::string_view detail, bool selected, bool enabled) {
  const ImVec2 origin = ImGui::GetCursorScreenPos();
  const float width = ImGui::GetContentRegionAvail().x;
  const float text_width = width - px(30 + gap);
  const float detail_width = text_size(detail, TextStyle::small).x;
  const bool fits_beside = text_size(text, TextStyle::body).x + px(2 * gap) + detail_width <= text_width;
  const bool below = !detail.empty() && (!fits_beside || detail.find('\n') != detail.npos);
  const float height = px(30) + (below ? text_size(detail, TextStyle::small, text_width).y + px(2) : 0);
  Box box{origin.x, origin.y, origin.x + width, origin.y + height};

  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, ImVec2(0, 0));
  // The position serves as the ID, because two devices may have the same name.
  ImGui::PushID(static_cast<int>(ImGui::GetCursorPosY()));
  const bool chosen = clickable(box, "entry") && enabled;
  ImGui::PopID();
  ImGui::PopStyleVar();
  if (selected && ImGui::IsWindowAppearing()) ImGui::SetScrollHereY();
  if (enabled && ImGui::IsItemHovered()) fill(box, colour::hovered, px(corner - 2));
  Box line = box.cut_top(px(30));
  draw_icon(selected ? Icon::check : Icon::none, line.cut_left(px(30)).centre(), px(14), colour::accent);
  line.cut_right(px(gap));
  label(line, text, TextStyle::body, enabled ? colour::text : colour::muted);
  if (below) {
    draw_text({line.left, box.top - px(4)}, detail, TextStyle::small, colour::muted, text_width);
  } else {
    label(line, detail, TextStyle::small, colour::muted, Align::right);
  }
  if (chosen) ImGui::CloseCurrentPopup();
  return chosen;
}

Box begin_scrolling(const char* id, const Box& box, float content_height) {
  ImGui::SetCursorScreenPos(box.min());
  ImGui::SetNextWindowContentSize({0, std::max(content_height, 1.0F)});
  ImGui::BeginChild(id, {box.width(), std::max(box.height(), 1.0F)});
  const ImVec2 origin = ImGui::GetCursorScreenPos();
  return {origin.x, origin.y, origin.x + ImGui::GetContentRegionAvail().x, origin.y + content_height};
}

}  // namespace pinna::demo
