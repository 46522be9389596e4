// Holds the glyphs that have been drawn, in a free part of Dear ImGui's own font texture. Text and shapes then share
// one texture, so they need no draw calls of their own.
#pragma once

#include <imgui.h>

#include <cstdint>
#include <unordered_map>

#include "demo/app/text/typeface.h"

namespace pinna::demo {

class GlyphAtlas {
 public:
  struct Key {
    bool operator==(const Key&) const = default;

    Typeface* font = nullptr;
    uint32_t glyph = 0;
    float em = 0;
    float shift = 0;
  };

  // All but the texture coordinates are in pixels from the pen.
  struct Sprite {
    ImVec2 min;
    ImVec2 max;
    ImVec2 uv_min;
    ImVec2 uv_max;
    bool has_colours = false;
  };

  // Reserves room in the texture, which must not have been built yet.
  explicit GlyphAtlas(ImFontAtlas& texture);

  void begin_frame();
  // The next frame rasterises all that it draws, however long that takes.
  void clear();
  // Returns null if the glyph has to wait for the next frame. A page of new Chinese text would take many milliseconds.
  const Sprite* find(const Key& key);
  bool has_waiting_glyphs() const { return has_waiting_glyphs_; }

 private:
  struct Hash {
    size_t operator()(const Key& key) const;
  };

  const Sprite* add(const Key& key);

  ImFontAtlas& texture_;
  int reserved_;
  std::unordered_map<Key, Sprite, Hash> sprites_;
  // The glyphs are packed in rows from left to right. This is the next free place, and the height of its row.
  int x_ = 0;
  int y_ = 0;
  int row_height_ = 0;
  bool is_full_ = false;
  bool has_waiting_glyphs_ = false;
  double seconds_left_ = 0;
};

}  // namespace pinna::demo
