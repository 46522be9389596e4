#include "demo/app/text/text_layout.h"

#include <fribidi.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "demo/app/state/text_units.h"

namespace pinna::demo {
namespace {

bool is_shared(hb_script_t script) {
  return script == HB_SCRIPT_COMMON || script == HB_SCRIPT_INHERITED || script == HB_SCRIPT_UNKNOWN;
}

// A grapheme takes its direction, its script and its font from its first character.
class Typesetter {
 public:
  Typesetter(const std::string& text, const LayoutOptions& options, TextLayout& layout)
      : text_(text), options_(options), layout_(layout), graphemes_(layout.graphemes) {
    for (const size_t offset : grapheme_offsets(text)) {
      graphemes_.push_back({offset});
      characters_.push_back(offset < text.size() ? utf8::unchecked::peek_next(text.data() + offset) : U'\n');
    }
    starts_cluster_.resize(graphemes_.size());
  }

  void find_directions() {
    const int count = std::ssize(characters_);
    types_.resize(count);
    levels_.resize(count);
    std::vector<FriBidiBracketType> brackets(count);
    fribidi_get_bidi_types(characters_.data(), count, types_.data());
    // The lines of a subtitle are one paragraph, so a line feed separates them only as a tab would.
    std::ranges::replace(types_, FriBidiCharType{FRIBIDI_TYPE_BS}, FriBidiCharType{FRIBIDI_TYPE_SS});
    fribidi_get_bracket_types(characters_.data(), count, types_.data(), brackets.data());
    // The interface is in English, so its sentences run to the right even if they start with an Arabic name.
    direction_ = options_.align == Align::left ? FRIBIDI_PAR_LTR : FRIBIDI_PAR_ON;
    if (fribidi_get_par_embedding_levels_ex(types_.data(), brackets.data(), count, &direction_, levels_.data()) == 0)
      throw std::bad_alloc();
    layout_.is_right_to_left = direction_ == FRIBIDI_PAR_RTL;
  }

  void shape(FontStack& fonts) {
    for (size_t first = 0, end = 1; first < characters_.size(); first = end++) {
      if (characters_[first] < U' ') continue;
      Typeface& font = fonts.font_for(characters_[first]);
      hb_script_t script = script_of(first);
      for (; characters_[end] >= U' ' && levels_[end] == levels_[first] && &fonts.font_for(characters_[end]) == &font;
           ++end) {
        if (is_shared(script)) script = script_of(end);
        if (!is_shared(script_of(end)) && script_of(end) != script) break;
      }
      shape_run(first, end, font, script);
    }
  }

  void set_lines() {
    for (size_t first = 0, end = 0; first < characters_.size(); first = end) {
      end = end_of_line(first);
      set_line(first, end);
    }
  }

 private:
  hb_script_t script_of(size_t index) const {
    return hb_unicode_script(hb_unicode_funcs_get_default(), characters_[index]);
  }

  void shape_run(size_t first, size_t end, Typeface& font, hb_script_t script) {
    const bool is_right_to_left = FRIBIDI_LEVEL_IS_RTL(levels_[first]) != 0;
    hb_buffer_t* buffer = buffer_.get();
    hb_buffer_clear_contents(buffer);
    const size_t offset = graphemes_[first].offset;
    hb_buffer_add_utf8(buffer, text_.data(), std::ssize(text_), offset, graphemes_[end].offset - offset);
    hb_buffer_set_direction(buffer, is_right_to_left ? HB_DIRECTION_RTL : HB_DIRECTION_LTR);
    hb_buffer_set_script(buffer, script);
    // Inter's contextual alternates would show "->" as an arrow, and hide what a subtitle really says.
    const bool has_alternates = script != HB_SCRIPT_LATIN && !is_shared(script);
    const std::array features{hb_feature_t{HB_TAG('c', 'a', 'l', 't'), has_alternates, 0, UINT32_MAX},
                              hb_feature_t{HB_TAG('t', 'n', 'u', 'm'), options_.has_even_digits, 0, UINT32_MAX}};
    hb_shape(font.font(), buffer, features.data(), features.size());

    unsigned count = 0;
    const hb_glyph_info_t* infos = hb_buffer_get_glyph_infos(buffer, &count);
    const hb_glyph_position_t* positions = hb_buffer_get_glyph_positions(buffer, nullptr);
    const float unit = options_.em / font.units_per_em();
    const size_t first_glyph = layout_.glyphs.size();
    for (unsigned i = 0; i < count; ++i) {
      const size_t index = std::ranges::upper_bound(graphemes_, infos[i].cluster, {}, &TextLayout::Grapheme::offset) -
                           graphemes_.begin() - 1;
      float& width = graphemes_[index].width;
      layout_.glyphs.push_back(
          {&font, infos[i].codepoint, index, width + positions[i].x_offset * unit, positions[i].y_offset * unit});
      width += positions[i].x_advance * unit;
      starts_cluster_[index] = true;
    }
    share_cluster_widths(first, end);
    if (!is_right_to_left) return;
    // A cluster's glyphs are placed from its leftmost grapheme, which here is its last.
    for (size_t glyph = first_glyph; glyph < layout_.glyphs.size(); ++glyph) {
      size_t& index = layout_.glyphs[glyph].grapheme;
      while (index + 1 < end && !starts_cluster_[index + 1]) ++index;
    }
  }

  // A ligature covers several graphemes, and a caret can stand between them.
  void share_cluster_widths(size_t first, size_t end) {
    for (size_t next = first + 1; first < end; first = next++) {
      while (next < end && !starts_cluster_[next]) ++next;
      const float share = graphemes_[first].width / (next - first);
      for (size_t index = first; index < next; ++index) graphemes_[index].width = share;
    }
  }

  // A line takes the blanks at its end with it. A word that is too long for any line is cut between its clusters.
  size_t end_of_line(size_t first) const {
    size_t last_word = first;
    size_t last_cluster = first;
    float width = 0;
    for (size_t index = first;; ++index) {
      const char32_t character = characters_[index];
      if (character == U'\n') return index + 1;
      width += graphemes_[index].width;
      if (index == first || is_blank(character)) continue;
      if (starts_cluster_[index]) last_cluster = index;
      if (is_blank(characters_[index - 1]) || starts_word(characters_[index - 1], character)) last_word = index;
      if (options_.width > 0 && width > options_.width && last_cluster > first)
        return last_word > first ? last_word : last_cluster;
    }
  }

  void set_line(size_t first, size_t end) {
    float width = 0;
    float with_blanks = 0;
    for (size_t index = first; index < end; ++index) {
      with_blanks += graphemes_[index].width;
      if (!is_blank(characters_[index])) width = with_blanks;
    }
    std::vector<FriBidiStrIndex> order(end - first);
    std::iota(order.begin(), order.end(), first);
    if (fribidi_reorder_line(0, &types_[first], std::ssize(order), 0, direction_, &levels_[first], nullptr,
                             order.data()) == 0)
      throw std::bad_alloc();

    const bool is_at_right =
        options_.align == Align::right || (options_.align == Align::start && layout_.is_right_to_left);
    const float slack = options_.width > 0 ? options_.width - width : 0;
    float x = is_at_right ? slack : options_.align == Align::centre ? slack / 2 : 0;
    if (layout_.is_right_to_left) x -= with_blanks - width;
    for (const FriBidiStrIndex index : order) {
      TextLayout::Grapheme& grapheme = graphemes_[index];
      grapheme = {grapheme.offset, layout_.lines, x, grapheme.width, FRIBIDI_LEVEL_IS_RTL(levels_[index]) != 0};
      x += grapheme.width;
    }
    layout_.width = std::max(layout_.width, width);
    ++layout_.lines;
  }

  const std::string& text_;
  const LayoutOptions& options_;
  TextLayout& layout_;
  std::vector<TextLayout::Grapheme>& graphemes_;
  std::vector<FriBidiChar> characters_;
  std::vector<FriBidiCharType> types_;
  std::vector<FriBidiLevel> levels_;
  std::vector<bool> starts_cluster_;
  FriBidiParType direction_ = FRIBIDI_PAR_ON;
  std::unique_ptr<hb_buffer_t, decltype(&hb_buffer_destroy)> buffer_{hb_buffer_create(), hb_buffer_destroy};
};

float leading_edge(const TextLayout::Grapheme& grapheme) {
  return grapheme.left + (grapheme.is_right_to_left ? grapheme.width : 0);
}

}  // namespace

TextLayout::TextLayout(const std::string& text, FontStack& fonts, const LayoutOptions& options) {
  Typesetter typesetter(text, options, *this);
  typesetter.find_directions();
  typesetter.shape(fonts);
  typesetter.set_lines();
}

TextLayout::Span TextLayout::caret_at(size_t offset) const {
  const Grapheme& grapheme = *std::prev(std::ranges::upper_bound(graphemes, offset, {}, &Grapheme::offset));
  return {grapheme.line, leading_edge(grapheme), leading_edge(grapheme)};
}

size_t TextLayout::offset_at(int line, float x) const {
  const auto in_line = std::ranges::equal_range(graphemes, std::clamp(line, 0, lines - 1), {}, &Grapheme::line);
  return std::ranges::min(in_line, {}, [x](const Grapheme& grapheme) { return std::abs(leading_edge(grapheme) - x); })
      .offset;
}

std::vector<TextLayout::Span> TextLayout::spans_of(size_t from, size_t to) const {
  constexpr float touching = 0.01F;
  std::vector<Span> spans;
  for (auto next = std::ranges::lower_bound(graphemes, from, {}, &Grapheme::offset);
       next != graphemes.end() && next->offset < to; ++next) {
    const Span own{next->line, next->left, next->left + next->width};
    if (spans.empty() || spans.back().line != own.line || own.left > spans.back().right + touching ||
        own.right < spans.back().left - touching)
      spans.push_back(own);
    spans.back() = {own.line, std::min(spans.back().left, own.left), std::max(spans.back().right, own.right)};
  }
  return spans;
}

}  // namespace pinna::demo
