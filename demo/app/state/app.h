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
#include "demo/app/state/aligner.h"
#include "demo/app/state/comparison.h"
#include "demo/app/state/editing.h"
#include "demo/app/state/player.h"
#include "demo/app/state/recorder.h"
#include "demo/app/state/transcriber.h"
#include "demo/app/state/worker.h"

namespace pinna::demo {

struct Notice {
  std::string text;
  bool is_error = false;
  Clock::time_point since = Clock::now();
};

// The user is asked this before work is dropped.
struct Question {
  std::string text;
  std::string discard_label;
  Document* document = nullptr;
  std::function<void()> discard;
  bool is_about_sound = false;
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

  // Opens an audio file, a video file, JSON, SubRip or WebVTT, and brings back any corrections that were made to it.
  void open(const std::string& given_path);
  // Lists the recordings of earlier runs that have been neither exported nor deleted.
  void open_kept_recordings();
  void show(Document* document);
  void toggle_recording();
  void toggle_playback();
  void seek(int64_t ms);
  // Stops the shown document's job, and any model download.
  void cancel();
  // These actions apply to the shown document. read_as() is for subtitles that have failed because of their encoding.
  void read_as(const std::string& encoding);
  void align(const std::string& script_path);
  void make_cues();
  void choose_track(int32_t track);
  void compare();
  void end_comparison() { comparison_.reset(); }
  // Starts writing the transcript in `format`, or a recording's sound as WAV if there is no format. `notice` says when
  // the file has been written.
  void export_to(Document& document, std::optional<Format> format, const std::string& path);

  // These actions set question() first if work would be lost. close() and quit() also wait for writes under way.
  void transcribe_again();
  void accept_offer();
  // Reads the shown document's transcript from its file again.
  void revert();
  void close(Document& document);
  void quit();
  void answer(Answer answer);

  // These actions open a file dialog.
  void choose_script();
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
  // Returns the recogniser, followed by the speaker encoder if the settings call for one.
  std::vector<const Models*> needed_models() const;
  // Returns nothing until all of those have loaded.
  std::optional<JobModels> ready_models() const;
  const Microphones& microphones() const { return microphones_; }
  std::list<Document>& documents() { return documents_; }
  Document* shown() const { return shown_; }
  const Player& player() const { return player_; }
  // Returns the shown video's picture at the playhead, or null if there is none yet.
  std::shared_ptr<const Picture> picture() const { return video_ ? video_->picture() : nullptr; }
  bool shows_video() const { return video_ != nullptr; }
  const Recorder* recorder() const { return recorder_ ? &*recorder_ : nullptr; }
  const Aligner* aligner() const { return aligner_ ? &*aligner_ : nullptr; }
  const Comparison* comparison() const { return comparison_ ? &*comparison_ : nullptr; }
  const std::optional<Question>& question() const { return question_; }
  bool can_play() const;
  bool can_compare() const;
  bool can_align() const;
  bool can_make_cues() const { return shown_ != nullptr && !shown_->is_active() && !shown_->transcript.empty(); }
  bool quitting() const { return quitting_; }

  std::optional<Notice> notice;

 private:
  // This is work for a document that runs on a thread of its own. `finish` runs in update(), unless the work has
  // failed.
  struct Background {
    uint64_t document = 0;
    std::function<void(Document&)> finish;
    std::unique_ptr<Task> task;
  };

  struct Export {
    uint64_t document = 0;
    std::string path;
    // The result is where the document's corrections are now to be kept, or empty if that has not changed.
    std::future<std::string> writing;
  };

  // `work` takes a stop token, and `finish` takes the document and the work's result.
  template <class Work, class Finish>
  void in_background(Document& document, const Work& work, const Finish& finish) {
    const auto result = std::make_shared<std::invoke_result_t<Work, std::stop_token>>();
    background_.push_back(
        {document.id, [result, finish](Document& same) { finish(same, std::move(*result)); },
         std::make_unique<Task>([result, work](const std::stop_token& stop) { *result = work(stop); })});
  }

  void attempt(const std::function<void()>& action);
  // Runs `replace` at once if the document has no corrections, and otherwise if the user agrees.
  void ask_before_replacing(Document& document, const std::string& action, const std::function<void()>& replace);
  void ask_before_losing(Document& document, const char* label, const std::function<void()>& discard);
  void read(Document& document, bool restores_work);
  void open_media(Document& document);
  void load_sound();
  void stop_jobs(Document& document);
  // Stops whatever changes the document, and returns whether its last write has ended.
  bool finish_keeping(Document& document);
  std::string dialog_folder() const;
  void open_dialog(FileDialog::Kind kind, const std::string& title, const std::string& start,
                   std::function<void(const std::string&)> use);
  Document& add_document(const std::string& title);
  Document* find_document(uint64_t id);
  void route(const pinna_event& event);
  void start_waiting_work();
  void update_dialog();
  void update_media();
  void update_background();
  void update_aligner();
  void update_recorder();
  void choose_speaker_model(bool may_download);
  void update_exports();
  void finish_export(Export& finished);
  void remove(Document& document);

  Settings settings_;
  void (*wake_)(void*);
  std::string recordings_folder_ = recordings_folder();
  Engine engine_;
  Worker cleaner_;
  Worker sound_worker_;
  Worker disk_worker_;
  Models models_{engine_, cleaner_};
  Models speaker_models_{engine_, cleaner_};
  std::list<Document> documents_;
  Document* shown_ = nullptr;
  uint64_t documents_made_ = 0;
  std::optional<Transcriber> transcriber_;
  std::optional<Aligner> aligner_;
  std::optional<Recorder> recorder_;
  bool captions_are_current_ = false;
  std::optional<Comparison> comparison_;
  std::unique_ptr<Task> clip_reader_;
  std::unique_ptr<VideoReader> video_;
  std::list<Background> background_;
  std::list<Export> exports_;
  std::vector<std::function<void()>> deferred_;  // These actions wait for a write, and are tried again in each frame.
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
