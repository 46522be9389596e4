#include "demo/app/state/languages.h"

#include <algorithm>
#include <string_view>

#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr pinna_model_info usual_model{
    .languages =
        "af sq am ar hy as az ba eu be bn bs br bg ca zh hr cs da nl en et fo fi fr gl ka de el gu ht ha haw he hi "
        "hu is id it ja jw kn kk km ko lo la lv ln lt lb mk mg ms ml mt mi mr mn my ne no nn oc ps fa pl pt pa ro "
        "ru sa sr sn sd si sk sl so es su sw sv tl tg ta tt te th bo tr tk uk ur uz vi cy yi yo",
    .language_names =
        "afrikaans, albanian, amharic, arabic, armenian, assamese, azerbaijani, bashkir, basque, belarusian, "
        "bengali, bosnian, breton, bulgarian, catalan, chinese, croatian, czech, danish, dutch, english, estonian, "
        "faroese, finnish, french, galician, georgian, german, greek, gujarati, haitian creole, hausa, hawaiian, "
        "hebrew, hindi, hungarian, icelandic, indonesian, italian, japanese, javanese, kannada, kazakh, khmer, "
        "korean, lao, latin, latvian, lingala, lithuanian, luxembourgish, macedonian, malagasy, malay, malayalam, "
        "maltese, maori, marathi, mongolian, myanmar, nepali, norwegian, nynorsk, occitan, pashto, persian, polish, "
        "portuguese, punjabi, romanian, russian, sanskrit, serbian, shona, sindhi, sinhala, slovak, slovenian, "
        "somali, spanish, sundanese, swahili, swedish, tagalog, tajik, tamil, tatar, telugu, thai, tibetan, "
        "turkish, turkmen, ukrainian, urdu, uzbek, vietnamese, welsh, yiddish, yoruba"};

}  // namespace

std::vector<Language> languages_of(const pinna_model_info& model) {
  const std::vector<std::string_view> codes = split(model.languages, " ");
  const std::vector<std::string_view> names = split(model.language_names, ",");
  std::vector<Language> languages;
  languages.reserve(codes.size());
  for (size_t i = 0; i < codes.size(); ++i)
    languages.push_back({std::string(codes[i]), capitalised(trimmed(names.at(i)))});
  std::ranges::sort(languages, {}, &Language::name);
  return languages;
}

const std::vector<Language>& usual_languages() {
  static const std::vector<Language> languages = languages_of(usual_model);
  return languages;
}

}  // namespace pinna::demo
