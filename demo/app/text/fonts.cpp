#include "demo/app/text/fonts.h"

#include <utf8.h>

#include <array>
#include <cmath>
#include <utility>

namespace pinna::demo {
namespace {

struct Style {
  float em;
  float line_height;
  bool semibold = false;
  bool has_even_digits = false;
};

constexpr auto styles = std::to_array<Style>({
    {14, 18},                  // body
    {12.5F, 16},               // small
    {12.5F, 16, false, true},  // time
    {14, 18, true},            // strong
    {17, 28},                  // reading
    {13.5F, 19},               // caption
    {8, 11},                   // small_caption
    {19, 24, true},            // title
    {28, 34, true},            // headline
});

constexpr size_t most_kept_texts = 600;
// A baseline this many ems below the middle of a line centres its capitals.
constexpr float baseline_drop = 0.36F;
// Small text is placed to a third of a pixel, which keeps the gaps between its letters even.
constexpr float shifts_per_pixel = 3;
constexpr float largest_shifted_em = 24;

}  // namespace

// Listing the system's fonts takes longer than a frame may, so it is done before the first one.
Fonts::Fonts(ImFontAtlas& texture) : atlas_(texture) {
  for (const bool semibold : {false, true}) stack(semibold);
}

FontStack& Fonts::stack(bool semibold) {
  return stacks_.try_emplace({semibold, language_}, semibold, language_).first->second;
}

void Fonts::begin_frame(float scale, float pixel_ratio) {
  const bool is_resized = std::exchange(scale_, scale) != scale;
  if (is_resized) atlas_.clear();
  if (std::exchange(language_, next_language_) != next_language_ || is_resized) texts_.clear();
  if (texts_.size() > most_kept_texts)
    std::erase_if(texts_, [this](const auto& entry) { return entry.second.last_frame != frame_; });
  pixel_ratio_ = pixel_ratio;
  ++frame_;
  atlas_.begin_frame();
}

void Fonts::set_language(const std::string& language) {
  if (language == "ja" || language == "ko") next_language_ = language;
  if (language == "zh") next_language_ = "zh-cn";
  if (language == "yue") next_language_ = "zh-hk";
}

const Text& Fonts::lay_out(std::string_view text, TextStyle style, float width, Align align) {
  const std::array settings{static_cast<float>(style), width, static_cast<float>(align)};
  std::string key(reinterpret_cast<const char*>(settings.data()), sizeof settings);
  key += text;
  auto found = texts_.find(key);
  if (found == texts_.end()) {
    const Style& look = styles[static_cast<size_t>(style)];
    const LayoutOptions options{look.em * scale_, width, align, look.has_even_digits};
    // A file's name may not be valid UTF-8.
    Text made{{utf8::replace_invalid(text), stack(look.semibold), options},
              options.em,
              std::round(look.line_height * scale_)};
    found = texts_.emplace(std::move(key), std::move(made)).first;
  }
  found->second.last_frame = frame_;
  return found->second;
}

void Fonts::draw(const Text& text, ImVec2 origin, ImU32 tint, const Highlight& highlight) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const float em = text.em * pixel_ratio_;
  const float shifts = em <= largest_shifted_em ? shifts_per_pixel : 1;
  const float first_baseline = origin.y + text.line_height / 2 + baseline_drop * text.em;
  const ImU32 ink = ImGui::GetColorU32(tint);
  for (const TextLayout::Glyph& glyph : text.glyphs) {
    const TextLayout::Grapheme& grapheme = text.graphemes[glyph.grapheme];
    const float steps = std::round((origin.x + grapheme.left + glyph.x) * pixel_ratio_ * shifts);
    const float x = std::floor(steps / shifts);
    const float y = std::round((first_baseline + grapheme.line * text.line_height) * pixel_ratio_) -
                    std::round(glyph.y * pixel_ratio_);
    const GlyphAtlas::Sprite* sprite = atlas_.find({glyph.font, glyph.id, em, (steps - x * shifts) / shifts});
    if (sprite == nullptr || sprite->min.x == sprite->max.x) continue;
    const bool is_highlighted = grapheme.offset >= highlight.from && grapheme.offset < highlight.to;
    const ImU32 own = is_highlighted ? highlight.tint : ink;
    list.PrimReserve(6, 4);
    list.PrimRectUV({(x + sprite->min.x) / pixel_ratio_, (y + sprite->min.y) / pixel_ratio_},
                    {(x + sprite->max.x) / pixel_ratio_, (y + sprite->max.y) / pixel_ratio_}, sprite->uv_min,
                    sprite->uv_max, sprite->has_colours ? own | ~IM_COL32_A_MASK : own);
  }
}

}  // namespace pinna::demo
