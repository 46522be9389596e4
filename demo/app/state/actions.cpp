// The actions that the user can ask of the app.
#include <algorithm>
#include <ctime>

#include "cli/common/cues.h"
#include "cli/common/failure.h"
#include "cli/common/files.h"
#include "cli/common/readers.h"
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

void App::show(Document* document) {
  if (document == shown_) return;
  player_.seek(0);
  cleaner_.discard(std::move(video_));
  if (shown_ != nullptr) {
    commit_draft(*shown_);
    if (!shown_->audio_path.empty()) cleaner_.discard(std::move(shown_->clip));
  }
  shown_ = document;
  load_sound();
}

void App::load_sound() {
  player_.pause();
  cleaner_.discard(std::move(clip_reader_));
  if (shown_ == nullptr || shown_->audio_path.empty()) return;
  cleaner_.discard(std::exchange(shown_->clip, std::make_shared<Clip>()));
  clip_reader_ = std::make_unique<Task>([clip = shown_->clip, path = shown_->audio_path, track = shown_->track](
                                            const std::stop_token& stop) { decode_into(*clip, path, stop, track); });
}

void App::toggle_recording() {
  if (recorder_) return recorder_->stop();
  player_.pause();
  comparison_.reset();
  std::string title = recording_title();
  while (std::ranges::count(documents_, title, &Document::title) > 0) title += "+";
  Document& document = add_document(title);
  document.opened_path = resolved_path(fmt::format("{}/{}.wav", recordings_folder_, title));
  document.kept.keep_recording_at(document.opened_path);
  recorder_.emplace(engine_, sound_worker_, document, settings_.microphone);
  captions_are_current_ = false;
  retry_model();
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
  for (Models* models : {&models_, &speaker_models_}) {
    if (models->status() != Models::Status::downloading) continue;
    models->cancel_download();
    for (Document& document : documents_) {
      if (document.status == Status::waiting) document.status = Status::stopped;
    }
  }
  if (transcriber_ && &transcriber_->document() == shown_) transcriber_.reset();
  if (aligner_ && &aligner_->document() == shown_) aligner_.reset();
  if (shown_ != nullptr && shown_->status == Status::waiting) shown_->status = Status::stopped;
}

void App::compare() {
  if (can_compare()) comparison_.emplace(engine_, *shown_, models_.devices(), settings_);
}

void App::transcribe_again() {
  if (shown_ == nullptr || !shown_->has_audio() || shown_->is_active()) return;
  Document& document = *shown_;
  ask_before_replacing(document, fmt::format("Transcribing {} again", document.title), [this, &document] {
    stop_jobs(document);
    document.clear_transcript();
    document.status = Status::waiting;
    retry_model();
  });
}

void App::align(const std::string& script_path) {
  if (!can_align()) return;
  const auto start = [this](Document& document, std::string script) {
    if (aligner_) fail("another script is still being aligned");
    stop_jobs(document);
    aligner_.emplace(engine_, document, std::move(script));
    retry_model();
  };
  in_background(*shown_, [script_path](const std::stop_token&) { return read_script(script_path, ""); }, start);
}

void App::make_cues() {
  if (!can_make_cues()) return;
  commit_draft(*shown_);
  settings_.subtitles = true;
  const auto build = [segments = shown_->transcript.segments(), limits = settings_.cue_limits](const std::stop_token&) {
    EditableTranscript cues;
    for (Segment& cue : to_cues(copy_of(segments), limits.options())) cues.add(std::move(cue));
    return cues;
  };
  in_background(*shown_, build,
                [revision = shown_->transcript.revision()](Document& document, EditableTranscript cues) {
                  commit_draft(document);
                  if (document.transcript.revision() != revision)
                    fail("no cues were made, because the text changed meanwhile");
                  document.transcript.edit_all(std::move(cues));
                });
}

// A transcript that the app has made of the old track goes with it, unless it has corrections.
void App::choose_track(int32_t track) {
  if (shown_ == nullptr || shown_->status == Status::reading || std::exchange(shown_->track, track) == track) return;
  load_sound();
  if (shown_->has_corrections() || shown_->opened_path != shown_->audio_path) return;
  stop_jobs(*shown_);
  shown_->clear_transcript();
  shown_->status = Status::waiting;
}

void App::open_dialog(FileDialog::Kind kind, const std::string& title, const std::string& start,
                      std::function<void(const std::string&)> use) {
  attempt([&] { dialog_.emplace(kind, title, start); });
  use_chosen_path_ = std::move(use);
}

std::string App::dialog_folder() const { return settings_.last_folder.empty() ? "" : settings_.last_folder + "/"; }

void App::choose_files() {
  open_dialog(FileDialog::Kind::open_many, "Open recordings or subtitles", dialog_folder(),
              [this](const std::string& path) { open(path); });
}

void App::choose_script() {
  if (!can_align()) return;
  open_dialog(FileDialog::Kind::open_one, "Choose the script to align", dialog_folder(),
              [this, id = shown_->id](const std::string& path) {
                Document* document = find_document(id);
                if (document == nullptr) fail("nothing was aligned, as the recording has been closed");
                show(document);
                align(path);
              });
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
