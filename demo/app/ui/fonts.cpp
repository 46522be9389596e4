#include "demo/app/ui/fonts.h"

#include <ft2build.h>
#include <imgui_freetype.h>
#include <utf8.h>
#include FT_FREETYPE_H

#include <cmath>
#include <list>
#include <utility>
#include <vector>

#include "demo/app/platform/system_fonts.h"
#include "demo/app/state/worker.h"

namespace pinna::demo {
namespace {

struct Face {
  float em;
  bool semibold;
};

constexpr std::array<Face, text_style_count> faces{
    {{14, false}, {12.5F, false}, {14, true}, {17, false}, {19, true}, {28, true}}};

// Tells which characters a font has, and how tall its lines are.
class FontProbe {
 public:
  explicit FontProbe(const FontFile& font) {
    if (FT_Init_FreeType(&library_) == 0) FT_New_Face(library_, font.path.c_str(), font.index, &face_);
  }
  FontProbe(const FontProbe&) = delete;
  FontProbe& operator=(const FontProbe&) = delete;
  ~FontProbe() { FT_Done_FreeType(library_); }

  // A font that Dear ImGui cannot use has no characters.
  bool has(ImWchar character) const {
    return face_ != nullptr && FT_IS_SCALABLE(face_) && !FT_HAS_COLOR(face_) &&
           FT_Get_Char_Index(face_, character) != 0;
  }

  // Dear ImGui sizes a font by its line height, but two fonts look alike in size when their ems are equal.
  float line_per_em() const { return static_cast<float>(face_->ascender - face_->descender) / face_->units_per_EM; }

 private:
  FT_Library library_ = nullptr;
  FT_Face face_ = nullptr;
};

// Takes each character from the first installed font that has it. `ranges` must last until the atlas is built.
void add_style(ImFontAtlas& atlas, const std::vector<FontFile>& installed, float em,
               const Fonts::Characters& characters, std::list<std::vector<ImWchar>>& ranges) {
  std::vector<ImWchar> missing;
  for (size_t character = 1; character < characters.size(); ++character) {
    if (characters[character]) missing.push_back(character);
  }
  ImFontConfig config;
  for (const FontFile& font : installed) {
    if (missing.empty()) break;
    const FontProbe probe(font);
    std::vector<ImWchar>& taken = ranges.emplace_back();
    for (const ImWchar character : missing) {
      if (probe.has(character)) taken.insert(taken.end(), {character, character});
    }
    if (taken.empty() || probe.line_per_em() <= 0) continue;
    taken.push_back(0);
    config.FontNo = font.index;
    atlas.AddFontFromFileTTF(font.path.c_str(), std::round(em * probe.line_per_em()), &config, taken.data());
    std::erase_if(missing, [&](ImWchar character) { return probe.has(character); });
    config.MergeMode = true;
  }
  if (!config.MergeMode) atlas.AddFontDefault();  // This is for a system without any usable font.
}

std::unique_ptr<ImFontAtlas> build_atlas(const Fonts::Request& request) {
  auto atlas = std::make_unique<ImFontAtlas>();
  atlas->FontBuilderIO = ImGuiFreeType::GetBuilderForFreeType();
  atlas->FontBuilderFlags = ImGuiFreeTypeBuilderFlags_LightHinting;
  const std::vector<FontFile> regular = system_fonts(false, request.language);
  const std::vector<FontFile> bold = system_fonts(true, request.language);
  std::list<std::vector<ImWchar>> ranges;
  for (size_t style = 0; style < text_style_count; ++style) {
    add_style(*atlas, faces[style].semibold ? bold : regular, faces[style].em * request.scale,
              request.characters[style], ranges);
  }
  unsigned char* pixels = nullptr;
  atlas->GetTexDataAsRGBA32(&pixels, nullptr, nullptr);  // Asking for the pixels builds the atlas.
  atlas->ClearInputData();
  return atlas;
}

}  // namespace

Fonts::Fonts(float scale) : atlas_scale_(scale) {
  wanted_.scale = scale;
  for (Characters& characters : wanted_.characters) {
    for (char32_t character = U' '; character <= U'~'; ++character) characters.set(character);
    for (const char32_t character : std::u32string_view(U"\u00b7\u00d7\u2013\u2019\u201c\u201d\u2026"))
      characters.set(character);
  }
  atlas_ = build_atlas(wanted_);
}

ImFont* Fonts::font(TextStyle style, std::string_view text) {
  Characters& characters = wanted_.characters[static_cast<size_t>(style)];
  if (utf8::is_valid(text.begin(), text.end())) {  // A file's name may not be valid UTF-8.
    for (const char* next = text.data(); next != text.data() + text.size();) {
      const char32_t character = utf8::unchecked::next(next);
      if (character < U' ' || character >= characters.size() || characters[character]) continue;
      characters.set(character);
      outdated_ = true;
    }
  }
  return atlas_->Fonts[static_cast<int>(style)];
}

void Fonts::set_scale(float scale) { outdated_ |= std::exchange(wanted_.scale, scale) != scale; }

void Fonts::set_language(const std::string& language) {
  const char* tag = language == "ja"    ? "ja"
                    : language == "ko"  ? "ko"
                    : language == "zh"  ? "zh-cn"
                    : language == "yue" ? "zh-hk"
                                        : nullptr;
  if (tag != nullptr) outdated_ |= std::exchange(wanted_.language, tag) != tag;
}

bool Fonts::update() {
  const bool arrived = is_ready(next_);
  if (arrived) {
    atlas_ = next_.get();
    atlas_scale_ = next_scale_;
    ++generation_;
  }
  if (!next_.valid() && std::exchange(outdated_, false)) {
    next_scale_ = wanted_.scale;
    next_ = std::async(std::launch::async, build_atlas, wanted_);
  }
  return arrived;
}

}  // namespace pinna::demo
