// A fixture that runs the whole app without a window, on real speech.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "cli/common/files.h"
#include "demo/app/state/app.h"
#include "demo/app/state/nearby_files.h"
#include "support/temporary_folder.h"
#include "support/test_data.h"

namespace pinna::demo {

using DocumentStatus = Document::Status;

constexpr int patience_seconds = 200;

// Sets an environment variable for this object's lifetime. Create it before the app, whose threads read the
// environment.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

struct TestApp {
  void run_until(const std::function<bool()>& condition) {
    for (const Clock::time_point start = Clock::now(); !condition(); app.update()) {
      REQUIRE(seconds_since(start) < patience_seconds);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  void settle() {
    app.update();
    run_until([&] { return !app.busy(); });
  }

  Document& transcribed(const std::string& path) {
    app.open(path);
    run_until([&] { return !app.busy() && !app.shown()->is_active(); });
    return *app.shown();
  }

  void export_to(Document& document, std::optional<Format> format, const std::string& path) {
    app.export_to(document, format, path);
    run_until([&] { return app.notice && !app.notice->text.starts_with("Saving"); });
  }

  static void correct(Document& document, const std::string& text) {
    begin_draft(document, 0);
    document.draft->text = text;
    commit_draft(document);
  }

  void change(const std::function<void(Settings&)>& edit) {
    Settings settings = app.settings();
    edit(settings);
    app.change_settings(settings);
  }

  static std::string text_of(const Document& document) {
    return format_transcript(Format::txt, {}, copy_of(document.transcript.segments()));
  }

  App app{{.choice = {.model = test::tiny_model(), .backend = PINNA_BACKEND_CPU}, .language = "en"}};
};

// Every app of a test keeps its work in this folder.
struct DataFolder {
  std::vector<std::string> kept_files(const std::string& kind) const {
    return files_in(data.path("pinna/" + kind), [](const std::string&) { return true; });
  }

  test::TemporaryFolder data;
  Variable data_home{"XDG_DATA_HOME", data.path()};
  test::TemporaryFolder folder;
};

struct AppOnTiny : DataFolder, TestApp {
  const std::string sentence = test::book_sentence("0880");
};

}  // namespace pinna::demo
