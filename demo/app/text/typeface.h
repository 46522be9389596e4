// One font file, which HarfBuzz shapes text with and FreeType rasterises, and the list of them that covers Unicode.
#pragma once

#include <hb.h>

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "demo/app/platform/system_fonts.h"

struct FT_FaceRec_;
struct FT_LibraryRec_;

namespace pinna::demo {

struct GlyphBitmap {
  int width = 0;
  int height = 0;
  int left = 0;  // `left` and `top` place the bitmap's corner, in pixels to the right of the pen and above it.
  int top = 0;
  bool has_colours = false;      // Without colours of its own, the bitmap is white and only its alpha varies.
  std::vector<uint32_t> pixels;  // Red is the lowest byte, and alpha the highest.
};

// A file that is not an OpenType or TrueType font has no characters.
class Typeface {
 public:
  explicit Typeface(const FontFile& file);
  Typeface(const Typeface&) = delete;
  Typeface& operator=(const Typeface&) = delete;
  ~Typeface();

  bool has(char32_t character) const;
  bool has_colours() const;
  // HarfBuzz measures this font in its design units.
  hb_font_t* font() const { return font_; }
  float units_per_em() const { return hb_face_get_upem(hb_font_get_face(font_)); }

  // `em` is in pixels, and `shift` moves the glyph right by a fraction of one.
  GlyphBitmap rasterise(uint32_t glyph, float em, float shift);

 private:
  int index_;
  hb_blob_t* blob_;
  hb_font_t* font_;
  FT_LibraryRec_* library_ = nullptr;
  FT_FaceRec_* face_ = nullptr;
  float em_ = 0;
};

// The files are opened as far down the list as a character has needed.
class FontStack {
 public:
  // The arguments are those of system_fonts().
  FontStack(bool semibold, const std::string& language);

  // Returns the first font that has the character, or the first of all if none has. An emoji prefers a font in colour.
  Typeface& font_for(char32_t character);

 private:
  Typeface* find(char32_t character, bool needs_colours);

  std::vector<FontFile> files_;
  std::vector<std::unique_ptr<Typeface>> opened_;
  std::unordered_map<char32_t, Typeface*> chosen_;
};

}  // namespace pinna::demo
