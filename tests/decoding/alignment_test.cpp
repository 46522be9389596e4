// Forced alignment on scripted log-probabilities, in which the time of every word is known.
#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "core/error.h"
#include "core/text.h"
#include "decoding/long_alignment.h"

namespace pinna::test {
namespace {

constexpr int64_t step_ms = 20;

const LabelVocabulary& letters() {
  static const LabelVocabulary vocabulary = [] {
    std::vector<std::string> texts{"", " "};
    for (char letter = 'a'; letter <= 'z'; ++letter) texts.emplace_back(1, letter);
    return LabelVocabulary(std::move(texts), 0);
  }();
  return vocabulary;
}

// What a sure model makes of some speech: a spike and a blank for each letter, and a pause after each sentence.
struct Speech {
  explicit Speech(std::string_view text) {
    for (const ScriptWord& word : split_script(text)) {
      starts_ms.push_back(now_ms());
      for (const SpeltLabel& spelt : spell_word(word.text, letters())) {
        add(spelt.label, 1);
        add(letters().blank(), 1);
      }
      add(*letters().separator(), 1);
      if (word.text.ends_with('.')) add(letters().blank(), 20);
    }
  }

  int64_t now_ms() const { return std::ssize(frames) * step_ms; }

  void add(int32_t label, int count) {
    std::vector<float> logprobs(letters().size(), -15);
    logprobs[label] = std::log(0.9F);
    for (int index = 0; index < count; ++index) frames.emplace_back(logprobs, letters(), now_ms(), now_ms() + step_ms);
  }

  std::vector<AlignmentFrame> frames;
  std::vector<int64_t> starts_ms;
};

struct Outcome {
  std::vector<Word> words;  // These are the spoken words.
  std::vector<int64_t> starts_ms;
  std::string unspoken;
  std::vector<int64_t> unscripted_ms;
  int64_t longest_delay_ms = 0;
  bool matches = false;
};

Outcome align(const Speech& speech, std::string_view script) {
  std::vector<ScriptWord> words = split_script(script);
  for (ScriptWord& word : words) word.labels = spell_word(word.text, letters());
  LongAligner aligner(words, {});
  Outcome outcome;
  const auto collect = [&](int64_t now_ms) {
    for (const AlignedWord& word : aligner.take()) {
      if (word.unspoken) {
        outcome.unspoken += word.text;
        continue;
      }
      outcome.longest_delay_ms = std::max(outcome.longest_delay_ms, now_ms - word.from_ms);
      (word.in_script() ? outcome.starts_ms : outcome.unscripted_ms).push_back(word.from_ms);
      if (word.in_script()) outcome.words.push_back(word);
    }
  };
  for (const AlignmentFrame& frame : speech.frames) {
    aligner.push(frame);
    collect(frame.to_ms);
  }
  aligner.finish();
  collect(speech.now_ms());
  outcome.matches = aligner.matches();
  return outcome;
}

// Returns sentences of ten words, which are drawn from 200 made-up ones with the commonest letters of English.
std::string prose(uint32_t seed, int sentences) {
  constexpr std::string_view alphabet = "eeetttaaooiinnsshrdlu";
  std::string text;
  std::mt19937 choice(seed);
  for (int index = 1; index <= 10 * sentences; ++index) {
    std::minstd_rand word(1 + choice() % 200);
    text += ' ';
    for (auto length = 2 + word() % 6; length > 0; --length) text += alphabet[word() % alphabet.size()];
    if (index % 10 == 0) text += ".\n";
  }
  return text;
}

std::string on_one_line(std::string text) {
  std::erase(text, '\n');
  return text;
}

std::vector<int64_t> without(std::vector<int64_t> starts_ms, size_t first, size_t count) {
  starts_ms.erase(starts_ms.begin() + first, starts_ms.begin() + first + count);
  return starts_ms;
}

TEST_CASE("words and letters get the times and probabilities of their spikes") {
  const Speech speech("all is well");
  const Outcome outcome = align(speech, "“All is WELL!”");
  CHECK(outcome.matches);
  CHECK(outcome.starts_ms == speech.starts_ms);
  const Word& word = outcome.words.at(2);
  CHECK(word.text == " WELL!”");
  CHECK(word.to_ms == word.from_ms + 7 * step_ms);
  CHECK(word.letters.at(3).from_ms == word.from_ms + 6 * step_ms);
  CHECK(word.probability == doctest::Approx(0.9));
}

TEST_CASE("a misheard word stays in its place, with a lower confidence") {
  const Speech speech("we met mister dashwood there");
  const Outcome outcome = align(speech, "We met Mr. Dachwud there");
  CHECK(outcome.starts_ms == speech.starts_ms);
  CHECK(outcome.unscripted_ms.empty());
  CHECK(outcome.words.at(3).probability < 0.7F);
}

TEST_CASE("numbers take the speech between their neighbours") {
  const Speech speech("in nineteen eighty four we paid twelve twenty pounds");
  const Outcome outcome = align(speech, "In 1984 we paid 12 20 pounds");
  REQUIRE(outcome.words.size() == 7);
  CHECK(outcome.unscripted_ms.empty());
  CHECK(outcome.starts_ms[1] == speech.starts_ms[1]);
  CHECK(outcome.words[1].to_ms == speech.starts_ms[4] - 2 * step_ms);
  CHECK(outcome.words[1].probability == 0);
  CHECK(outcome.starts_ms[4] == speech.starts_ms[6]);
  CHECK(std::abs(outcome.starts_ms[5] - speech.starts_ms[7]) <= step_ms);
  CHECK(outcome.starts_ms[6] == speech.starts_ms[8]);
}

TEST_CASE("a number on a line of its own is unspoken only if nothing is heard in its place") {
  const Speech speech("so. all is well. three. four. we met there.");
  const Outcome outcome = align(speech, "So.\n1.\nAll is\n- 2 -\nwell.\n3\n4\nWe met there.\n42");
  CHECK(outcome.unspoken == " 1. - 2 - 42");
  CHECK(outcome.words.size() == speech.starts_ms.size());
  CHECK(outcome.unscripted_ms.empty());
}

TEST_CASE("speech and script that the other lacks are marked, at any length, and shift nothing") {
  const std::string before = prose(1, 25);
  const std::string after = prose(2, 25);
  for (const int sentences : {1, 8, 60}) {
    INFO(sentences, " sentences");
    const std::string extra = prose(3, sentences);
    const Speech longer(concat(before, extra, after));
    const Outcome cut = align(longer, before + after);
    CHECK(cut.starts_ms == without(longer.starts_ms, 250, 10 * sentences));
    CHECK(cut.unspoken.empty());
    REQUIRE(!cut.unscripted_ms.empty());
    CHECK(cut.unscripted_ms.front() == longer.starts_ms[250]);
    CHECK(cut.unscripted_ms.back() > longer.starts_ms[249 + 10 * sentences]);

    const Speech shorter(before + after);
    const Outcome added = align(shorter, concat(before, extra, after));
    CHECK(added.starts_ms == shorter.starts_ms);
    CHECK(added.unspoken == on_one_line(extra));
    CHECK(added.unscripted_ms.empty());
    CHECK((cut.matches && added.matches));
  }
}

TEST_CASE("a script that repeats itself does not lure the alignment ahead, and results come as the audio does") {
  const std::string chapter = prose(1, 20);
  const std::string sentence = prose(2, 1);
  const std::string whole = chapter + sentence;
  const Speech speech(whole + whole + whole + whole);
  const Outcome outcome = align(speech, chapter + whole + prose(3, 1) + whole + whole);
  CHECK(outcome.starts_ms == without(speech.starts_ms, 200, 10));
  CHECK(outcome.unspoken == on_one_line(prose(3, 1)));
  CHECK(outcome.longest_delay_ms < 60'000);
}

TEST_CASE("either the script or the audio may be an excerpt of the other") {
  const std::string part = prose(1, 2);
  const std::string whole = prose(2, 40) + part + prose(3, 40);
  const Speech short_speech(part);
  const Outcome in_script = align(short_speech, whole);
  CHECK(in_script.matches);
  CHECK(in_script.starts_ms == short_speech.starts_ms);

  const Speech long_speech(whole);
  const Outcome in_audio = align(long_speech, part);
  CHECK(in_audio.matches);
  CHECK(in_audio.starts_ms == without(without(long_speech.starts_ms, 420, 400), 0, 400));
}

TEST_CASE("a script for other audio does not match, and nor does silence") {
  for (const int sentences : {1, 5, 40}) CHECK(!align(Speech(prose(1, sentences)), prose(2, sentences)).matches);
  Speech silence("");
  CHECK(!align(silence, "Hello").matches);
  silence.add(letters().blank(), 5000);
  const Outcome outcome = align(silence, "Hello\n***");
  CHECK(!outcome.matches);
  CHECK(outcome.unspoken == " Hello ***");
}

}  // namespace
}  // namespace pinna::test
