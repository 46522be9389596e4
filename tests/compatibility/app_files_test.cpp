// The demo app opens the files that release 0.1.0 wrote: its settings, and its transcripts of demo/sample/sample.ogg.
#include <doctest/doctest.h>

#include "demo/app/state/saved_transcript.h"
#include "demo/app/state/settings.h"

namespace pinna::demo {
namespace {

std::string released_file(const std::string& name) { return PINNA_RELEASES "/0.1.0/" + name; }

TEST_CASE("every setting of 0.1.0 is kept") {
  const Settings settings = load_settings(released_file("demo.json"));
  CHECK(settings.choice.model == "small.en");
  CHECK(settings.choice.backend == PINNA_BACKEND_VULKAN);
  CHECK(settings.choice.device == 1);
  CHECK(settings.choice.precision == PINNA_PRECISION_FAST);
  CHECK(settings.language == "de");
  CHECK(settings.microphone == "USB Mikrofon (Büro)");
  CHECK(settings.last_folder == "/home/ada/Interviews");
  CHECK(settings.spectrogram);
  CHECK(settings.zoom == 1.5F);
  CHECK(settings.width == 1400);
  CHECK(settings.height == 900);
  CHECK(settings.transcribes_as({.choice = settings.choice, .language = "de"}));
}

TEST_CASE("a transcript of 0.1.0 opens with its text, times and model") {
  const SavedTranscript saved = read_saved_transcript(released_file("transcript.json"), {});
  const EditableTranscript& segments = saved.transcript;
  REQUIRE(segments.size() == 2);
  CHECK(segments[1].text == " was sent anywhere. Try it next with a meeting, a lecture, or a note to yourself.");
  CHECK(segments[1].from_ms == 5360);
  CHECK(segments[1].to_ms == 10680);
  CHECK(saved.info.model_name == "tiny");
  CHECK(saved.info.dimensions.width == 384);
  CHECK(saved.info.language == "en");
  CHECK(saved.info.duration_ms == 11047);
  CHECK(saved.info.untranscribed.empty());
}

TEST_CASE("a full transcript of 0.1.0 keeps its words' times and probabilities") {
  const SavedTranscript saved = read_saved_transcript(released_file("transcript-full.json"), {});
  REQUIRE(saved.transcript.size() == 2);
  const Word& word = saved.transcript[0].words.at(1);
  CHECK(word.text == " This");
  CHECK(word.from_ms == 1300);
  CHECK(word.to_ms == 1580);
  CHECK(word.probability == doctest::Approx(0.990447));
}

}  // namespace
}  // namespace pinna::demo
