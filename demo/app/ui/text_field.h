// A field to type in. Dear ImGui's own cannot wrap its text or show it shaped.
#pragma once

#include <SDL_events.h>

#include <cstddef>
#include <string>

#include "demo/app/text/fonts.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

struct TextField {
  enum class Result { none, entered, cancelled };

  // Returns whether the user pressed Enter or Escape. Escape also takes the focus away, and Tab passes it to the next
  // field in the same Dear ImGui window.
  Result draw(const Box& box, std::string& text) const;
  // Returns the height of a box of this width that shows all of the text.
  float height(const std::string& text, float width) const;

  void focus(bool selects_all = false) const;
  bool has_focus() const;

  const char* id = "";  // No two fields in the app have the same.
  const char* hint = "";
  TextStyle style = TextStyle::body;
  bool has_lines = false;  // The text wraps, and Shift+Enter breaks a line.
  bool has_frame = true;
};

// Returns whether a field has the keyboard's focus.
bool is_typing();
void stop_typing();
// Returns the caret's byte offset in the text of the field that has the focus.
size_t typing_caret();
// Keeps a key press or typed text for the field that has the focus.
void pass_to_field(const SDL_Event& event);
// Call this after each frame. A field that was not drawn in it loses the focus.
void finish_fields();

}  // namespace pinna::demo
