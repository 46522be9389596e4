// Lays out text in any script. FriBidi finds the directions, HarfBuzz shapes each run of one direction, script and
// font, the lines are wrapped, and FriBidi puts each line in the order in which it is seen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "demo/app/text/typeface.h"

namespace pinna::demo {

// With `start`, the text begins at the right if its first letter is of a script that is written from there.
enum class Align { left, centre, right, start };

struct LayoutOptions {
  float em = 0;
  float width = 0;  // The lines are wrapped to this width and aligned in it. With 0, they end only at line feeds.
  Align align = Align::left;
  bool has_even_digits = false;
};

// Offsets count bytes of the text, and positions are measured from the layout's left edge.
struct TextLayout {
  struct Grapheme {
    size_t offset = 0;
    int line = 0;
    float left = 0;
    float width = 0;
    bool is_right_to_left = false;
  };

  struct Glyph {
    Typeface* font = nullptr;
    uint32_t id = 0;
    size_t grapheme = 0;
    float x = 0;  // `x` is measured from the grapheme's left edge, and `y` upwards from the baseline.
    float y = 0;
  };

  struct Span {
    int line = 0;
    float left = 0;
    float right = 0;
  };

  // The text must be valid UTF-8.
  TextLayout(const std::string& text, FontStack& fonts, const LayoutOptions& options);

  // Returns where a caret before the byte at `offset` stands, as a span without width.
  Span caret_at(size_t offset) const;
  // Returns the offset for a caret that is as near as can be to `x` in a line.
  size_t offset_at(int line, float x) const;
  // Returns what a part of the text covers. It may lie in several places where directions are mixed.
  std::vector<Span> spans_of(size_t from, size_t to) const;

  // The last grapheme stands for the end of the text, and has no width.
  std::vector<Grapheme> graphemes;
  std::vector<Glyph> glyphs;
  int lines = 0;
  float width = 0;  // This is the width of the longest line.
  bool is_right_to_left = false;
};

}  // namespace pinna::demo
