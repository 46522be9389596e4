#include "text/cues.h"

#include <doctest/doctest.h>
#include <utf8.h>

#include <algorithm>
#include <random>
#include <sstream>

namespace pinna {
namespace {

using Texts = std::vector<std::string>;

Texts texts_of(const std::vector<Word>& words, const CueOptions& options = {}) {
  Texts texts;
  for (const Segment& cue : build_cues(words, options, {})) texts.push_back(cue.text);
  return texts;
}

std::string without_blanks(std::string text) {
  std::erase_if(text, [](char byte) { return byte == ' ' || byte == '\n'; });
  return text;
}

TEST_CASE("cues end with sentences, and lines are balanced at clauses") {
  CHECK(texts_of({{" When the rain had stopped at last, we walked down to the harbour. Mr. Hale was waiting there with "
                   "a boat that he had borrowed.",
                   0, 9000}}) == Texts{" When the rain had stopped at last,\nwe walked down to the harbour.",
                                       " Mr. Hale was waiting there with\na boat that he had borrowed."});
}

TEST_CASE("a pause ends a cue, which is held until it can be read") {
  const std::vector<Segment> cues =
      build_cues(std::vector<Word>{{" Yes.", 1000, 1200}, {" That is quite a lot to read", 5000, 5900}}, {}, {});
  REQUIRE(cues.size() == 2);
  CHECK(std::pair(cues[0].from_ms, cues[0].to_ms) == std::pair<int64_t, int64_t>(1000, 1830));
  CHECK(std::pair(cues[1].from_ms, cues[1].to_ms) == std::pair<int64_t, int64_t>(5000, 6350));
}

TEST_CASE("a word stays whole, with its punctuation") {
  const CueOptions narrow{.max_lines = 1, .line_length = 1, .cjk_line_length = 1};
  CHECK(texts_of({{" self"}, {"-made"}, {" 2"}, {".5"}, {" « oui » !"}}, narrow) ==
        Texts{" self-made", " 2.5", " « oui » !"});
  CHECK(texts_of({{"「きょう」は。ルール"}}, narrow) == Texts{"「きょ", "う」", "は。", "ルー", "ル"});
  CHECK(texts_of({{"เก่งมาก"}}, narrow) == Texts{"เก่", "ง", "มา", "ก"});
  CHECK(texts_of({{" \t"}}).empty());
}

TEST_CASE("Japanese breaks after a particle, and not within a word") {
  CHECK(texts_of({{"新しいコンピューターを駅前の店で買いました。", 0, 4000}}) ==
        Texts{"新しいコンピューターを\n駅前の店で買いました。"});
}

TEST_CASE("each speaker of a dialogue starts a line") {
  CHECK(texts_of({{" - I told you but\n- Stop, it is -5", 0, 3000}}) ==
        Texts{" - I told you but", " - Stop, it is -5"});
  CHECK(texts_of({{" - Now?\n- No.", 0, 900}}) == Texts{" - Now?\n- No."});
}

TEST_CASE("old subtitles may stay long, overlap, and break Chinese lines") {
  CHECK(texts_of({{" Thank you.", 10000, 25000}}) == Texts{" Thank you."});
  CHECK(texts_of({{"我们今天去\n北京大学", 0, 3000}}) == Texts{"我们今天去北京大学"});
  const std::vector<Word> under_sign = {{" PARIS.", 1000, 30000}, {" Hello.", 2000, 4000}, {" Go on.", 9000, 10000}};
  CHECK(build_cues(under_sign, {}, {}).back().from_ms == 9000);
}

std::vector<Word> random_words(std::mt19937& random, bool is_chinese) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  std::vector<Word> words(400);
  int64_t now_ms = 0;
  for (Word& word : words) {
    word.text = is_chinese ? "" : " ";
    for (int left = below(is_chinese ? 3 : 12); left >= 0; --left) word.text += is_chinese ? "字" : "é";
    if (below(6) == 0) word.text += is_chinese ? "。" : ",";
    word.from_ms = now_ms + (below(12) == 0 ? below(4000) : 0);
    word.to_ms = now_ms = word.from_ms + (below(10) == 0 ? 0 : below(100) == 0 ? 9000 : below(600));
  }
  return words;
}

TEST_CASE("cues of random words keep every limit") {
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const bool is_chinese = seed % 2 == 0;
    const CueOptions options{.max_lines = 1 + seed % 3};
    const std::vector<Word> words = random_words(random, is_chinese);
    const std::vector<Segment> cues = build_cues(words, options, {});
    std::string spoken;
    std::string shown;
    int64_t free_ms = 0;
    for (const Word& word : words) spoken += word.text;
    for (const Segment& cue : cues) {
      CHECK((cue.from_ms >= free_ms && cue.to_ms > cue.from_ms && cue.to_ms - cue.from_ms <= 7000));
      CHECK(std::abs(cue.from_ms - cue.words.front().from_ms) <= 500);
      CHECK(std::ranges::count(cue.text, '\n') < options.max_lines);
      std::istringstream lines(cue.text.substr(is_chinese ? 0 : 1));
      for (std::string line; std::getline(lines, line);) CHECK(utf8::utf8to32(line).size() <= (is_chinese ? 16 : 42));
      for (const Word& word : cue.words) shown += word.text;
      CHECK(shown.ends_with(cue.text));
      free_ms = cue.to_ms;
    }
    CHECK(without_blanks(shown) == without_blanks(spoken));
    const auto is_brief = [](const Segment& cue) { return cue.to_ms - cue.from_ms < 830; };
    CHECK(50 * std::ranges::count_if(cues, is_brief) <= std::ssize(cues));
  }
}

TEST_CASE("words that all have one time still get cues that do not overlap") {
  const std::vector<Segment> cues = build_cues(std::vector<Word>(200, {" again", 500, 100}), {.earliest_ms = 700}, {});
  int64_t free_ms = 700;
  for (const Segment& cue : cues) {
    CHECK((cue.from_ms >= free_ms && cue.to_ms > cue.from_ms));
    free_ms = cue.to_ms;
  }
  CHECK(cues.size() >= 14);
}

}  // namespace
}  // namespace pinna
