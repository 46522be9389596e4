#include "text/script.h"

#include <doctest/doctest.h>

#include "core/error.h"

namespace pinna::test {
namespace {

std::string listed(std::string_view script) {
  std::string list;
  for (const ScriptWord& word : split_script(script)) list += concat(word.line, word.text, "|");
  return list;
}

// Writes each label's text, or a star for a wildcard, and then the bytes that it stands for.
std::string spelling(std::string_view word) {
  const LabelVocabulary vocabulary({"", " ", "'", "E", "F", "N", "R", "S", "T"}, 0);
  std::string list;
  for (const auto& [label, from, to] : spell_word(word, vocabulary)) {
    list += concat(label == wildcard_label ? "*" : vocabulary.text(label), "=", word.substr(from, to - from), " ");
  }
  return list;
}

TEST_CASE("a script keeps its spelling, punctuation and line numbers") {
  CHECK(listed("\ufeff— Well,\t“no” — sir!\r\n\r\n***\rOui ?\n") == "1 — Well,|1 “no” —|1 sir!|3 ***|4 Oui ?|");
  CHECK(listed("你好。Hi") == "1 你|1好。|1Hi|");
  CHECK(listed("10\u00a0km") == "1 10|1 km|");
  CHECK(listed(" \n\n").empty());
}

TEST_CASE("letters outside the alphabet become wildcards, and punctuation is left out") {
  CHECK(spelling(" 'Søren's'") == "S=S *=ø R=r E=e N=n '=' S=s ");
  CHECK(spelling(" F-16%,") == "F=F *=16% ");
  CHECK(spelling(" fe\u0301te") == "F=f E=e\u0301 T=t E=e ");
  CHECK(spelling(" ***").empty());
}

TEST_CASE("letters share the time of their label, and last until the next one") {
  const std::vector<TimedBytes> parts{{{1, 2}, 100, 120, 0.5F}, {{3, 5}, 200, 300, std::nullopt}};
  const Word word = time_word(" F-16,", parts);
  std::string letters;
  for (const Letter& letter : word.letters) letters += concat(letter.text, ":", letter.from_ms, "-", letter.to_ms, " ");
  CHECK(letters == "F:100-200 1:200-250 6:250-300 ");
  CHECK(word.from_ms == 100);
  CHECK(word.to_ms == 300);
  CHECK(word.probability == 0.5F);
}

}  // namespace
}  // namespace pinna::test
