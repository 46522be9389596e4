// The app's work in each frame. The user's actions are in actions.cpp, opening.cpp, closing.cpp and exports.cpp.
#include "demo/app/state/app.h"

#include <algorithm>

#include "cli/common/failure.h"
#include "cli/common/files.h"

namespace pinna::demo {
namespace {

constexpr double notice_seconds = 4;
// A fast GPU can produce more segments than one frame has time for, so the rest wait for the next frame.
constexpr int most_events_per_frame = 64;

Engine create_app_engine(void (*wake)(void*)) {
  const std::string pipelines = pipeline_cache_folder();
  EngineOptions options;
  options.low_priority = PINNA_ON;
  options.cache_folder = pipelines.empty() ? nullptr : pipelines.c_str();
  options.wake = wake;
  return Engine(options);
}

}  // namespace

App::App(Settings settings, void (*wake)(void*))
    : settings_(std::move(settings)), wake_(wake), engine_(create_app_engine(wake)) {
  models_.list_devices();
  models_.choose(settings_.choice, false);
  choose_speaker_model(false);
}

void App::update() {
  events_left_ = true;
  for (int count = 0; events_left_ && count < most_events_per_frame; ++count) {
    const pinna_event* event = engine_.poll();
    events_left_ = event != nullptr;
    if (event != nullptr) route(*event);
  }
  attempt([&] { models_.update(); });
  attempt([&] { speaker_models_.update(); });
  attempt([&] { update_dialog(); });
  update_background();
  update_media();
  update_exports();
  attempt([&] { player_.update(); });
  if (is_ready(next_microphones_)) microphones_ = next_microphones_.get();
  if (comparison_) comparison_->update();
  if (transcriber_ && !transcriber_->update()) transcriber_.reset();
  update_aligner();
  update_recorder();
  start_waiting_work();
  for (Document& document : documents_) document.kept.update(document, disk_worker_);
  for (const std::function<void()>& action : std::exchange(deferred_, {})) action();
  if (notice && !notice->is_error && exports_.empty() && seconds_since(notice->since) > notice_seconds) notice.reset();
}

bool App::busy() const {
  return events_left_ || models_.busy() || speaker_models_.busy() || transcriber_ || aligner_ || recorder_ ||
         player_.playing() || clip_reader_ || !background_.empty() || !exports_.empty() || !deferred_.empty() ||
         next_microphones_.valid() || std::ranges::any_of(documents_, &KeptWork::pending, &Document::kept) ||
         (comparison_ && !comparison_->finished());
}

// An event that no part claims belongs to a cancelled job, and is dropped.
void App::route(const pinna_event& event) {
  if (models_.handle(event) || speaker_models_.handle(event)) return;
  if (aligner_ && aligner_->handle(event)) return;
  if (transcriber_ && transcriber_->handle(event)) return;
  if (recorder_ && recorder_->handle(event)) return;
  if (comparison_) comparison_->handle(event);
}

// Files are transcribed one at a time, and the one being shown goes first.
void App::start_waiting_work() {
  const auto first_waiting = std::ranges::find(documents_, Document::Status::waiting, &Document::status);
  if (first_waiting == documents_.end() && !recorder_) return;
  if (first_waiting != documents_.end()) {
    if (models_.status() == Models::Status::absent) models_.choose(settings_.choice, true);
    if (speaker_models_.status() == Models::Status::absent) choose_speaker_model(true);
  }
  const std::optional<JobModels> models = ready_models();
  if (!models) return;
  if (recorder_ && !std::exchange(captions_are_current_, true)) recorder_->caption_with(*models, settings_);
  if (first_waiting == documents_.end() || transcriber_ || comparison_) return;
  transcriber_.emplace(engine_, *models, settings_,
                       shown_->status == Document::Status::waiting ? *shown_ : *first_waiting);
}

void App::update_dialog() {
  if (!dialog_) return;
  std::optional<std::vector<std::string>> paths;
  try {
    paths = dialog_->poll();
  } catch (const Failure&) {
    dialog_.reset();
    throw;
  }
  if (!paths) return;
  dialog_.reset();
  for (const std::string& path : *paths) {
    settings_.last_folder = parent_folder(path);
    use_chosen_path_(path);
  }
}

void App::update_media() {
  if (clip_reader_ && clip_reader_->finished()) {
    if (!clip_reader_->error().empty()) shown_->warning = "there is no sound to show or play: " + clip_reader_->error();
    clip_reader_.reset();
  }
  if (shown_ == nullptr || !shown_->streams.has_video) return;
  if (!video_) video_ = std::make_unique<VideoReader>(shown_->audio_path, wake_);
  video_->seek(player_.position_ms());
  if (video_->error().empty()) return;
  shown_->warning = "there is no picture to show: " + video_->error();
  shown_->streams.has_video = false;
  video_.reset();
}

void App::update_background() {
  const auto has_finished = [](const Background& work) { return work.task->finished(); };
  for (auto found = background_.begin();
       (found = std::ranges::find_if(background_, has_finished)) != background_.end();) {
    const Background work = std::move(*found);
    background_.erase(found);
    Document& document = *find_document(work.document);
    if (work.task->error().empty()) {
      attempt([&] { work.finish(document); });
    } else if (document.status == Document::Status::reading) {
      document.status = Document::Status::failed;
      document.error = work.task->error();
    } else {
      notice = {work.task->error(), true};
    }
  }
}

void App::update_aligner() {
  if (!aligner_) return;
  if (!aligner_->has_started() && models_.ready()) aligner_->start(models_.ready(), settings_);
  if (!aligner_->has_started() && !models_.busy()) return aligner_.reset();  // The model's own failure is shown.
  if (aligner_->update()) return;
  if (!aligner_->error().empty()) notice = {aligner_->error(), true};
  aligner_.reset();
}

void App::update_recorder() {
  if (!recorder_) return;
  attempt([&] { recorder_->update(); });
  // If a newly chosen microphone has failed, the setting goes back to the one still in use.
  if (recorder_->listening()) settings_.microphone = recorder_->microphone();
  if (!recorder_->ended()) return;
  Document& document = recorder_->document();
  recorder_.reset();
  if (document.clip->size() == 0) remove(document);
}

void App::look_for_microphones() {
  next_microphones_ = sound_worker_.run([]() -> Microphones {
    try {
      const std::vector<std::string> names = microphone_names();
      return {names, names.empty() ? "none was found" : ""};
    } catch (const Failure& failure) {
      return {.problem = failure.what()};
    }
  });
}

void App::change_settings(const Settings& settings) {
  const Settings before = std::exchange(settings_, settings);
  if (recorder_ && recorder_->listening() && settings.microphone != before.microphone)
    recorder_->use_microphone(settings_.microphone);
  if (settings.transcribes_as(before)) return;

  captions_are_current_ = false;
  comparison_.reset();
  if (transcriber_) {
    // The job starts again with the new settings, unless that would drop corrections. In that case it keeps its old
    // settings.
    Document& document = transcriber_->document();
    if (!document.has_corrections()) {
      document.status = Document::Status::waiting;
      transcriber_.reset();
      // The text is cleared now, or else the user could correct it while the model loads and then lose the corrections.
      document.clear_transcript();
    }
  }
  if (settings.choice != before.choice)
    models_.choose(settings.choice, settings.choice.model != before.choice.model || recorder_);
  if (settings.choice != before.choice || settings.speakers != before.speakers ||
      settings.speaker_model != before.speaker_model)
    choose_speaker_model(recorder_.has_value());
}

// The speaker encoder runs on the same device as the recogniser, and at the same precision.
void App::choose_speaker_model(bool may_download) {
  if (settings_.speakers < 0) return speaker_models_.release();
  ModelChoice choice = settings_.choice;
  choice.model = settings_.speaker_model;
  speaker_models_.choose(choice, may_download);
}

void App::retry_model() {
  if (!models_.ready() && !models_.busy()) models_.choose(settings_.choice, true);
  if (!speaker_models_.ready() && !speaker_models_.busy()) choose_speaker_model(true);
}

std::vector<const Models*> App::needed_models() const {
  if (settings_.speakers < 0) return {&models_};
  return {&models_, &speaker_models_};
}

std::optional<JobModels> App::ready_models() const {
  if (!std::ranges::all_of(needed_models(), [](const Models* models) { return models->ready() != nullptr; }))
    return std::nullopt;
  return JobModels{models_.ready(), speaker_models_.ready()};
}

void App::choose_next_device() {
  const std::vector<DeviceEntry>& devices = models_.devices();
  Settings changed = settings_;
  const auto current = std::ranges::find_if(devices, [&](const DeviceEntry& device) {
    return device.backend == changed.choice.backend && device.index == changed.choice.device;
  });
  const auto next = std::ranges::find(current == devices.end() ? devices.begin() : current + 1, devices.end(), true,
                                      &DeviceEntry::usable);
  changed.choice.backend = next == devices.end() ? PINNA_BACKEND_AUTO : next->backend;
  changed.choice.device = next == devices.end() ? -1 : next->index;
  change_settings(changed);
}

bool App::can_play() const { return shown_ != nullptr && shown_->clip && shown_->clip->size() > 0 && !recorder_; }

bool App::can_align() const {
  return shown_ != nullptr && shown_->has_audio() && shown_->status != Document::Status::reading &&
         shown_->status != Document::Status::recording && !aligner_;
}

bool App::can_compare() const {
  return shown_ != nullptr && shown_->has_audio() && shown_->duration_ms() > 0 && models_.ready() &&
         !models_.devices().empty() && !transcriber_ && !recorder_;
}

void App::attempt(const std::function<void()>& action) {
  try {
    action();
  } catch (const Failure& failure) {
    notice = {failure.what(), true};
  }
}

}  // namespace pinna::demo
