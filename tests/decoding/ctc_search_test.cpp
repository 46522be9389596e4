#include "decoding/ctc_search.h"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

namespace pinna {
namespace {

constexpr std::string_view ctc_alphabet = "_|abcde";

LabelVocabulary ctc_letters() { return {{"", " ", "A", "B", "C", "D", "E"}, 0}; }

// Each frame is sure of its label in `best`. Where `second` has one too, that is `margin` nats less likely.
CtcLogprobs frames_saying(std::string_view best, std::string_view second = "", float margin = 0) {
  constexpr float unlikely = -30;
  CtcLogprobs logprobs{.labels = std::ssize(ctc_alphabet), .from_ms = 1000, .step_ms = 20};
  for (size_t frame = 0; frame < best.size(); ++frame) {
    for (const char label : ctc_alphabet) {
      const bool is_second = frame < second.size() && label == second[frame];
      logprobs.values.push_back(label == best[frame] ? 0 : is_second ? -margin : unlikely);
    }
  }
  return logprobs;
}

std::string boosted_text(const CtcLogprobs& logprobs, const std::vector<std::string>& keys) {
  const LabelVocabulary vocabulary = ctc_letters();
  return collapse_ctc_path(BiasedCtcSearch(keys, vocabulary).best_path(logprobs), logprobs, vocabulary).text;
}

TEST_CASE("a CTC path collapses to words with times") {
  const CtcLogprobs logprobs = frames_saying("|_aa_ab||_|cd__|");
  const Segment segment = collapse_ctc_path(greedy_ctc_path(logprobs), logprobs, ctc_letters());
  CHECK(segment.text == " AAB CD");
  REQUIRE(segment.words.size() == 2);
  CHECK(segment.tokens.size() == 5);
  CHECK(segment.words[0].text == " AAB");
  CHECK(segment.words[0].from_ms == 1040);
  CHECK(segment.words[0].to_ms == 1140);
  CHECK(segment.words[1].from_ms == 1220);
  CHECK(segment.to_ms == 1260);

  const CtcLogprobs silence = frames_saying("__|_");
  CHECK(collapse_ctc_path(greedy_ctc_path(silence), silence, ctc_letters()).text.empty());
}

TEST_CASE("a key's probability is the sum over every path that spells it") {
  const LabelVocabulary subwords({"", " ", "a", "B", " ab", "ba", "."}, 0);
  constexpr int frames = 5;
  CtcLogprobs logprobs{.labels = subwords.size(), .step_ms = 20};
  std::mt19937 random(1);
  while (logprobs.frames() < frames) logprobs.values.push_back(-1 - static_cast<float>(random() % 200) / 100);

  std::map<std::string, double> sums;
  for (int number = 0; number < std::pow(subwords.size(), frames); ++number) {
    std::string letters;
    double logprob = 0;
    for (int frame = 0, rest = number, previous = -1; frame < frames; ++frame, rest /= subwords.size()) {
      const int label = rest % subwords.size();
      if (label != previous) letters += subwords.key(label);
      logprob += logprobs.frame(frame)[label];
      previous = label;
    }
    std::erase(letters, ' ');
    sums[letters] += std::exp(logprob);
  }
  for (const char* letters : {"", "a", "aa", "abab", "abba", "bab"}) {
    CHECK(ctc_key_logprob(letters, logprobs, subwords) == doctest::Approx(std::log(sums.at(letters))));
  }
  CHECK(std::isinf(ctc_key_logprob("aaaa", logprobs, subwords)));
}

TEST_CASE("a boosted phrase wins a close call, but only as whole words") {
  const auto close_call = [](std::string_view best, std::string_view second) { return frames_saying(best, second, 2); };
  CHECK(boosted_text(close_call("abcd", "   e"), {" cab"}) == " ABCD");
  CHECK(boosted_text(close_call("abcd", "   e"), {" abce"}) == " ABCE");
  CHECK(boosted_text(close_call("abcd|abcd|", "   e    e"), {" abce"}) == " ABCE ABCE");
  CHECK(boosted_text(close_call("ab|_|cd", "      e"), {" ab ce"}) == " AB CE");
  CHECK(boosted_text(close_call("ab|cdab", "      e"), {" ab e", " cdae"}) == " AB CDAE");

  CHECK(boosted_text(close_call("abcda", "   e"), {" abce"}) == " ABCDA");
  CHECK(boosted_text(close_call("dabcd", "    e"), {" abce"}) == " DABCD");
  CHECK(boosted_text(close_call("abcd", "   e"), {" abce ab"}) == " ABCD");
  CHECK(boosted_text(frames_saying("abcd", "   e", 12), {" abce"}) == " ABCD");
  CHECK(boosted_text(frames_saying(""), {" abce"}).empty());
}

}  // namespace
}  // namespace pinna
