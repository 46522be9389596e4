// Builds Dear ImGui's font atlas from the system's fonts. An atlas of every Chinese character would take a second to
// build, so it holds only the characters that have been asked for, and is rebuilt on another thread when new ones
// appear.
#pragma once

#include <imgui.h>

#include <array>
#include <bitset>
#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <string_view>

namespace pinna::demo {

enum class TextStyle { body, small, strong, reading, title, headline };
constexpr size_t text_style_count = 6;

class Fonts {
 public:
  using Characters = std::bitset<0x10000>;  // Dear ImGui's characters have 16 bits.

  struct Request {
    float scale = 1;
    std::string language;  // The language decides the glyphs of the characters that Chinese, Japanese and Korean share.
    std::array<Characters, text_style_count> characters;
  };

  explicit Fonts(float scale);

  // Returns the font of a style. If the font lacks characters of `text`, they are added in the next atlas.
  ImFont* font(TextStyle style, std::string_view text = {});
  void set_scale(float scale);
  void set_language(const std::string& language);

  // Call this between frames. It returns whether there is a new atlas.
  bool update();

  ImFontAtlas* atlas() const { return atlas_.get(); }
  float scale() const { return atlas_scale_; }
  uint64_t generation() const { return generation_; }
  bool busy() const { return outdated_ || next_.valid(); }

 private:
  Request wanted_;
  bool outdated_ = false;
  std::unique_ptr<ImFontAtlas> atlas_;
  float atlas_scale_;
  uint64_t generation_ = 0;
  std::future<std::unique_ptr<ImFontAtlas>> next_;
  float next_scale_ = 1;
};

// Returns the fonts of the current Dear ImGui context, which keeps them as its user data.
inline Fonts& fonts() { return *static_cast<Fonts*>(ImGui::GetIO().UserData); }

}  // namespace pinna::demo
