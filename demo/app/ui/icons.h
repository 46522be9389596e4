// Icons are drawn as a few strokes each, so that they are sharp at any scale and need no font.
#pragma once

#include <imgui.h>

namespace pinna::demo {

enum class Icon {
  none,
  logo,
  folder,
  record,
  stop,
  play,
  pause,
  search,
  close,
  plus,
  minus,
  up,
  down,
  check,
  copy,
  save,
  again,
  pencil,
  alert,
  undo,
  redo,
  swap,
  split,
  merge,
  captions,
  more
};

// `size` is the icon's width and height, in window coordinates.
void draw_icon(Icon icon, ImVec2 centre, float size, ImU32 tint);

}  // namespace pinna::demo
