#include "demo/app/state/transcriber.h"

#include <algorithm>

namespace pinna::demo {

Transcriber::Transcriber(Engine& engine, JobModels models, const Settings& settings, Document& document)
    : models_(std::move(models)), options_(settings, models_.speaker_encoder.get()), document_(document) {
  document.clear_transcript();
  document.status = Document::Status::working;
  options_.describe(document.info, *models_.recogniser);
  job_ = document.start_job(engine, [this, &engine](const pinna_audio& audio) {
    return engine.transcribe(models_.recogniser->handle(), audio, options_.get());
  });
}

Transcriber::~Transcriber() {
  if (document_.status == Document::Status::working) document_.status = Document::Status::stopped;
}

bool Transcriber::handle(const pinna_event& event) {
  if (!job_->handle(event)) return false;
  document_.apply(event);
  if (event.type == PINNA_EVENT_PROGRESS || event.type == PINNA_EVENT_DONE) {
    const double seconds = seconds_since(start_);
    document_.speed = document_.heard_ms / (1000 * seconds);
    if (document_.progress > 0) expected_seconds_ = seconds / document_.progress;
  }
  return true;
}

bool Transcriber::update() {
  job_->update();
  for (std::string& warning : job_->take_warnings()) document_.warning = std::move(warning);
  if (expected_seconds_ > 0) document_.seconds_left = std::max(expected_seconds_ - seconds_since(start_), 0.0);
  if (job_->state() == FileJob::State::done) document_.status = Document::Status::done;
  if (job_->state() == FileJob::State::failed) {
    document_.status = Document::Status::failed;
    document_.error = job_->error();
  }
  return !job_->ended();
}

}  // namespace pinna::demo
