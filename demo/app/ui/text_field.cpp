#include "demo/app/ui/text_field.h"

#include <SDL_keyboard.h>
#include <imgui_internal.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "cli/common/text.h"
#include "demo/app/state/segment_edits.h"
#include "demo/app/state/text_editor.h"
#include "demo/app/ui/input.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr float side_padding = 7;
constexpr float top_padding = 3;

struct Focus {
  std::string id;
  TextEditor editor;
  bool selects_all = false;
  bool is_new = true;  // The click that gave a field the focus must not take it away again.
  bool is_dragging = false;
  int tab_direction = 0;
  ImVec2 scroll;
  std::vector<SDL_Event> events;
};

struct DrawnField {
  std::string id;
  const ImGuiWindow* window;
};

// A window has one keyboard, so the fields share this state.
Focus focused;
std::vector<DrawnField> drawn;
bool is_control_held = false;

const Text& layout_of(const TextField& field, const std::string& text, float width) {
  return fonts().lay_out(text, field.style, field.has_lines ? width - 2 * px(side_padding) : 0, Align::start);
}

void use_control_key(SDL_Keycode key, bool shift, const TextField& field, std::string& text) {
  TextEditor& editor = focused.editor;
  if (key == SDLK_a) editor.select(0, text.size());
  if (key == SDLK_z && !shift) editor.undo(text);
  if (key == SDLK_y || (key == SDLK_z && shift)) editor.redo(text);
  if ((key == SDLK_c || key == SDLK_x) && editor.has_selection()) {
    ImGui::SetClipboardText(text.substr(0, editor.selection_end()).substr(editor.selection_start()).c_str());
    if (key == SDLK_x) editor.insert(text, "");
  }
  if (const char* copied = key == SDLK_v ? ImGui::GetClipboardText() : nullptr) {
    const std::string valid = replaced(utf8::replace_invalid(std::string(copied)), "\r\n", "\n");
    editor.insert(text, field.has_lines && valid.find('\n') != valid.npos ? tidy_lines(valid) : single_line(valid));
  }
}

// Returns where a key moves the caret to, if it is one that does.
std::optional<size_t> moved_caret(SDL_Keycode key, bool control, bool shift, const Text& layout,
                                  const std::string& text) {
  const TextEditor& editor = focused.editor;
  const TextLayout::Span caret = layout.caret_at(editor.caret());
  const auto in_line = std::ranges::equal_range(layout.graphemes, caret.line, {}, &TextLayout::Grapheme::line);
  const int direction = (key == SDLK_LEFT) == layout.is_right_to_left ? 1 : -1;
  switch (key) {
    case SDLK_LEFT:
    case SDLK_RIGHT:
      if (editor.has_selection() && !shift) return direction < 0 ? editor.selection_start() : editor.selection_end();
      return editor.step(text, direction, control);
    case SDLK_UP: return layout.offset_at(caret.line - 1, caret.left);
    case SDLK_DOWN: return layout.offset_at(caret.line + 1, caret.left);
    case SDLK_HOME: return control ? 0 : in_line.front().offset;
    case SDLK_END: return control ? text.size() : in_line.back().offset;
    default: return std::nullopt;
  }
}

TextField::Result use_key(const SDL_Keysym& pressed, const TextField& field, float width, std::string& text) {
  const SDL_Keycode key = in_latin(pressed).sym;
  const bool control = has_control(pressed);
  const bool shift = (pressed.mod & KMOD_SHIFT) != 0;
  if (const std::optional<size_t> caret = moved_caret(key, control, shift, layout_of(field, text, width), text)) {
    focused.editor.move_to(*caret, shift);
  } else if (key == SDLK_BACKSPACE || key == SDLK_DELETE) {
    focused.editor.erase(text, key == SDLK_DELETE ? 1 : -1, control);
  } else if (control) {
    use_control_key(key, shift, field, text);
  } else if (key == SDLK_TAB) {
    focused.tab_direction = shift ? -1 : 1;
  } else if (key == SDLK_RETURN || key == SDLK_KP_ENTER) {
    if (!shift || !field.has_lines) return TextField::Result::entered;
    focused.editor.insert(text, "\n");
  }
  return key == SDLK_ESCAPE ? TextField::Result::cancelled : TextField::Result::none;
}

TextField::Result use_keyboard(const TextField& field, float width, std::string& text) {
  text = utf8::replace_invalid(text);
  focused.editor.follow(text);
  if (std::exchange(focused.selects_all, false)) focused.editor.select(0, text.size());
  TextField::Result result = TextField::Result::none;
  for (const SDL_Event& event : std::exchange(focused.events, {})) {
    if (event.type == SDL_TEXTINPUT) focused.editor.insert(text, utf8::replace_invalid(std::string(event.text.text)));
    if (event.type == SDL_KEYDOWN) result = use_key(event.key.keysym, field, width, text);
  }
  return result;
}

void use_mouse(const Text& layout, ImVec2 origin, const std::string& text, bool is_clicked) {
  const ImGuiIO& io = ImGui::GetIO();
  focused.is_dragging = is_clicked || (focused.is_dragging && io.MouseDown[0]);
  if (!focused.is_dragging) return;
  const int line = std::floor((io.MousePos.y - origin.y) / layout.line_height);
  focused.editor.move_to(layout.offset_at(line, io.MousePos.x - origin.x), !is_clicked || io.KeyShift);
  if (!ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) return;
  focused.editor.select_word(text);
  focused.is_dragging = false;
}

void scroll_to_caret(const Text& layout, ImVec2 room) {
  const Box caret = box_of(layout, layout.caret_at(focused.editor.caret()), {});
  const auto follow = [](float& scroll, float from, float to, float length, float visible) {
    scroll = std::max(std::min({scroll, from, length - visible}), std::max(to - visible, 0.0F));
  };
  follow(focused.scroll.x, caret.left, caret.right, layout.width, room.x + px(side_padding - 2));
  follow(focused.scroll.y, caret.top, caret.bottom, layout.size().y, room.y);
}

void draw_caret(const Text& layout, ImVec2 origin) {
  for (const TextLayout::Span& span : layout.spans_of(focused.editor.selection_start(), focused.editor.selection_end()))
    fill(box_of(layout, span, origin), faded(colour::accent, 80));
  Box caret = box_of(layout, layout.caret_at(focused.editor.caret()), origin);
  caret = caret.inset(0, std::max(std::round((layout.line_height - 1.25F * layout.em) / 2), 0.0F));
  fill(caret.cut_left(px(1)), colour::text);
  // An input method shows its candidates here.
  SDL_Rect place{static_cast<int>(caret.left), static_cast<int>(caret.top), 1, static_cast<int>(caret.height())};
  SDL_SetTextInputRect(&place);
}

}  // namespace

float TextField::height(const std::string& text, float width) const {
  return layout_of(*this, text, width).size().y + 2 * px(top_padding);
}

void TextField::focus(bool selects_all) const { focused = {.id = id, .selects_all = selects_all}; }

bool TextField::has_focus() const { return focused.id == id; }

TextField::Result TextField::draw(const Box& box, std::string& text) const {
  drawn.push_back({id, ImGui::GetCurrentWindow()});
  clickable(box, id);
  const bool is_clicked = ImGui::IsItemClicked();
  if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_TextInput);
  if (is_clicked && !has_focus()) focus();
  const Result result = has_focus() ? use_keyboard(*this, box.width(), text) : Result::none;

  const Text& layout = layout_of(*this, text, box.width());
  const Box inside = box.inset(px(side_padding), has_lines ? px(top_padding) : (box.height() - layout.line_height) / 2);
  ImVec2 origin = inside.min();
  if (has_frame) fill(box, colour::control, px(corner));
  if (has_frame && has_focus()) ImGui::GetWindowDrawList()->AddRect(box.min(), box.max(), colour::accent, px(corner));
  ImGui::PushClipRect(box.inset(px(2), px(1)).min(), box.inset(px(2), px(1)).max(), true);
  if (has_focus()) {
    Focus& own = focused;
    scroll_to_caret(layout, inside.size());
    origin = {origin.x - own.scroll.x, origin.y - own.scroll.y};
    use_mouse(layout, origin, text, is_clicked);
    draw_caret(layout, origin);
    const bool is_left = ImGui::IsMouseClicked(ImGuiMouseButton_Left) && !is_clicked && !own.is_new;
    own.is_new = false;
    if (is_left || result == Result::cancelled) own = {};
  }
  if (text.empty()) draw_text(origin, hint, style, colour::faint, has_lines ? inside.width() : 0);
  fonts().draw(layout, origin, colour::text);
  ImGui::PopClipRect();
  return result;
}

bool is_typing() { return !focused.id.empty(); }

void stop_typing() { focused = {}; }

size_t typing_caret() { return focused.editor.caret(); }

// X11 also reports the text of a shortcut such as Ctrl+comma, which must not be typed.
void pass_to_field(const SDL_Event& event) {
  if (event.type == SDL_KEYDOWN || event.type == SDL_KEYUP) is_control_held = has_control(event.key.keysym);
  if (is_typing() && (event.type == SDL_KEYDOWN || (event.type == SDL_TEXTINPUT && !is_control_held)))
    focused.events.push_back(event);
}

void finish_fields() {
  std::vector<DrawnField> fields = std::exchange(drawn, {});
  const auto current = std::ranges::find(fields, focused.id, &DrawnField::id);
  // A field that has only just been given the focus may first be drawn in the next frame.
  if (current == fields.end() && !std::exchange(focused.is_new, false)) focused = {};
  if (current == fields.end() || focused.tab_direction == 0) return;
  const ImGuiWindow* window = current->window;
  std::erase_if(fields, [window](const DrawnField& field) { return field.window != window; });
  const auto index = std::ranges::find(fields, focused.id, &DrawnField::id) - fields.begin();
  const std::string& next = fields[(index + focused.tab_direction + std::ssize(fields)) % std::ssize(fields)].id;
  TextField{.id = next.c_str()}.focus(/*selects_all=*/true);
}

}  // namespace pinna::demo
