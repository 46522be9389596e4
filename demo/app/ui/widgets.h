// The parts that the panels are made of. Each is given its box, so a panel's layout is plain to read.
#pragma once

#include <string>
#include <string_view>

#include "demo/app/ui/fonts.h"
#include "demo/app/ui/icons.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

enum class Align { left, centre, right };

ImVec2 text_size(std::string_view text, TextStyle style, float wrap_width = 0);
void draw_text(ImVec2 position, std::string_view text, TextStyle style, ImU32 tint, float wrap_width = 0);
// One line, in the middle of the box's height, and cut short if it is too long.
void label(const Box& box, std::string_view text, TextStyle style, ImU32 tint, Align align = Align::left);
// Wrapped, and taken off the top of `area`.
void paragraph(Box& area, std::string_view text, TextStyle style, ImU32 tint, float space_after = 0);
// One of the library's messages, with a capital and a full stop.
std::string sentence(const std::string& message);

void fill(const Box& box, ImU32 tint, float rounding = 0);
// A negative `fraction` is not known, and moves to and fro.
void progress_bar(const Box& box, float fraction, ImU32 tint = colour::accent);

// Makes the box an item, for Dear ImGui's IsItem functions too. Returns whether it was clicked.
bool clickable(const Box& box, const char* id);
// Of the last item.
void tooltip(std::string_view text);

struct Button {
  enum class Look { plain, primary, quiet, danger };

  float width() const;
  // Returns whether it was pressed.
  bool draw(const Box& box) const;
  // At that end of `row`, which it shortens.
  bool at_left(Box& row) const { return draw(row.cut_left(width(), px(gap))); }
  bool at_right(Box& row) const { return draw(row.cut_right(width(), px(gap))); }

  const char* text = "";
  Icon icon = Icon::none;
  const char* hint = "";
  Look look = Look::plain;
  bool enabled = true;
};

// A message with an icon, taken off the top of `area`. Returns whether its button, if it has one, was pressed.
bool banner(Box& area, const std::string& message, ImU32 tint, const Button* action = nullptr);

// A list that drops down from the last item. If this returns true, add the entries and call ImGui::EndPopup().
bool begin_menu(const char* id, bool opens, const Box& anchor, float width);
// Returns whether it was chosen.
bool menu_entry(const std::string& text, std::string_view detail, bool selected, bool enabled = true);

// A box whose content scrolls. Call ImGui::EndChild() after it. Returns the content's box, which starts above the
// visible one by as much as has been scrolled.
Box begin_scrolling(const char* id, const Box& box, float content_height);

}  // namespace pinna::demo
