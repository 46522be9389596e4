#include "demo/app/ui/fonts.h"

#include <fontconfig/fontconfig.h>
#include <ft2build.h>
#include <imgui_freetype.h>
#include <utf8.h>
#include FT_FREETYPE_H

#include <cmath>
#include <list>
#include <utility>
#include <vector>

#include "demo/app/state/worker.h"

namespace pinna::demo {
namespace {

struct Face {
  float em;
  int weight;
};

constexpr std::array<Face, text_style_count> faces{{{14, FC_WEIGHT_REGULAR},
                                                    {12.5F, FC_WEIGHT_REGULAR},
                                                    {14, FC_WEIGHT_SEMIBOLD},
                                                    {17, FC_WEIGHT_REGULAR},
                                                    {19, FC_WEIGHT_SEMIBOLD},
                                                    {28, FC_WEIGHT_SEMIBOLD}}};

using FontList = std::unique_ptr<FcFontSet, decltype(&FcFontSetDestroy)>;

// Returns the installed fonts, with Fontconfig's best match first.
FontList installed_fonts(int weight, const std::string& language) {
  FcPattern* pattern = FcNameParse(reinterpret_cast<const FcChar8*>("Inter,sans-serif"));
  FcPatternAddInteger(pattern, FC_WEIGHT, weight);
  if (!language.empty()) FcPatternAddString(pattern, FC_LANG, reinterpret_cast<const FcChar8*>(language.c_str()));
  FcConfigSubstitute(nullptr, pattern, FcMatchPattern);
  FcDefaultSubstitute(pattern);
  FcResult result{};
  FontList list(FcFontSort(nullptr, pattern, FcTrue, nullptr, &result), FcFontSetDestroy);
  FcPatternDestroy(pattern);
  return list;
}

// Returns a font's line height divided by its em size, or 0 if the font cannot be used. Dear ImGui sizes a font by its
// line height, but two fonts look alike in size when their ems are equal.
float line_per_em(const char* path, int index) {
  FT_Library library = nullptr;
  FT_Face face = nullptr;
  if (FT_Init_FreeType(&library) != 0) return 0;
  const bool usable = FT_New_Face(library, path, index, &face) == 0 && FT_IS_SCALABLE(face) && !FT_HAS_COLOR(face);
  const float ratio = usable ? static_cast<float>(face->ascender - face->descender) / face->units_per_EM : 0;
  FT_Done_FreeType(library);
  return ratio;
}

// Takes each character from the first installed font that has it. `ranges` must last until the atlas is built.
void add_style(ImFontAtlas& atlas, const FcFontSet* installed, float em, const Fonts::Characters& characters,
               std::list<std::vector<ImWchar>>& ranges) {
  std::vector<ImWchar> missing;
  for (size_t character = 1; character < characters.size(); ++character) {
    if (characters[character]) missing.push_back(character);
  }
  ImFontConfig config;
  for (int i = 0; installed != nullptr && i < installed->nfont && !missing.empty(); ++i) {
    FcChar8* file = nullptr;
    FcCharSet* has = nullptr;
    if (FcPatternGetString(installed->fonts[i], FC_FILE, 0, &file) != FcResultMatch ||
        FcPatternGetCharSet(installed->fonts[i], FC_CHARSET, 0, &has) != FcResultMatch) {
      continue;
    }
    FcPatternGetInteger(installed->fonts[i], FC_INDEX, 0, &config.FontNo);
    std::vector<ImWchar>& taken = ranges.emplace_back();
    for (const ImWchar character : missing) {
      if (FcCharSetHasChar(has, character)) taken.insert(taken.end(), {character, character});
    }
    const char* path = reinterpret_cast<const char*>(file);
    const float ratio = taken.empty() ? 0 : line_per_em(path, config.FontNo);
    if (ratio <= 0) continue;
    taken.push_back(0);
    atlas.AddFontFromFileTTF(path, std::round(em * ratio), &config, taken.data());
    std::erase_if(missing, [has](ImWchar character) { return FcCharSetHasChar(has, character); });
    config.MergeMode = true;
  }
  if (!config.MergeMode) atlas.AddFontDefault();  // This is for a system without any usable font.
}

std::unique_ptr<ImFontAtlas> build_atlas(const Fonts::Request& request) {
  auto atlas = std::make_unique<ImFontAtlas>();
  atlas->FontBuilderIO = ImGuiFreeType::GetBuilderForFreeType();
  atlas->FontBuilderFlags = ImGuiFreeTypeBuilderFlags_LightHinting;
  const FontList regular = installed_fonts(FC_WEIGHT_REGULAR, request.language);
  const FontList bold = installed_fonts(FC_WEIGHT_SEMIBOLD, request.language);
  std::list<std::vector<ImWchar>> ranges;
  for (size_t style = 0; style < text_style_count; ++style) {
    const FontList& installed = faces[style].weight == FC_WEIGHT_REGULAR ? regular : bold;
    add_style(*atlas, installed.get(), faces[style].em * request.scale, request.characters[style], ranges);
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
