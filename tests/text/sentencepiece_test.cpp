#include "text/sentencepiece.h"

#include <doctest/doctest.h>

namespace pinna::test {
namespace {

TEST_CASE("SentencePiece merges the pair with the lowest id first") {
  const std::vector<std::string> pieces = {"<unk>", "bc", "ab", "▁a", "▁abc", "▁", "a", "b", "c", "é", "<blank>"};
  const SentencePiece tokenizer(pieces);
  CHECK(tokenizer.encode(" abc") == TokenIds{4});
  CHECK(tokenizer.encode("abc ab") == TokenIds{6, 1, 5, 2});
  CHECK(tokenizer.encode(" Abé?") == TokenIds{5, 2, 9});
  CHECK(tokenizer.codec().decode(TokenIds{0, 4, 9, 10, 11}) == " abcé");
}

TEST_CASE("SentencePiece spells a character that it lacks in bytes, if it has those") {
  const std::vector<std::string> pieces = {"<0xC3>", "<0xA9>", "a", "<"};
  const SentencePiece tokenizer(pieces);
  CHECK(tokenizer.encode("aé<") == TokenIds{2, 0, 1, 3});
  CHECK(tokenizer.codec().decode(TokenIds{2, 0, 1}) == "aé");
}

}  // namespace
}  // namespace pinna::test
