// The widgets that the panels are made of. Each widget is given the box to draw in, so a panel's code shows its layout.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "demo/app/text/fonts.h"
#include "demo/app/ui/icons.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

ImVec2 text_size(std::string_view text, TextStyle style, float wrap_width = 0);
void draw_text(ImVec2 position, std::string_view text, TextStyle style, ImU32 tint, float wrap_width = 0);
// Draws one line, centred vertically in the box, and cut short if it is too long.
void label(const Box& box, std::string_view text, TextStyle style, ImU32 tint, Align align = Align::left);
// Draws wrapped text, and cuts its height off the top of `area`.
void paragraph(Box& area, std::string_view text, TextStyle style, ImU32 tint, float space_after = 0);
// Returns the place on the screen of a part of a text that is drawn at `origin`.
Box box_of(const Text& text, const TextLayout::Span& span, ImVec2 origin);
// Turns one of the library's messages into a sentence, with a capital letter and a full stop.
std::string sentence(const std::string& message);

void fill(const Box& box, ImU32 tint, float rounding = 0);
// A negative `fraction` means that the progress is unknown, and the bar then moves to and fro.
void progress_bar(const Box& box, float fraction, ImU32 tint = colour::accent);

// Makes the box a Dear ImGui item, so that the IsItem functions apply to it. Returns whether it was clicked.
bool clickable(const Box& box, const char* id);
// Shows a tooltip while the pointer is over the last item.
void tooltip(std::string_view text);
void show_tooltip(std::string_view text);

// Draws a field that shows the chosen value, and returns whether it was clicked.
bool drop_down(const Box& box, const char* id, const std::string& value, Icon icon = Icon::down);
void check_box(Box row, const char* text, bool& checked);

// Returns Dear ImGui's name for an OpenGL texture.
ImTextureID texture_id(unsigned texture);

struct Button {
  enum class Look { plain, primary, quiet, danger };

  float width() const;
  // Returns whether the button was pressed.
  bool draw(const Box& box) const;
  // These draw the button at one end of `row`, and cut its width off the row.
  bool at_left(Box& row) const { return draw(row.cut_left(width(), px(gap))); }
  bool at_right(Box& row) const { return draw(row.cut_right(width(), px(gap))); }

  const char* text = "";
  Icon icon = Icon::none;
  const char* hint = "";
  Look look = Look::plain;
  bool enabled = true;
};

// Draws a message with an icon, and cuts its height off the top of `area`. Returns the index of the button that was
// pressed, or -1. The buttons run from right to left.
int banner(Box& area, const std::string& message, ImU32 tint, std::span<const Button> buttons, Icon icon = Icon::alert);

// Begins a menu that drops down from `anchor`. If this returns true, add the entries and call ImGui::EndPopup().
bool begin_menu(const char* id, bool opens, const Box& anchor, float width);
// Returns whether the entry was chosen.
bool menu_entry(const std::string& text, std::string_view detail, bool selected, bool enabled = true);

// Begins a box whose content scrolls; call ImGui::EndChild() to end it. Returns the box of the whole content, whose top
// lies above the visible box by the distance scrolled.
Box begin_scrolling(const char* id, const Box& box, float content_height);

}  // namespace pinna::demo
