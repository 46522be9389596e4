// These tests cover the app's files, jobs, corrections and exports.
#include "app_fixture.h"

namespace pinna::demo {
namespace {

// Writes twenty minutes of speech, so that a test can act while its job is still running.
std::string write_long_recording(const std::string& sentence, const std::string& path) {
  constexpr int64_t length_ms = 1200000;
  Clip clip;
  decode_into(clip, sentence, {});
  std::vector<float> samples(clip.size());
  clip.read(0, samples);
  while (clip.duration_ms() < length_ms) clip.append(samples);
  save_wav(clip, path);
  return path;
}

TEST_CASE_FIXTURE(AppOnTiny, "files are worked through in turn, past a bad one") {
  app.open(folder.write("page.wav", "<html></html>"));
  app.open(folder.path("missing.wav"));
  CHECK(app.notice->text.find("missing.wav") != std::string::npos);
  const Document& good = transcribed(sentence);
  CHECK(text_of(good).find("young man") != std::string::npos);
  CHECK(good.clip->duration_ms() == good.info.duration_ms);
  CHECK_FALSE(good.speech.empty());
  CHECK(app.documents().front().status == DocumentStatus::failed);
  CHECK(app.documents().front().error.find("page.wav is not audio") != std::string::npos);
  app.open(sentence);
  CHECK(app.documents().size() == 2);
}

TEST_CASE_FIXTURE(AppOnTiny, "transcribing again asks before it drops corrections, and then forgets them") {
  Document& document = transcribed(sentence);
  begin_draft(document, 0);
  document.draft->text = "Still being typed";
  app.transcribe_again();
  REQUIRE(app.question());
  app.answer(Answer::go_back);
  settle();
  CHECK(text_of(TestApp().transcribed(sentence)) == "Still being typed\n");
  app.transcribe_again();
  app.answer(Answer::discard);
  settle();
  CHECK(text_of(document).find("young man") != std::string::npos);
  CHECK(kept_files("corrections").empty());
}

TEST_CASE_FIXTURE(AppOnTiny, "an export never replaces the audio, and JSON beside it opens with it") {
  const std::string audio = folder.write("a.wav", read_file(sentence));
  Document& document = transcribed(audio);
  export_to(document, Format::srt, audio);
  CHECK(read_file(audio) == read_file(sentence));
  export_to(document, Format::full_json, audio + ".json");
  const Document& reopened = transcribed(audio + ".json");
  CHECK(text_of(reopened) == text_of(document));
  CHECK(reopened.clip->duration_ms() == document.info.duration_ms);
}

TEST_CASE_FIXTURE(AppOnTiny, "a reopened transcript shows its speech, and is searched for what was typed meanwhile") {
  const std::vector<Segment> segments{{.text = " A cat.", .from_ms = 1000, .to_ms = 2000},
                                      {.text = " A dog.", .from_ms = 4000, .to_ms = 5000}};
  app.open(folder.write("a.json", format_transcript(Format::full_json, {}, segments)));
  Document& document = *app.shown();
  document.transcript.search("dog");
  run_until([&] { return document.status == DocumentStatus::done; });
  CHECK(document.transcript.matches_in(1).size() == 1);
  REQUIRE(document.speech.size() == 2);
  CHECK(document.speech[1].from_ms == 4000);
  CHECK(document.speech[1].to_ms == 5000);
}

TEST_CASE_FIXTURE(AppOnTiny, "a transcript that could not be read is not exported, and opens once it is mended") {
  const std::string cut_short = R"({"transcription": [)";
  const std::string path = folder.write("a.json", cut_short);
  app.open(path);
  SUBCASE("while it is being read") {}
  SUBCASE("when that has failed") {
    run_until([&] { return app.shown()->status == DocumentStatus::failed; });
  }
  export_to(*app.shown(), Format::full_json, path);
  CHECK(app.notice->text == "a.json has no transcript to export");
  CHECK(read_file(path) == cut_short);

  run_until([&] { return app.shown()->status == DocumentStatus::failed; });
  folder.write("a.json", cut_short + "]}");
  CHECK(transcribed(path).status == DocumentStatus::done);
  CHECK(app.documents().size() == 1);
}

TEST_CASE_FIXTURE(AppOnTiny, "quitting waits for an export") {
  Document& document = transcribed(folder.write("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nFirst\n"));
  SUBCASE("and a failure keeps the app open") {
    app.export_to(document, Format::txt, folder.path("missing/a.txt"));
    app.quit();
    settle();
    CHECK(app.notice->is_error);
    CHECK_FALSE(app.quitting());
  }
  SUBCASE("which has the text as it was when it was asked for") {
    app.export_to(document, Format::txt, folder.path("a.txt"));
    app.quit();
    correct(document, "Second");
    CHECK_FALSE(app.quitting());
    run_until([&] { return app.quitting(); });
    CHECK(read_file(folder.path("a.txt")) == "First\n");
  }
}

TEST_CASE_FIXTURE(AppOnTiny, "a running job with corrections outlasts new settings, and a cancel keeps its text") {
  app.open(write_long_recording(sentence, folder.path("long.wav")));
  Document& document = *app.shown();
  run_until([&] { return !document.transcript.segments().empty(); });
  begin_draft(document, 0);
  document.draft->text = "Still being typed";
  change([](Settings& settings) { settings.choice.precision = PINNA_PRECISION_FAST; });
  change([](Settings& settings) { settings.language = "de"; });
  const size_t before = document.transcript.segments().size();
  run_until([&] { return document.transcript.segments().size() > before; });
  CHECK(document.status == DocumentStatus::working);
  CHECK(document.info.system.ends_with("balanced"));

  app.cancel();
  run_until([&] { return !app.busy(); });
  CHECK(document.status == DocumentStatus::stopped);
  commit_draft(document);
  CHECK(text_of(document).starts_with("Still being typed\n"));
  settle();
  CHECK(TestApp().transcribed(document.opened_path).warning.starts_with("this transcript had not been finished"));
}

TEST_CASE_FIXTURE(AppOnTiny, "the languages are listed before a model has loaded, as it lists them") {
  REQUIRE(app.models().status() == Models::Status::loading);
  const std::vector<Language> before = app.models().languages();
  CHECK(app.models().language_name("ja") == "Japanese");
  run_until([&] { return app.models().status() == Models::Status::ready; });
  CHECK(before == app.models().languages());
}

TEST_CASE_FIXTURE(AppOnTiny, "a job moves to new settings, and waits out a model that cannot be used") {
  app.open(sentence);
  const Document& document = *app.shown();
  run_until([&] { return document.status == DocumentStatus::working; });
  change([&](Settings& settings) { settings.choice.model = folder.write("model.bin", "not a model"); });
  run_until([&] { return app.models().status() == Models::Status::failed; });
  CHECK(app.models().error().find("model.bin") != std::string::npos);
  CHECK(document.status == DocumentStatus::waiting);
  change(
      [](Settings& settings) { settings.choice = {test::tiny_model(), PINNA_BACKEND_CPU, -1, PINNA_PRECISION_FAST}; });
  run_until([&] { return document.status == DocumentStatus::done; });
  CHECK(document.info.system.ends_with("fast"));
  CHECK(text_of(document).find("young man") != std::string::npos);
}

TEST_CASE("a comparison times each device, and says why one cannot run") {
  Engine engine;
  const Document document{.audio_path = test::book_sentence("0880")};
  const DeviceEntry cpu{.usable = true};
  Comparison comparison(engine, document, {{.backend = PINNA_BACKEND_CUDA, .detail = "no driver"}, cpu, cpu},
                        {.choice = {.model = test::tiny_model()}, .language = "en"});
  for (; !comparison.finished(); comparison.update()) {
    if (const pinna_event* event = engine.wait(5)) comparison.handle(*event);
  }
  const std::vector<Comparison::Run>& runs = comparison.runs();
  CHECK(runs[0].is_baseline);
  CHECK(runs[1].text.find("young man") != std::string::npos);
  CHECK(runs[1].seconds > 0);
  CHECK(runs[1].remark.empty());
  CHECK(runs[2].remark == "no driver");
}

}  // namespace
}  // namespace pinna::demo
