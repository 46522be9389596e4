// These tests cover the parts of the app's state that need no engine.
#include <doctest/doctest.h>

#include <array>

#include "cli/common/files.h"
#include "cli/common/writers.h"
#include "demo/app/state/comparison.h"
#include "demo/app/state/saved_transcript.h"
#include "demo/app/state/settings.h"
#include "support/temporary_folder.h"

namespace pinna::demo {
namespace {

EditableTranscript two_segments() {
  EditableTranscript transcript;
  transcript.add(
      {.text = " The cat sat down.",
       .from_ms = 1000,
       .to_ms = 3000,
       .words = {{" The", 1000, 1200}, {" cat", 1200, 1800, 0.25F}, {" sat", 1800, 2200}, {" down.", 2200, 3000}}});
  transcript.add({.text = " Кошка села. CAT", .from_ms = 5000, .to_ms = 8000, .language = "ru"});
  return transcript;
}

TEST_CASE("an exported transcript opens as it was") {
  const test::TemporaryFolder folder;
  const TranscriptInfo info{.dimensions = {.window_frames = 1500, .max_tokens = 448},
                            .multilingual = true,
                            .ggml_ftype = 1,
                            .language = "ru",
                            .untranscribed = {{3200, 4800}}};
  const std::string exported = format_transcript(Format::full_json, info, copy_of(two_segments().segments()));
  const SavedTranscript saved = read_saved_transcript(folder.write("a.json", exported), {});
  CHECK(format_transcript(Format::full_json, saved.info, copy_of(saved.transcript.segments())) == exported);
  CHECK(saved.transcript[1].language == "ru");
  CHECK(saved.info.untranscribed == info.untranscribed);
  CHECK_THROWS(read_saved_transcript(folder.write("b.json", R"({"transcription": [{"text": 1}]})"), {}));
}

TEST_CASE("a live stream's untranscribed speech is placed on the recording's timeline") {
  Document document;
  document.apply({.type = PINNA_EVENT_UNTRANSCRIBED, .from_ms = 100, .to_ms = 900}, 5000);
  CHECK(document.info.untranscribed == std::vector<TimeSpan>{{5100, 5900}});
}

TEST_CASE("a comparison names the first word that differs") {
  CHECK(first_difference(" a b", " a b").empty());
  CHECK(first_difference(" a b c", " a x c") == "differs from word 2 on: “x” for “b”");
  CHECK(first_difference(" a b", " a") == "differs from word 2 on: nothing for “b”");
}

TEST_CASE("a click shows in its column at every zoom") {
  std::vector<float> samples(1 << 21);
  constexpr int click = 1700001;  // This sample lies in the clip's second block.
  samples[click] = -0.5F;
  Clip clip;
  clip.append(std::span(samples).first(12345));
  clip.append(std::span(samples).subspan(12345));
  for (const int samples_per_column : {8, 128, 4096, 131072}) {
    std::array<float, 3> columns{};
    const int column = click / samples_per_column;
    clip.peaks((column - 1) * samples_per_column, samples_per_column, columns);
    CHECK(columns[0] + columns[2] == 0);
    CHECK(columns[1] == doctest::Approx(0.5).epsilon(1e-4));
  }
}

TEST_CASE("settings are remembered, mended, and left alone if a newer version wrote them") {
  const test::TemporaryFolder folder;
  const Settings settings{.choice = {"small", PINNA_BACKEND_VULKAN, 1, PINNA_PRECISION_FAST},
                          .language = "de",
                          .prompt = "Ä",
                          .boost = "a, b",
                          .translate = true,
                          .speakers = 3,
                          .cue_limits = {.line_length = 37},
                          .subtitles = true,
                          .zoom = 1.5F};
  save_settings(folder.path("new/demo.json"), settings);
  CHECK(load_settings(folder.path("new/demo.json")) == settings);

  CHECK(load_settings(folder.write("cut.json", R"({"version": 1, "lang)")) == Settings());
  const char* odd = R"({"version": 1, "language": "fr", "backend": "metal", "zoom": "big", "width": -5})";
  CHECK(load_settings(folder.write("odd.json", odd)) == Settings{.language = "fr", .width = Settings::least_width});

  const char* newer = R"({"version": 2, "language": "fr"})";
  CHECK(load_settings(folder.write("newer.json", newer)) == Settings());
  save_settings(folder.path("newer.json"), settings);
  CHECK(read_file(folder.path("newer.json")) == newer);
}

}  // namespace
}  // namespace pinna::demo
