// The app's styles of text. Dear ImGui can neither shape nor reorder text, so all text is laid out and drawn here.
#pragma once

#include <imgui.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "demo/app/text/glyph_atlas.h"
#include "demo/app/text/text_layout.h"

namespace pinna::demo {

enum class TextStyle { body, small, time, strong, reading, caption, small_caption, title, headline };

// The glyphs of these bytes get another colour.
struct Highlight {
  size_t from = 0;
  size_t to = 0;
  ImU32 tint = 0;
};

// A layout with the measures of its style, in window coordinates.
struct Text : TextLayout {
  ImVec2 size() const { return {width, lines * line_height}; }

  float em = 0;
  float line_height = 0;
  uint64_t last_frame = 0;
};

class Fonts {
 public:
  explicit Fonts(ImFontAtlas& texture);

  // `scale` is that of apply_theme(), and `pixel_ratio` is the number of pixels in a unit of the window.
  void begin_frame(float scale, float pixel_ratio);
  // From the next frame on, the language decides the glyphs of the characters that Chinese, Japanese and Korean share.
  void set_language(const std::string& language);

  // The result stays valid until the frame ends, and is kept for as long as it is asked for.
  const Text& lay_out(std::string_view text, TextStyle style, float width = 0, Align align = Align::left);
  void draw(const Text& text, ImVec2 origin, ImU32 tint, const Highlight& highlight = {});

  // Returns whether another frame is needed to draw all the text.
  bool busy() const { return atlas_.has_waiting_glyphs() || next_language_ != language_; }

 private:
  FontStack& stack(bool semibold);

  GlyphAtlas atlas_;
  std::map<std::pair<bool, std::string>, FontStack> stacks_;
  std::unordered_map<std::string, Text> texts_;
  std::string language_;
  std::string next_language_;
  float scale_ = 0;
  float pixel_ratio_ = 1;
  uint64_t frame_ = 0;
};

// Returns the fonts of the current Dear ImGui context, which keeps them as its user data.
inline Fonts& fonts() { return *static_cast<Fonts*>(ImGui::GetIO().UserData); }

}  // namespace pinna::demo
