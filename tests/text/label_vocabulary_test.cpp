#include "text/label_vocabulary.h"

#include <doctest/doctest.h>

namespace pinna {
namespace {

// Shows each label, and the part of the text that it stands for.
std::string spelling_of(const LabelVocabulary& vocabulary, std::string_view text) {
  std::string shown;
  for (const auto& [label, from, to] : vocabulary.spell(text)) {
    shown.append(vocabulary.text(label)).append("=").append(text.substr(from, to - from)).append(";");
  }
  return shown;
}

TEST_CASE("letters are spelt in any case and form, and what the alphabet lacks is left out") {
  const LabelVocabulary letters({"", " ", "A", "E", "S", "'", "Ä", "F", "I"}, 0);
  CHECK(letters.separator() == 1);
  CHECK(spelling_of(letters, " As,\t7 sé! ") == "A=A;S=s; =;S=s;E=é;");
  CHECK(spelling_of(letters, "a’s") == "A=a;'=’;S=s;");
  CHECK(spelling_of(letters, "äa\u0308") == "Ä=ä;Ä=a\u0308;");
  CHECK(spelling_of(letters, "ßﬁ") == "S=ß;S=ß;F=ﬁ;I=ﬁ;");
  CHECK(spelling_of(letters, "a-e") == "A=a; =;E=e;");
  CHECK(spelling_of(letters, "語\xff").empty());

  CHECK(letters.key("Sea's - safe.") == " seas safe");
  CHECK(letters.can_spell("Sea's café!") == false);
  CHECK(letters.can_spell("Sea's safé!"));
  CHECK(letters.can_spell("sea 7") == false);
}

TEST_CASE("subwords are spelt longest first, in the text's own case") {
  const LabelVocabulary subwords({" ", " the", " The", "re", "r", "e", "t", "h", ".", ""}, 9);
  CHECK(!subwords.separator());
  CHECK(spelling_of(subwords, "There the.") == " The=The;re=re; the=the;.=.;");
  CHECK(spelling_of(subwords, "he") == " =;h=h;e=e;");
  CHECK(subwords.key(2) + subwords.key(3) + subwords.key(8) == subwords.key("There."));
}

}  // namespace
}  // namespace pinna
