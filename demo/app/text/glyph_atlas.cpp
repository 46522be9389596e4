#include "demo/app/text/glyph_atlas.h"

#include <SDL_opengl.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/common/clock.h"

namespace pinna::demo {
namespace {

// The rest of a texture of 2048 by 2048 pixels is for Dear ImGui's own shapes.
constexpr int texture_width = 2048;
constexpr int area_width = 2040;
constexpr int area_height = 1920;
constexpr double seconds_per_frame = 0.0006;

}  // namespace

size_t GlyphAtlas::Hash::operator()(const Key& key) const {
  return std::hash<Typeface*>()(key.font) + key.glyph * size_t{4099} + static_cast<size_t>(16 * key.em + 4 * key.shift);
}

GlyphAtlas::GlyphAtlas(ImFontAtlas& texture)
    : texture_(texture), reserved_(texture.AddCustomRectRegular(area_width, area_height)) {
  texture.TexDesiredWidth = texture_width;
}

void GlyphAtlas::begin_frame() {
  if (is_full_) clear();
  seconds_left_ = sprites_.empty() ? INFINITY : seconds_per_frame;
  has_waiting_glyphs_ = false;
}

void GlyphAtlas::clear() {
  sprites_.clear();
  x_ = y_ = row_height_ = 0;
  is_full_ = false;
}

const GlyphAtlas::Sprite* GlyphAtlas::find(const Key& key) {
  if (const auto found = sprites_.find(key); found != sprites_.end()) return &found->second;
  const Clock::time_point start = Clock::now();
  const Sprite* sprite = seconds_left_ > 0 && !is_full_ ? add(key) : nullptr;
  seconds_left_ -= seconds_since(start);
  has_waiting_glyphs_ |= sprite == nullptr;
  return sprite;
}

// A sprite covers whole pixels of the screen, so it is never blended with its neighbours, and needs no border.
const GlyphAtlas::Sprite* GlyphAtlas::add(const Key& key) {
  const GlyphBitmap bitmap = key.font->rasterise(key.glyph, key.em, key.shift);
  if (bitmap.pixels.empty() || bitmap.width > area_width || bitmap.height > area_height) return &sprites_[key];
  if (x_ + bitmap.width > area_width) {
    x_ = 0;
    y_ += std::exchange(row_height_, 0);
  }
  is_full_ = y_ + bitmap.height > area_height;
  if (is_full_) return nullptr;

  const ImFontAtlasCustomRect& area = *texture_.GetCustomRectByIndex(reserved_);
  const int x = area.X + std::exchange(x_, x_ + bitmap.width + 1);
  const int y = area.Y + y_;
  row_height_ = std::max(row_height_, bitmap.height + 1);
  glBindTexture(GL_TEXTURE_2D, static_cast<GLuint>(intptr_t(texture_.TexID)));
  glTexSubImage2D(GL_TEXTURE_2D, 0, x, y, bitmap.width, bitmap.height, GL_RGBA, GL_UNSIGNED_BYTE, bitmap.pixels.data());
  const ImVec2 unit = texture_.TexUvScale;
  return &(sprites_[key] = {ImVec2(bitmap.left, -bitmap.top),
                            ImVec2(bitmap.left + bitmap.width, bitmap.height - bitmap.top),
                            {x * unit.x, y * unit.y},
                            {(x + bitmap.width) * unit.x, (y + bitmap.height) * unit.y},
                            bitmap.has_colours});
}

}  // namespace pinna::demo
