// These tests lay out text with the fonts that `scripts/setup demo` installs.
#include "demo/app/text/text_layout.h"

#include <doctest/doctest.h>

#include <algorithm>

namespace pinna::demo {
namespace {

FontStack& installed_fonts() {
  static FontStack fonts(false, "");
  return fonts;
}

bool lacks(std::u32string_view characters) {
  return !std::ranges::all_of(characters,
                              [](char32_t character) { return installed_fonts().font_for(character).has(character); });
}

TextLayout laid_out(const std::string& text, float width = 0) {
  return {text, installed_fonts(), {.em = 20, .width = width, .align = Align::start}};
}

float left_of(const TextLayout& layout, const std::string& text, const std::string& part) {
  return layout.spans_of(text.find(part), text.find(part) + part.size()).front().left;
}

TEST_CASE("Hebrew runs from the right, and a number or a Latin word in it from the left" * doctest::skip(lacks(U"ש"))) {
  const std::string text = "שלום 12 Pinna עולם!";
  const TextLayout layout = laid_out(text, 400);
  CHECK(layout.is_right_to_left);
  CHECK(layout.caret_at(0).left == doctest::Approx(400));
  CHECK(left_of(layout, text, "!") < left_of(layout, text, "עולם"));
  CHECK(left_of(layout, text, "עולם") < left_of(layout, text, "Pinna"));
  CHECK(left_of(layout, text, "1") < left_of(layout, text, "2"));
  CHECK(left_of(layout, text, "Pinna") < left_of(layout, text, "12"));
  CHECK(layout.offset_at(0, 0) == text.size());

  const TextLayout wrapped = laid_out(text, 100);
  CHECK(wrapped.caret_at(0).line == 0);
  CHECK(wrapped.caret_at(text.find("עולם")).line > 0);
}

TEST_CASE("an Arabic letter takes another form at the start, the middle and the end of a word" *
          doctest::skip(lacks(U"ع"))) {
  std::vector<uint32_t> forms{laid_out("ع").glyphs.at(0).id};
  for (const TextLayout::Glyph& glyph : laid_out("ععع").glyphs) forms.push_back(glyph.id);
  std::ranges::sort(forms);
  CHECK(forms.size() == 4);
  CHECK(std::ranges::adjacent_find(forms) == forms.end());
}

TEST_CASE("Devanagari's short i stands before the consonant that it follows" * doctest::skip(lacks(U"कि"))) {
  const TextLayout layout = laid_out("कि");
  REQUIRE(layout.glyphs.size() == 2);
  CHECK(layout.glyphs[1].id == laid_out("क").glyphs.at(0).id);
  CHECK(layout.glyphs[0].x < layout.glyphs[1].x);
}

TEST_CASE("Thai's marks take no room, and stay with their letter when a line is cut" * doctest::skip(lacks(U"ที่"))) {
  CHECK(laid_out("ที่").width == doctest::Approx(laid_out("ท").width));
  const TextLayout layout = laid_out("ที่ที่ที่", 1);
  CHECK(layout.lines == 3);
  CHECK(layout.graphemes.size() == 4);
}

TEST_CASE("characters past U+FFFF are drawn" * doctest::skip(lacks(U"𠮷😀"))) {
  const TextLayout layout = laid_out("𠮷😀");
  REQUIRE(layout.glyphs.size() == 2);
  for (const TextLayout::Glyph& glyph : layout.glyphs) {
    CHECK(glyph.id != 0);
    const GlyphBitmap bitmap = glyph.font->rasterise(glyph.id, 20, 0);
    CHECK(bitmap.width == doctest::Approx(20).epsilon(0.3));
    CHECK(std::ranges::any_of(bitmap.pixels, [](uint32_t pixel) { return pixel >> 24 > 128; }));
  }
}

TEST_CASE("lines wrap between words, and end at line feeds") {
  const std::string text = "one two three\n\nfour";
  const TextLayout layout = laid_out(text, laid_out("one two thr").width);
  CHECK(layout.lines == 4);
  CHECK(layout.caret_at(text.find("three")).left == 0);
  CHECK(layout.offset_at(2, 50) == text.find("four") - 1);
  CHECK(laid_out("").lines == 1);
}

}  // namespace
}  // namespace pinna::demo
