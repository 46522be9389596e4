// These tests record and play through SDL's disk driver, whose devices are files. A device's name is its file's path.
#include <sys/stat.h>

#include "app_fixture.h"

namespace pinna::demo {
namespace {

// The fake microphone delivers one sentence, followed by silence.
struct DiskSound {
  DiskSound() {
    Clip clip;
    decode_into(clip, test::book_sentence("0880"), {});
    std::vector<float> samples(clip.size());
    clip.read(0, samples);
    devices.write("microphone", {reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(float)});
  }

  test::TemporaryFolder devices;
  Variable driver{"SDL_AUDIODRIVER", "disk"};
  Variable microphone{"SDL_DISKAUDIOFILEIN", devices.path("microphone")};
  Variable loudspeaker{"SDL_DISKAUDIOFILE", devices.path("loudspeaker")};
};

struct AppWithSound : DiskSound, AppOnTiny {
  Document& start_recording() {
    run_until([&] { return app.models().status() == Models::Status::ready; });
    app.toggle_recording();
    return *app.shown();
  }

  void record_more(const Document& document) {
    const int64_t before = document.clip->size();
    run_until([&] { return document.clip->size() > before; });
  }
};

TEST_CASE_FIXTURE(AppWithSound, "a recording shows its pace, and is kept until it is exported or deleted") {
  Document& document = start_recording();
  run_until([&] { return !document.transcript.empty() && document.caption_delay_ms; });
  CHECK(document.speed > 0);
  CHECK(document.speed <= 1);
  export_to(document, std::nullopt, folder.path("so far.wav"));
  CHECK(document.recorded);
  app.toggle_recording();
  settle();
  correct(document, "Corrected");
  settle();
  Clip kept;
  decode_into(kept, document.opened_path, {});
  CHECK(kept.size() == document.clip->size());

  TestApp other_window;
  other_window.app.open_kept_recordings();
  CHECK(other_window.app.documents().empty());
  app.close(document);
  REQUIRE(app.question());
  SUBCASE("exported, it becomes that file") {
    app.answer(Answer::go_back);
    export_to(document, std::nullopt, folder.path("all.wav"));
    settle();
    CHECK(text_of(other_window.transcribed(folder.path("all.wav"))).starts_with("Corrected"));
  }
  SUBCASE("deleted") {
    app.answer(Answer::discard);
    run_until([&] { return kept_files("recordings").empty(); });
  }
  CHECK(kept_files("recordings").empty());
}

TEST_CASE_FIXTURE(AppWithSound, "a recording goes on when another microphone cannot be opened") {
  const Document& document = start_recording();
  record_more(document);
  change([&](Settings& settings) { settings.microphone = devices.path("missing"); });
  run_until([&] { return app.notice.has_value(); });
  CHECK(app.notice->text.starts_with("cannot open the microphone"));
  CHECK(app.settings().microphone.empty());
  record_more(document);

  const std::vector<float> hum(sound_rate, 1);
  const std::string other =
      devices.write("other", {reinterpret_cast<const char*>(hum.data()), sound_rate * sizeof(float)});
  change([&](Settings& settings) { settings.microphone = other; });
  run_until([&] { return document.clip->loudest() == 1; });
  CHECK(app.settings().microphone == other);
  CHECK(document.status == DocumentStatus::recording);
}

TEST_CASE_FIXTURE(AppWithSound, "without a microphone there is an error, and no empty recording") {
  devices.remove("microphone");
  start_recording();
  run_until([&] { return app.documents().empty(); });
  CHECK(app.notice->text.starts_with("cannot open the microphone"));
}

TEST_CASE_FIXTURE(AppWithSound, "a loudspeaker that is slow to open holds up neither playing nor pausing") {
  // Opening a FIFO blocks until its other end is opened, which stands in for a slow sound system.
  REQUIRE(mkfifo(devices.path("loudspeaker").c_str(), S_IRWXU) == 0);
  transcribed(sentence);
  app.toggle_playback();
  app.update();
  CHECK(app.player().playing());
  app.toggle_playback();
  CHECK_FALSE(app.player().playing());
  CHECK_FALSE(app.notice);
  read_file(devices.path("loudspeaker"));  // Reading the FIFO returns once the app has closed it.
}

}  // namespace
}  // namespace pinna::demo
