// Pinna's own procedure, and the options that steer it.
#include <doctest/doctest.h>

#include "api/harness.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

TEST_SUITE_BEGIN("transcription");

// 64 s, with no pause longer than a breath.
Samples long_speech() {
  std::vector<Samples> parts;
  for (const char* number : {"0870", "0880", "0890", "0920", "0930"})
    parts.push_back(read_speech(book_sentence(number)));
  parts.push_back(read_speech(speech_file("cards/005.wav")));
  return joined({joined(parts), joined(parts), parts.front()});
}

void check_in_order(const Outcome& outcome) {
  int64_t earliest = 0;
  for (const HeardSegment& segment : outcome.segments) {
    CHECK(earliest <= segment.from_ms);
    earliest = segment.from_ms;
    for (const HeardWord& word : segment.words) {
      CHECK(earliest <= word.from_ms);
      CHECK(word.from_ms <= word.to_ms);
      earliest = word.to_ms;
    }
    CHECK(earliest <= segment.to_ms);
    earliest = segment.to_ms;
  }
  CHECK(earliest <= outcome.end_ms);
}

void check_each_sentence_is_there(const Outcome& outcome) {
  const std::string text = outcome.plain_text();
  INFO(text);
  CHECK(occurrences(text, "in his power to do") == 3);
  CHECK(occurrences(text, "young man") == 2);
  CHECK(occurrences(text, "rather selfish") == 2);
  CHECK(occurrences(text, "more respectable") == 2);
  CHECK(occurrences(text, "himself") == 2);
  check_in_order(outcome);
}

TEST_CASE("no sentence is lost or doubled where windows join, and word times change no word") {
  Harness harness;
  TranscribeOptions options = greedy();
  const Outcome plain = harness.transcribe(long_speech(), options);
  check_each_sentence_is_there(plain);
  options.word_times = 1;
  const Outcome timed = harness.transcribe(long_speech(), options);
  CHECK(timed.plain_text() == plain.plain_text());
  check_in_order(timed);
  options.batch = 3;
  check_each_sentence_is_there(harness.transcribe(long_speech(), options));
}

TEST_CASE("silence gives an explicit result and no text, also with a prompt") {
  Harness harness;
  TranscribeOptions options = greedy();
  options.prompt = "Thank you for watching.";
  for (const double seconds : {0.001, 5.0, 100.0}) {
    const Outcome outcome = harness.transcribe(silence(seconds), options);
    CHECK(outcome.ending == PINNA_EVENT_DONE);
    CHECK(outcome.no_speech);
    CHECK(outcome.segments.empty());
    CHECK(outcome.end_ms == static_cast<int64_t>(seconds * 1000));
  }
}

TEST_CASE("times stay on the input's timeline, across silence and with an offset") {
  Harness harness;
  const Samples samples =
      joined({sentence(), silence(70 - std::ssize(sentence()) / 16000.0), sentence(), silence(2), sentence()});
  TranscribeOptions options = greedy();
  options.word_times = 1;
  options.offset_ms = 5000;
  options.duration_ms = 69000;
  const Outcome outcome = harness.transcribe(samples, options);
  CHECK(occurrences(outcome.plain_text(), sentence_start) == 1);
  CHECK(outcome.end_ms == 74000);
  REQUIRE(!outcome.segments.empty());
  REQUIRE(!outcome.speech.empty());
  for (const int64_t start : {outcome.segments.front().words.at(0).from_ms, outcome.speech.front().first}) {
    CHECK(start >= 69900);
    CHECK(start <= 70500);
  }
}

TEST_CASE("the language is detected among the allowed ones") {
  Harness harness;
  TranscribeOptions options;
  options.detect_language_only = 1;
  const Outcome any = harness.transcribe(sentence(), options);
  CHECK(any.language == "en");
  CHECK(any.language_probability > 0.9F);
  CHECK(any.segments.empty());
  options.language = "German, fr";
  const Outcome listed = harness.transcribe(sentence(), options);
  CHECK((listed.language == "de" || listed.language == "fr"));
  CHECK(listed.language_probability >= 0.5F);
}

TEST_CASE("sampling repeats with its seed") {
  Harness harness;
  TranscribeOptions options = greedy();
  options.temperature = 1;
  options.best_of = 2;
  const Samples samples = read_speech(book_sentence("0870"));
  const Outcome first = harness.transcribe(samples, options);
  CHECK(harness.transcribe(samples, options).segments == first.segments);
  options.seed = 1;
  CHECK(harness.transcribe(samples, options).segments != first.segments);
}

TEST_CASE("a boosted name is spelt as given, and an absent one is not put in") {
  Harness harness;
  const Samples samples = read_speech(book_sentence("0870"));
  TranscribeOptions options = greedy();
  REQUIRE(occurrences(harness.transcribe(samples, options).plain_text(), "jon ") == 0);
  const char* const names[] = {"Jon Dashwood", "Willoughby"};
  options.boost = names;
  options.boost_count = 2;
  options.beam_size = 5;
  const std::string text = harness.transcribe(samples, options).plain_text();
  INFO(text);
  CHECK(occurrences(text, "jon dashwood") == 1);
  CHECK(occurrences(text, "willoughby") == 0);
}

TEST_CASE("the encoder gives 50 frames a second") {
  Harness harness;
  const Samples samples = silence(31.5);
  const Audio audio = audio_samples(samples.data(), std::ssize(samples), 16000);
  CHECK(harness.finish(harness.engine.encode(harness.tiny.model, audio)).frames == 1575);
}

TEST_SUITE_END();

}  // namespace
}  // namespace pinna::test
