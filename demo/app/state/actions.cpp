// The actions that the user can ask of the app.
#include <algorithm>
#include <ctime>

#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "demo/app/state/app.h"

namespace pinna::demo {
namespace {

using Status = Document::Status;

// The title is also valid as a file name. It includes the seconds, so that each recording gets a different one.
std::string recording_title() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "Recording %Y-%m-%d %H.%M.%S", localtime_r(&now, &local));
  return text.data();
}

}  // namespace

Document& App::add_document(const std::string& title) {
  return documents_.emplace_back(Document{.id = ++documents_made_, .title = title});
}

Document* App::find_document(uint64_t id) {
  const auto found = std::ranges::find(documents_, id, &Document::id);
  return found != documents_.end() ? &*found : nullptr;
}

void App::open(const std::string& given_path) {
  attempt([&] {
    const std::string path = resolved_path(given_path);
    const auto already =
        std::ranges::find_if(documents_, [&](const Document& open) { return open.opened_path == path; });
    if (already != documents_.end()) {
      if (already->status != Status::failed || already->has_unsaved_work()) return show(&*already);
      remove(*already);  // The file may have been repaired since it failed, so it is opened afresh.
    }
    check_input(path);
    Document& document = add_document(file_name(given_path));
    document.opened_path = document.audio_path = path;
    if (path.ends_with(saved_extension)) {
      document.audio_path.resize(path.size() - saved_extension.size());
      if (!exists(document.audio_path)) document.audio_path.clear();
      document.status = Status::reading;
      Reading& reading = *readings_.emplace_back(std::make_unique<Reading>());
      reading.document = &document;
      reading.task.emplace(
          [&reading, path](const std::stop_token& stop) { reading.result = read_saved_transcript(path, stop); });
    }
    show(&document);
  });
}

void App::show(Document* document) {
  if (document == shown_) return;
  player_.pause();
  player_.seek(0);
  cleaner_.discard(std::move(clip_reader_));
  if (shown_ != nullptr) {
    shown_->commit_draft();
    if (!shown_->recorded) cleaner_.discard(std::move(shown_->clip));
  }
  shown_ = document;
  if (document == nullptr || document->audio_path.empty()) return;
  document->clip = std::make_shared<Clip>();
  clip_reader_ = std::make_unique<Task>([clip = document->clip, path = document->audio_path](
                                            const std::stop_token& stop) { decode_into(*clip, path, stop); });
}

void App::toggle_recording() {
  if (recorder_) return recorder_->stop();
  player_.pause();
  comparison_.reset();
  Document& document = add_document(recording_title());
  recorder_.emplace(engine_, sound_worker_, document, settings_.microphone);
  captions_are_current_ = false;
  if (!models_.ready() && !models_.busy()) retry_model();
  show(&document);
}

void App::toggle_playback() {
  if (player_.playing()) return player_.pause();
  if (can_play()) player_.play(shown_->clip);
}

void App::seek(int64_t ms) {
  if (shown_ != nullptr) player_.seek(std::clamp<int64_t>(ms, 0, shown_->duration_ms()));
}

void App::cancel() {
  if (models_.status() == Models::Status::downloading) {
    models_.cancel_download();
    for (Document& document : documents_) {
      if (document.status == Status::waiting) document.status = Status::stopped;
    }
  }
  if (transcriber_ && &transcriber_->document() == shown_) transcriber_.reset();
  if (shown_ != nullptr && shown_->status == Status::waiting) shown_->status = Status::stopped;
}

void App::compare() {
  if (can_compare()) comparison_.emplace(engine_, *shown_, models_.devices(), settings_);
}

void App::transcribe_again() {
  if (shown_ == nullptr || !shown_->has_audio() || shown_->is_active()) return;
  Document& document = *shown_;
  const auto start = [this, &document] {
    document.clear_transcript();
    document.status = Status::waiting;
    if (models_.status() == Models::Status::failed) retry_model();
  };
  document.commit_draft();
  if (!document.unsaved_corrections) return start();
  question_ = {fmt::format("Transcribing {} again replaces corrections that you have not exported.", document.title),
               "Replace them", &document, start};
}

void App::ask_before_dropping(Document& document, const char* label, const std::function<void()>& discard) {
  const char* audio = document.unsaved_recording ? "has not been saved as audio" : "";
  const char* text = document.unsaved_corrections ? "has corrections that you have not exported" : "";
  const char* both = document.unsaved_recording && document.unsaved_corrections ? ", and " : "";
  question_ = {fmt::format("{} {}{}{}.", document.title, audio, both, text), label, &document, discard};
}

void App::close(Document& document) {
  if (!exports_.empty()) {
    return after_exports_.push_back([this, id = document.id] {
      if (Document* still_open = find_document(id)) close(*still_open);
    });
  }
  document.commit_draft();
  if (!document.has_unsaved_work()) return remove(document);
  ask_before_dropping(document, "Discard and close", [this, &document] { remove(document); });
}

// The user is asked about the first document with unsaved work. Discarding that work calls quit() again for the next
// one.
void App::quit() {
  if (!exports_.empty()) return after_exports_.push_back([this] { quit(); });
  for (Document& document : documents_) {
    document.commit_draft();
    if (!document.has_unsaved_work()) continue;
    return ask_before_dropping(document, "Discard and quit", [this, &document] {
      remove(document);
      quit();
    });
  }
  quitting_ = true;
}

void App::answer(Answer answer) {
  const std::optional<Question> asked = std::exchange(question_, std::nullopt);
  if (!asked || answer == Answer::go_back) return;
  if (answer == Answer::discard) return asked->discard();
  show(asked->document);
  choose_export(shown_->unsaved_corrections ? std::optional(Format::full_json) : std::nullopt);
}

void App::remove(Document& document) {
  if (transcriber_ && &transcriber_->document() == &document) transcriber_.reset();
  if (recorder_ && &recorder_->document() == &document) recorder_.reset();
  if (comparison_ && &comparison_->document() == &document) comparison_.reset();
  if (question_ && question_->document == &document) question_.reset();
  if (const auto reading = std::ranges::find(readings_, &document, &Reading::document); reading != readings_.end()) {
    cleaner_.discard(std::move(*reading));
    readings_.erase(reading);
  }
  const auto place = std::ranges::find(documents_, document.id, &Document::id);
  if (shown_ == &document) {
    const auto neighbour = place == documents_.begin() ? std::next(place) : std::prev(place);
    show(neighbour == documents_.end() ? nullptr : &*neighbour);
  }
  cleaner_.discard(std::move(document));
  documents_.erase(place);
}

void App::open_dialog(FileDialog::Kind kind, const std::string& title, const std::string& start,
                      std::function<void(const std::string&)> use) {
  attempt([&] { dialog_.emplace(kind, title, start); });
  use_chosen_path_ = std::move(use);
}

std::string App::dialog_folder() const { return settings_.last_folder.empty() ? "" : settings_.last_folder + "/"; }

void App::choose_files() {
  open_dialog(FileDialog::Kind::open_many, "Open recordings", dialog_folder(),
              [this](const std::string& path) { open(path); });
}

void App::choose_model_file() {
  open_dialog(FileDialog::Kind::open_one, "Choose a model's file, or the config.json of a Hugging Face folder", "",
              [this](const std::string& path) {
                Settings changed = settings_;
                const bool is_in_folder = path.ends_with(".json") || file_name(path) == "model.safetensors";
                changed.choice.model = is_in_folder ? parent_folder(path) : path;
                change_settings(changed);
              });
}

}  // namespace pinna::demo
