#include "decoding/repetition.h"

#include <doctest/doctest.h>

#include "support/word_codec.h"

namespace pinna::test {
namespace {

TEST_CASE("repeats are a loop only if they ran out of room or outran speech") {
  const TextCodec codec = word_codec();
  Hypothesis repeats{.tokens = codec.encode(" he said"), .ended = true};
  for (int repeat = 0; repeat < 6; ++repeat) {
    std::ranges::copy(codec.encode(" one two three four"), std::back_inserter(repeats.tokens));
    repeats.tokens.push_back(special_token);
  }
  CHECK(start_of_final_repeats(repeats, codec) == 7U);
  CHECK(!start_of_final_repeats({.tokens = codec.encode(" a b c d e f g h i j k l m")}, codec));
  CHECK(has_long_run_of_repeats(repeats, codec));
  CHECK(!outruns_speech(repeats, codec, 9000));
  CHECK(outruns_speech(repeats, codec, 300));
  repeats.ended = false;
  CHECK(outruns_speech(repeats, codec, 9000));
}

TEST_CASE("a sentence of the history is found, wherever its timestamps were") {
  const TextCodec codec = word_codec();
  TokenIds history = codec.encode(" a b c d e f g h i j k l m");
  history.insert(history.begin() + 6, special_token);
  CHECK(repeats_history({.tokens = codec.encode(" z b c d e f g h i j k l m")}, history, codec));
  CHECK(!repeats_history({.tokens = codec.encode(" z b c d e f z h i j k l m")}, history, codec));
}

TEST_CASE("the compression ratio is zlib's") {
  CHECK(compression_ratio(std::string(100, 'a')) == doctest::Approx(100.0 / 12));
}

}  // namespace
}  // namespace pinna::test
