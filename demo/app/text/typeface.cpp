#include "demo/app/text/typeface.h"

#include <ft2build.h>
#include <hb-ot.h>
#include FT_FREETYPE_H

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "cli/common/failure.h"

namespace pinna::demo {
namespace {

constexpr float units_per_pixel = 64;  // FreeType's sizes and positions are fixed-point numbers.
// As in FreeType, the high half of a font's index chooses a named instance of a variable font, counted from 1.
constexpr int instance_shift = 16;

GlyphBitmap from_coverage(const FT_GlyphSlotRec& slot) {
  constexpr uint32_t white = 0xffffff;
  GlyphBitmap bitmap{static_cast<int>(slot.bitmap.width), static_cast<int>(slot.bitmap.rows), slot.bitmap_left,
                     slot.bitmap_top};
  for (int y = 0; y < bitmap.height; ++y) {
    for (int x = 0; x < bitmap.width; ++x)
      bitmap.pixels.push_back(white | uint32_t{slot.bitmap.buffer[y * slot.bitmap.pitch + x]} << 24);
  }
  return bitmap;
}

// Emoji are often stored as large pictures, so each pixel is the mean of those that it covers. FreeType gives them as
// BGRA with premultiplied alpha.
GlyphBitmap from_colours(const FT_GlyphSlotRec& slot, float scale) {
  const int width = slot.bitmap.width;
  const int height = slot.bitmap.rows;
  const auto scaled = [scale](int pixels) { return static_cast<int>(std::lround(pixels * scale)); };
  GlyphBitmap bitmap{scaled(width), scaled(height), scaled(slot.bitmap_left), scaled(slot.bitmap_top), true};
  for (int pixel = 0; pixel < bitmap.width * bitmap.height; ++pixel) {
    const int left = pixel % bitmap.width * width / bitmap.width;
    const int top = pixel / bitmap.width * height / bitmap.height;
    const int side = std::max(width / bitmap.width, 1);
    std::array<uint32_t, 4> sums{};
    for (int y = top; y < std::min(top + side, height); ++y) {
      for (int byte = 4 * left; byte < 4 * std::min(left + side, width); ++byte)
        sums[byte % 4] += slot.bitmap.buffer[y * slot.bitmap.pitch + byte];
    }
    const auto channel = [&sums](int index) { return std::min(255 * sums[index] / std::max(sums[3], 1U), 255U); };
    bitmap.pixels.push_back(channel(2) | channel(1) << 8 | channel(0) << 16 | sums[3] / (side * side) << 24);
  }
  return bitmap;
}

}  // namespace

Typeface::Typeface(const FontFile& file) : index_(file.index), blob_(hb_blob_create_from_file(file.path.c_str())) {
  hb_face_t* face = hb_face_create(blob_, index_ % (1 << instance_shift));
  font_ = hb_font_create(face);
  hb_face_destroy(face);
  if (const int instance = index_ >> instance_shift) hb_font_set_var_named_instance(font_, instance - 1);
}

Typeface::~Typeface() {
  FT_Done_FreeType(library_);
  hb_font_destroy(font_);
  hb_blob_destroy(blob_);
}

bool Typeface::has(char32_t character) const {
  hb_codepoint_t glyph = 0;
  return hb_font_get_nominal_glyph(font_, character, &glyph) != 0;
}

bool Typeface::has_colours() const {
  return hb_ot_color_has_png(hb_font_get_face(font_)) != 0 || hb_ot_color_has_layers(hb_font_get_face(font_)) != 0;
}

GlyphBitmap Typeface::rasterise(uint32_t glyph, float em, float shift) {
  if (library_ == nullptr && FT_Init_FreeType(&library_) == 0) {
    unsigned size = 0;
    const char* bytes = hb_blob_get_data(blob_, &size);
    FT_New_Memory_Face(library_, reinterpret_cast<const FT_Byte*>(bytes), size, index_, &face_);
  }
  if (face_ == nullptr) return {};
  const bool is_scalable = FT_IS_SCALABLE(face_);
  if (std::exchange(em_, em) != em) {
    is_scalable ? FT_Set_Char_Size(face_, 0, std::lround(em * units_per_pixel), 0, 0)
                : FT_Select_Size(face_, face_->num_fixed_sizes - 1);
  }
  FT_Vector offset{std::lround(shift * units_per_pixel), 0};
  FT_Set_Transform(face_, nullptr, &offset);
  // Light hinting moves outlines only vertically, so HarfBuzz's advances still apply.
  const int flags = FT_LOAD_RENDER | FT_LOAD_COLOR | FT_LOAD_TARGET_LIGHT | (is_scalable ? FT_LOAD_NO_BITMAP : 0);
  if (FT_Load_Glyph(face_, glyph, flags) != 0) return {};
  const FT_GlyphSlotRec& slot = *face_->glyph;
  if (slot.bitmap.pixel_mode == FT_PIXEL_MODE_GRAY) return from_coverage(slot);
  if (slot.bitmap.pixel_mode != FT_PIXEL_MODE_BGRA) return {};
  return from_colours(slot, is_scalable ? 1 : em / face_->size->metrics.y_ppem);
}

FontStack::FontStack(bool semibold, const std::string& language) : files_(system_fonts(semibold, language)) {
  if (files_.empty()) fail("no font is installed");
}

Typeface* FontStack::find(char32_t character, bool needs_colours) {
  for (size_t index = 0; index < files_.size(); ++index) {
    if (index == opened_.size()) opened_.push_back(std::make_unique<Typeface>(files_[index]));
    if (opened_[index]->has(character) && (!needs_colours || opened_[index]->has_colours()))
      return opened_[index].get();
  }
  return nullptr;
}

Typeface& FontStack::font_for(char32_t character) {
  Typeface*& font = chosen_[character];
  const bool is_emoji = character >= 0x1f000 && character < 0x1fb00;
  if (font == nullptr && is_emoji) font = find(character, /*needs_colours=*/true);
  if (font == nullptr) font = find(character, /*needs_colours=*/false);
  if (font == nullptr) font = opened_.front().get();
  return *font;
}

}  // namespace pinna::demo
