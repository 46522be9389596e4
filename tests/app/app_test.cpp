// The whole app without a window, on real speech.
#include "app/state/app.h"

#include <doctest/doctest.h>

#include <thread>

#include "common/files.h"
#include "support/temporary_folder.h"
#include "support/test_data.h"

namespace pinna::demo {
namespace {

using DocumentStatus = Document::Status;

struct AppOnTiny {
  void run_until(const std::function<bool()>& condition) {
    constexpr double patience_seconds = 200;
    for (const Clock::time_point start = Clock::now(); !condition(); app.update()) {
      REQUIRE(seconds_since(start) < patience_seconds);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  Document& transcribed(const std::string& path) {
    app.open(path);
    run_until([&] { return !app.busy() && !app.shown()->is_active(); });
    return *app.shown();
  }

  void change(const std::function<void(Settings&)>& edit) {
    Settings settings = app.settings();
    edit(settings);
    app.change_settings(settings);
  }

  static std::string text_of(const Document& document) {
    return format_transcript(Format::txt, {}, document.transcript.segments());
  }

  const std::string sentence = test::book_sentence("0880");
  test::TemporaryFolder folder;
  App app{{.choice = {.model = test::tiny_model(), .backend = PINNA_BACKEND_CPU}, .language = "en"}};
};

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

TEST_CASE_FIXTURE(AppOnTiny, "corrections are never dropped without asking") {
  Document& document = transcribed(sentence);
  document.begin_draft(0);
  document.draft->text = "Still being typed";
  for (const auto& action : std::vector<std::function<void()>>{[&] { app.quit(); }, [&] { app.close(document); },
                                                               [&] { app.transcribe_again(); }}) {
    action();
    REQUIRE(app.question());
    app.answer(Answer::go_back);
    CHECK(text_of(document) == "Still being typed\n");
  }
  app.export_to(document, Format::txt, folder.path("missing/a.txt"));
  CHECK(app.notice->is_error);
  CHECK(document.has_unsaved_work());

  SUBCASE("until they are exported") {
    app.export_to(document, Format::txt, folder.path("a.txt"));
    CHECK(read_file(folder.path("a.txt")) == "Still being typed\n");
    app.quit();
  }
  SUBCASE("or given up") {
    app.quit();
    CHECK_FALSE(app.quitting());
    app.answer(Answer::discard);
  }
  CHECK(app.quitting());
}

TEST_CASE_FIXTURE(AppOnTiny, "an export never replaces the audio, and JSON beside it opens with it") {
  const std::string audio = folder.write("a.wav", read_file(sentence));
  Document& document = transcribed(audio);
  app.export_to(document, Format::srt, audio);
  CHECK(read_file(audio) == read_file(sentence));
  app.export_to(document, Format::full_json, audio + ".json");
  const Document& reopened = transcribed(audio + ".json");
  CHECK(text_of(reopened) == text_of(document));
  CHECK(reopened.clip->duration_ms() == document.info.duration_ms);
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
