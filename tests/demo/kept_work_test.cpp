// These tests cover what the app keeps on disk, and the files that it finds beside one another. A second App stands
// for the next run, and the first one is never asked to quit, as if it had been killed.
#include "app_fixture.h"

namespace pinna::demo {
namespace {

constexpr const char* subtitles =
    "1\n00:00:00,500 --> 00:00:01,500\nOne\ntwo\n\n2\n00:00:02,000 --> 00:00:02,900\nThree\n\n";

TEST_CASE_FIXTURE(AppOnTiny, "corrections come back with their file, even one that was still being typed") {
  const std::string path = folder.write("a.srt", subtitles);
  Document& document = transcribed(path);
  CHECK(app.settings().subtitles);
  CHECK(kept_files("corrections").empty());
  move_edge(document, {0, false}, 1234);
  begin_draft(document, 1);
  document.draft->text = "Still being typed";
  settle();

  TestApp next;
  Document& again = next.transcribed(path);
  CHECK(text_of(again) == "One two\nStill being typed\n");
  CHECK(again.transcript[0].to_ms == 1234);
  CHECK(again.status == DocumentStatus::done);
  CHECK(read_file(path) == subtitles);

  next.app.revert();
  next.app.answer(Answer::discard);
  next.settle();
  CHECK(format_transcript(Format::srt, {}, copy_of(again.transcript.segments())) == subtitles);
  CHECK(kept_files("corrections").empty());
}

TEST_CASE_FIXTURE(AppOnTiny, "closing and quitting ask nothing, but wait until the corrections are on disk") {
  const std::string path = folder.write("a.srt", subtitles);
  correct(transcribed(path), "First");
  app.close(*app.shown());
  run_until([&] { return app.documents().empty(); });
  CHECK(text_of(transcribed(path)).starts_with("First"));
  correct(*app.shown(), "Second");
  app.quit();
  CHECK_FALSE(app.quitting());
  run_until([&] { return app.quitting(); });
  CHECK(text_of(TestApp().transcribed(path)).starts_with("Second"));
}

TEST_CASE_FIXTURE(AppOnTiny, "corrections follow an export over their file") {
  const std::string path = folder.write("a.srt", subtitles);
  correct(transcribed(path), "Exported");
  export_to(*app.shown(), Format::srt, path);
  correct(*app.shown(), "Later");
  settle();
  CHECK(text_of(TestApp().transcribed(path)).starts_with("Later"));
  CHECK(kept_files("corrections").size() == 1);
}

TEST_CASE_FIXTURE(AppOnTiny, "corrections to a file that has changed or moved are offered, not imposed") {
  std::string path = folder.write("a.srt", subtitles);
  correct(transcribed(path), "Mine");
  settle();
  SUBCASE("changed") { folder.write("a.srt", std::string(subtitles) + "\n"); }
  SUBCASE("moved") { path = folder.write("b.srt", subtitles); }
  TestApp next;
  const Document& document = next.transcribed(path);
  CHECK(text_of(document).starts_with("One"));
  CHECK(document.offer.value().is_kept_work);
  next.app.accept_offer();
  next.settle();
  CHECK(text_of(document).starts_with("Mine"));
}

TEST_CASE_FIXTURE(AppOnTiny, "damaged corrections are set aside, and the file still opens") {
  const std::string path = folder.write("a.srt", subtitles);
  correct(transcribed(path), "Mine");
  settle();
  const std::string kept = kept_files("corrections").at(0);
  write_file(kept, "{\"track\": 0, \"transcription\": [");
  TestApp next;
  CHECK(text_of(next.transcribed(path)).starts_with("One"));
  CHECK(next.app.notice->is_error);
  CHECK(exists(kept + ".damaged"));
  CHECK_FALSE(next.app.shown()->offer);
}

TEST_CASE_FIXTURE(AppOnTiny, "corrections are offered even if their file can no longer be read") {
  const std::string path = folder.write("a.srt", subtitles);
  correct(transcribed(path), "Mine");
  settle();
  folder.write("a.srt", "1\n00:00:00,500 --> 00:");
  TestApp next;
  const Document& document = next.transcribed(path);
  CHECK(document.status == DocumentStatus::failed);
  next.app.accept_offer();
  next.settle();
  CHECK(text_of(document).starts_with("Mine"));
  CHECK(document.status == DocumentStatus::done);
}

TEST_CASE_FIXTURE(AppOnTiny, "reverting to a file that cannot be read leaves the corrections") {
  const std::string path = folder.write("a.srt", subtitles);
  Document& document = transcribed(path);
  correct(document, "Mine");
  SUBCASE("deleted") { folder.remove("a.srt"); }
  SUBCASE("damaged") { folder.write("a.srt", "1\n00:00:00,500 --> 00:"); }
  app.revert();
  app.answer(Answer::discard);
  settle();
  CHECK(text_of(document).starts_with("Mine"));
  CHECK(kept_files("corrections").size() == 1);

  folder.write("a.srt", std::string(subtitles) + "\n");
  app.revert();
  app.answer(Answer::discard);
  settle();
  CHECK(text_of(document).starts_with("One"));
  CHECK(kept_files("corrections").empty());
}

TEST_CASE_FIXTURE(AppOnTiny, "subtitles that are offered beside a recording come with their corrections") {
  correct(transcribed(folder.write("talk.srt", subtitles)), "Mine");
  settle();
  app.open(folder.write("talk.wav", read_file(sentence)));
  run_until([&] { return app.shown()->offer.has_value(); });
  app.accept_offer();
  settle();
  CHECK(text_of(*app.shown()) == "Mine\nThree\n");
}

TEST_CASE_FIXTURE(AppOnTiny, "if work cannot be kept, the app says so and asks before it quits") {
  data.write("pinna", "a file where the folder should be");
  Document& document = transcribed(folder.write("a.srt", subtitles));
  correct(document, "Mine");
  app.quit();
  run_until([&] { return app.question().has_value(); });
  CHECK(app.question()->text.find("could not be kept: cannot create the folder") != std::string::npos);
  app.answer(Answer::go_back);
  data.remove("pinna");
  correct(document, "Mine again");
  app.quit();
  run_until([&] { return app.quitting(); });
  CHECK(kept_files("corrections").size() == 1);
}

TEST_CASE_FIXTURE(AppOnTiny, "a transcript beside a recording is offered, and subtitles find their recording") {
  const std::string audio = folder.write("talk.wav", read_file(sentence));
  const std::string path = folder.write("talk.en.srt", subtitles);
  app.open(audio);
  Document& document = *app.shown();
  run_until([&] { return document.offer.has_value(); });
  CHECK(document.offer->path == path);
  app.accept_offer();
  settle();
  CHECK(text_of(document) == "One two\nThree\n");
  CHECK(transcribed(path).audio_path == audio);
}

TEST_CASE("only a recording's own transcripts count as beside it") {
  const test::TemporaryFolder folder;
  const std::string film = folder.write("film.mkv", "-");
  for (const char* other : {"film.info.json", "film.2.srt", "film2.srt", "film.mp4.srt", "film.txt"})
    folder.write(other, "-");
  CHECK(transcript_beside(film).empty());
  for (const char* name : {"film.mkv.json", "film.SRT", "film.pt-BR.vtt"}) {
    const std::string path = folder.write(name, "-");
    CHECK(transcript_beside(film) == path);
    CHECK(media_beside(path) == film);
    folder.remove(name);
  }
}

TEST_CASE_FIXTURE(AppOnTiny, "subtitles in a legacy encoding open once it is named") {
  const Document& document = transcribed(folder.write("a.srt", "1\r\n00:00:01,000 --> 00:00:02,000\r\nCaf\xe9\r\n"));
  CHECK(document.error.find("line 3: this is not UTF-8 text; name the file's encoding") != std::string::npos);
  app.read_as("windows-1252");
  settle();
  CHECK(text_of(document) == "Café\n");

  export_to(*app.shown(), Format::srt, document.opened_path);
  app.revert();
  settle();
  CHECK(text_of(document) == "Café\n");
}

}  // namespace
}  // namespace pinna::demo
