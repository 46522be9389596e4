// The whole app except for its drawing. Call update() once a frame; nothing here waits for the engine, a sound device
// or the disk. An action that fails sets `notice` instead of throwing.
#pragma once

#include <functional>
#include <future>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/writers.h"
#include "demo/app/platform/file_dialog.h"
#include "demo/app/state/comparison.h"
#include "demo/app/state/player.h"
#include "demo/app/state/recorder.h"
#include "demo/app/state/saved_transcript.h"
#include "demo/app/state/transcriber.h"
#include "demo/app/state/worker.h"

namespace pinna::demo {

struct Notice {
  std::string text;
  bool is_error = false;
  Clock::time_point since = Clock::now();
};

// The user is asked this before unsaved work is dropped.
struct Question {
  std::string text;
  std::string discard_label;
  Document* document = nullptr;
  std::function<void()> discard;
};

struct Microphones {
  std::vector<std::string> names;
  std::string problem;  // If there are no microphones, this says why.
};

enum class Answer { go_back, export_first, discard };

class App {
 public:
  // `wake` is called on another thread when update() has something to do.
  explicit App(Settings settings, void (*wake)(void*) = nullptr);

  void update();
  // Returns whether the state is changing without any call of `wake`, so that frames should keep coming.
  bool busy() const;
  // Returns whether a dialog is open or a notice is due to expire. An occasional frame is enough to notice either.
  bool waiting() const { return dialog_ || (notice && !notice->is_error); }

  // Opens an audio file, a video file, or a transcript that was exported as JSON.
  void open(const std::string& given_path);
  void show(Document* document);
  void toggle_recording();
  void toggle_playback();
  void seek(int64_t ms);
  // Stops the shown document's job, and any model download.
  void cancel();
  void compare();
  void end_comparison() { comparison_.reset(); }
  // Starts writing the transcript in `format`, or a recording's sound as WAV if there is no format. `notice` says when
  // the file has been written.
  void export_to(Document& document, std::optional<Format> format, const std::string& path);

  // These three actions set question() first if work would be lost. close() and quit() also wait for exports under way.
  void transcribe_again();
  void close(Document& document);
  void quit();
  void answer(Answer answer);

  // These three actions open a file dialog.
  void choose_files();
  void choose_model_file();
  void choose_export(std::optional<Format> format);

  // The settings take effect at once: work under way moves to the new model, language or microphone.
  void change_settings(const Settings& settings);
  void retry_model();
  void choose_next_device();
  // Starts listing the microphones. A later update() puts the result in microphones().
  void look_for_microphones();

  const Settings& settings() const { return settings_; }
  const Models& models() const { return models_; }
  const Microphones& microphones() const { return microphones_; }
  std::list<Document>& documents() { return documents_; }
  Document* shown() const { return shown_; }
  const Player& player() const { return player_; }
  const Recorder* recorder() const { return recorder_ ? &*recorder_ : nullptr; }
  const Comparison* comparison() const { return comparison_ ? &*comparison_ : nullptr; }
  const std::optional<Question>& question() const { return question_; }
  bool can_play() const;
  bool can_compare() const;
  bool quitting() const { return quitting_; }

  std::optional<Notice> notice;

 private:
  struct Reading {
    Document* document = nullptr;
    SavedTranscript result;
    std::optional<Task> task;
  };

  struct Export {
    uint64_t document = 0;
    std::string path;
    std::optional<uint64_t> revision;  // This is the revision of the transcript that is being written.
    bool has_all_sound = false;
    std::future<void> writing;
  };

  void attempt(const std::function<void()>& action);
  void ask_before_dropping(Document& document, const char* label, const std::function<void()>& discard);
  std::string dialog_folder() const;
  void open_dialog(FileDialog::Kind kind, const std::string& title, const std::string& start,
                   std::function<void(const std::string&)> use);
  Document& add_document(const std::string& title);
  Document* find_document(uint64_t id);
  void route(const pinna_event& event);
  void start_waiting_work();
  void update_dialog();
  void update_readers();
  void update_recorder();
  void update_exports();
  void finish_export(Export& finished);
  void remove(Document& document);

  Settings settings_;
  Engine engine_;
  Worker cleaner_;
  Worker sound_worker_;
  Worker export_worker_;
  Models models_{engine_, cleaner_};
  std::list<Document> documents_;
  Document* shown_ = nullptr;
  uint64_t documents_made_ = 0;
  std::optional<Transcriber> transcriber_;
  std::optional<Recorder> recorder_;
  bool captions_are_current_ = false;
  std::optional<Comparison> comparison_;
  std::unique_ptr<Task> clip_reader_;
  std::vector<std::unique_ptr<Reading>> readings_;
  std::list<Export> exports_;
  std::vector<std::function<void()>> after_exports_;
  Player player_{sound_worker_};
  Microphones microphones_;
  std::future<Microphones> next_microphones_;
  std::optional<FileDialog> dialog_;
  std::function<void(const std::string&)> use_chosen_path_;
  std::optional<Question> question_;
  bool events_left_ = false;
  bool quitting_ = false;
};

}  // namespace pinna::demo
