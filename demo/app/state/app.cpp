// The app's work in each frame. The user's actions are in actions.cpp and exports.cpp.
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

App::App(Settings settings, void (*wake)(void*)) : settings_(std::move(settings)), engine_(create_app_engine(wake)) {
  models_.choose(settings_.choice, false);
}

void App::update() {
  events_left_ = true;
  for (int count = 0; events_left_ && count < most_events_per_frame; ++count) {
    const pinna_event* event = engine_.poll();
    events_left_ = event != nullptr;
    if (event != nullptr) route(*event);
  }
  attempt([&] { models_.update(); });
  attempt([&] { update_dialog(); });
  update_readers();
  update_exports();
  attempt([&] { player_.update(); });
  if (is_ready(next_microphones_)) microphones_ = next_microphones_.get();
  if (comparison_) comparison_->update();
  if (transcriber_ && !transcriber_->update()) transcriber_.reset();
  update_recorder();
  start_waiting_work();
  if (notice && !notice->is_error && exports_.empty() && seconds_since(notice->since) > notice_seconds) notice.reset();
}

bool App::busy() const {
  return events_left_ || models_.busy() || transcriber_ || recorder_ || player_.playing() || clip_reader_ ||
         !readings_.empty() || !exports_.empty() || next_microphones_.valid() ||
         (comparison_ && !comparison_->finished());
}

// An event that no part claims belongs to a cancelled job, and is dropped.
void App::route(const pinna_event& event) {
  if (models_.handle(event)) return;
  if (transcriber_ && transcriber_->handle(event)) return;
  if (recorder_ && recorder_->handle(event)) return;
  if (comparison_) comparison_->handle(event);
}

// Files are transcribed one at a time, and the one being shown goes first.
void App::start_waiting_work() {
  const auto first_waiting = std::ranges::find(documents_, Document::Status::waiting, &Document::status);
  if (first_waiting == documents_.end() && !recorder_) return;
  if (models_.status() == Models::Status::absent && first_waiting != documents_.end()) retry_model();
  const std::shared_ptr<ModelLease> model = models_.ready();
  if (!model) return;
  if (recorder_ && !std::exchange(captions_are_current_, true)) recorder_->caption_with(model, settings_);
  if (first_waiting == documents_.end() || transcriber_ || comparison_) return;
  transcriber_.emplace(engine_, model, settings_,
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

void App::update_readers() {
  if (clip_reader_ && clip_reader_->finished()) {
    if (!clip_reader_->error().empty()) shown_->warning = "there is no sound to show or play: " + clip_reader_->error();
    clip_reader_.reset();
  }
  std::erase_if(readings_, [](const std::unique_ptr<Reading>& reading) {
    if (!reading->task->finished()) return false;
    Document& document = *reading->document;
    document.transcript.replace(std::move(reading->result.transcript));
    // The JSON does not hold the VAD's speech spans, so the words' times stand in for them.
    document.speech = document.transcript.spoken_spans();
    document.info = std::move(reading->result.info);
    document.error = reading->task->error();
    document.status = document.error.empty() ? Document::Status::done : Document::Status::failed;
    return true;
  });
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
  if (settings.choice == before.choice && settings.language == before.language) return;

  captions_are_current_ = false;
  comparison_.reset();
  if (transcriber_) {
    // The job starts again with the new settings, unless that would drop corrections. In that case it keeps its old
    // settings.
    Document& document = transcriber_->document();
    document.commit_draft();
    if (!document.unsaved_corrections) {
      document.status = Document::Status::waiting;
      transcriber_.reset();
      // The text is cleared now, or else the user could correct it while the model loads and then lose the corrections.
      document.clear_transcript();
    }
  }
  if (settings.choice != before.choice)
    models_.choose(settings.choice, settings.choice.model != before.choice.model || recorder_);
}

void App::retry_model() { models_.choose(settings_.choice, true); }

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
