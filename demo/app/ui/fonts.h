// The system's fonts. An atlas of every Chinese character would take a second to make, so it holds only the characters
// that have been asked for, and is made again on another thread when there are new ones.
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
  using Characters = std::bitset<0x10000>;  // Dear ImGui's have 16 bits

  struct Request {
    float scale = 1;
    std::string language;  // decides the shapes of the characters that China, Japan and Korea share
    std::array<Characters, text_style_count> characters;
  };

  explicit Fonts(float scale);

  // The font of a style, which will soon have the characters of `text` if it lacks them.
  ImFont* font(TextStyle style, std::string_view text = {});
  void set_scale(float scale);
  void set_language(const std::string& language);

  // Between frames. Returns whether there is a new atlas.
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

// Those of the current Dear ImGui context, whose user data they are.
inline Fonts& fonts() { return *static_cast<Fonts*>(ImGui::GetIO().UserData); }

}  // namespace pinna::demo
