// These tests cover videos, audio tracks, and the options of a job.
#include "app_fixture.h"
#include "cli/common/child_process.h"

namespace pinna::demo {
namespace {

void run_ffmpeg(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"ffmpeg", "-nostdin", "-loglevel", "error"});
  ChildProcess ffmpeg(arguments);
  REQUIRE(ffmpeg.exit_status() == 0);
}

// The picture is red for a second and then blue, and each audio track has another sentence.
std::string write_film(const std::string& path) {
  run_ffmpeg({"-f", "lavfi", "-i", "color=red:64x48:d=1[a];color=blue:64x48:d=1[b];[a][b]concat[out0]", "-i",
              test::book_sentence("0880"), "-i", test::book_sentence("0930"), "-map", "0", "-map", "1", "-map", "2",
              "-c:v", "mpeg4", "-c:a", "flac", path});
  return path;
}

TEST_CASE_FIXTURE(AppOnTiny, "a video's picture follows the playhead, and its other track can be chosen") {
  Document& document = transcribed(write_film(folder.path("film.mkv")));
  const auto channel_at = [&](int64_t ms, int x, int channel) {
    app.seek(ms);
    run_until([&] { return app.picture() && app.picture()->ms == ms; });
    return static_cast<unsigned char>(app.picture()->pixels[4 * (Picture::width * Picture::height / 2 + x) + channel]);
  };
  CHECK(channel_at(1200, Picture::width / 2, 2) > 200);
  CHECK(channel_at(920, Picture::width / 2, 0) > 200);
  CHECK(channel_at(1000, Picture::width / 2, 2) > 200);
  CHECK(channel_at(1000, 10, 2) == 0);  // The video is narrower than the picture.

  CHECK(document.streams.tracks.size() == 2);
  CHECK(text_of(document).find("young man") != std::string::npos);
  app.choose_track(2);
  settle();
  CHECK(text_of(document).find("amiable") != std::string::npos);
  CHECK(document.clip->duration_ms() == document.info.duration_ms);
  correct(document, "Second track");
  settle();
  CHECK(TestApp().transcribed(document.opened_path).track == 2);
}

TEST_CASE("the options reach the job") {
  const JobOptions job({.prompt = "Chapter one.", .boost = " Dashwood,\nNorland Park, ", .translate = true});
  CHECK(job.get().prompt == std::string("Chapter one."));
  CHECK(job.get().translate == 1);
  REQUIRE(job.get().boost_count == 2);
  CHECK(job.get().boost[1] == std::string("Norland Park"));
}

TEST_CASE_FIXTURE(AppOnTiny, "each channel's speaker is told apart, and keeps that in cues, which can be undone") {
  const std::string call = folder.path("call.wav");
  run_ffmpeg({"-i", sentence, "-i", test::book_sentence("0930"), "-filter_complex",
              "[0]apad=whole_dur=7[a];[1]adelay=3500[b];[a][b]join=channel_layout=stereo", call});
  change([](Settings& settings) { settings.speakers = Settings::speakers_by_channel; });
  Document& document = transcribed(call);
  CHECK(document.transcript.speakers() == std::vector<std::string>{"0", "1"});
  const std::string before = text_of(document);
  change([](Settings& settings) { settings.cue_limits.line_length = 15; });
  app.make_cues();
  settle();
  CHECK(document.transcript[0].size.longest_line <= 15);
  CHECK(document.transcript.speakers().size() == 2);
  document.transcript.undo();
  CHECK(text_of(document) == before);
}

TEST_CASE_FIXTURE(AppOnTiny, "a script replaces the transcript only once it has been aligned") {
  Document& document = transcribed(sentence);
  correct(document, "Mine");
  app.align(folder.write("other.txt", "Preheat the oven, whisk four eggs with sugar, and bake for twenty minutes."));
  settle();
  CHECK(app.notice->is_error);
  CHECK(text_of(document) == "Mine\n");

  app.align(folder.write("script.txt", "\ufeffHe was not\r\nan ILL-disposed young man.\r\n"));
  settle();
  CHECK(text_of(document) == "He was not\nan ILL-disposed young man.\n");
  CHECK(document.transcript[1].from_ms > 700);
  document.transcript.undo();
  CHECK(text_of(document) == "Mine\n");
}

}  // namespace
}  // namespace pinna::demo
