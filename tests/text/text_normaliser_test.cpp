#include "text/text_normaliser.h"

#include <doctest/doctest.h>

namespace pinna::test {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("more than a phrase is told from a misheard one") {
  const TextNormaliser normaliser;
  for (const auto& [heard, phrase] : Pairs{{" Don't stop.", "stop"},
                                           {" Unlock it", "lock it"},
                                           {" Volume up.", "volume"},
                                           {" Set it to 100.", "set it to ten"},
                                           {" Stopwatch", "stop"}}) {
    CHECK_MESSAGE(normaliser.goes_beyond(heard, phrase), heard);
  }
  for (const auto& [heard, phrase] : Pairs{{" Stop.", "stop"},
                                           {" Stops.", "stop"},
                                           {" Stop, stop.", "stop"},
                                           {" All mom.", "call mom"},
                                           {"", "go on"}}) {
    CHECK_FALSE_MESSAGE(normaliser.goes_beyond(heard, phrase), heard);
  }
}

TEST_CASE("spellings of a phrase have one key") {
  const TextNormaliser normaliser;
  for (const auto& [one, other] : Pairs{{" Dim to twenty-one percent!", "DIM TO 21%"},
                                        {"speed one point five", "Speed 1.5."},
                                        {"Stufe 1,5", "Stufe 1.5"},
                                        {"set minus five", "set -5"},
                                        {"set \u22125", "set -5"},
                                        {"play C sharp", "play C#"},
                                        {"channel one two", "Channel 1, 2."},
                                        {"wake me at seven thirty", "wake me at 7:30"},
                                        {"pay 1,000", "pay 1000"},
                                        {"F-16", "F16"},
                                        {"don’t auto-pilot", "don't autopilot"},
                                        {"ВКЛЮЧИ СВЕТ", " Включи свет."},
                                        {"IŞIĞI İNDİR", "ışığı indir"},
                                        {"ΑΝΟΙΞΕ ΤΟ ΦΩΣ", "άνοιξε το φως"},
                                        {"GRÖSSER", "größer"},
                                        {"cafe\u0301", "caf\u00e9"},
                                        {"\u1107\u116e\u11af", "\ubd88"},
                                        {"频道５。", "频道5"}}) {
    CHECK(normaliser.key(one) == normaliser.key(other));
  }
  CHECK(normaliser.key("...").empty());
  CHECK(normaliser.key("").empty());
}

TEST_CASE("phrases that are spoken differently have different keys") {
  const TextNormaliser normaliser;
  for (const auto& [one, other] : Pairs{{"speed 1.5", "speed 15"},
                                        {"speed 1.5", "speed 1 5"},
                                        {"speed .5", "speed 5"},
                                        {"set -5", "set 5"},
                                        {"play C#", "play C"},
                                        {"open C++", "open C"},
                                        {"channel one two", "channel twelve"},
                                        {"1/2", "1 2"},
                                        {"type @", "type &"},
                                        {"schön", "schon"}}) {
    CHECK(normaliser.key(one) != normaliser.key(other));
  }
}

TEST_CASE("a phrase is spelt as a transcript would have it") {
  const TextNormaliser normaliser;
  CHECK(normaliser.spellings("O\u0308FFNE 5.") ==
        std::vector<std::string>{"Öffne five", "Öffne 5", "ÖFFNE 5", "öffne five", "öffne 5"});
  CHECK(normaliser.spellings("where am i").front() == "Where am I");
  CHECK(normaliser.spellings("ΦΩΣ").back() == "φως");
  CHECK(normaliser.spellings("İNDİR").back() == "indir");
  for (const char* text : {"开灯", "「ライト」", "3号灯", "เปิดไฟ"}) CHECK(normaliser.is_unspaced(text));
  for (const char* text : {"불 켜", "बत्ती जलाओ", "ჩართე", "“lights”", "5"}) CHECK(!normaliser.is_unspaced(text));
}

}  // namespace
}  // namespace pinna::test
