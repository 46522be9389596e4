#include "demo/app/state/aligner.h"

#include <fmt/core.h>

#include "cli/common/text.h"
#include "demo/app/state/editing.h"

namespace pinna::demo {

void Aligner::start(std::shared_ptr<ModelLease> model, const Settings& settings) {
  model_ = std::move(model);
  result_.info.set_model(settings.choice.model, *model_->info());
  result_.info.requested_language = settings.language;
  job_ = document_.start_job(engine_, [this](const pinna_audio& audio) {
    AlignOptions options;
    options.language = result_.info.requested_language.c_str();
    return engine_.align(model_->handle(), audio, script_.c_str(), options);
  });
}

bool Aligner::handle(const pinna_event& event) {
  if (!job_ || !job_->handle(event)) return false;
  result_.apply(event);
  return true;
}

bool Aligner::update() {
  if (!job_) return true;
  job_->update();
  for (std::string& warning : job_->take_warnings()) document_.warning = std::move(warning);
  if (job_->state() != FileJob::State::done) return !job_->ended();
  commit_draft(document_);
  document_.speech = result_.transcript.spoken_spans();
  document_.transcript.edit_all(std::move(result_.transcript));
  document_.info = std::move(result_.info);
  document_.status = Document::Status::done;
  document_.offer.reset();
  if (const auto& unspoken = document_.info.unspoken; !unspoken.empty()) {
    document_.warning = fmt::format("nobody speaks {} of the script, first at {}: \u201c{}\u201d",
                                    unspoken.size() == 1 ? "a part" : fmt::format("{} parts", unspoken.size()),
                                    short_time(unspoken.front().from_ms), trimmed(unspoken.front().text));
  }
  return false;
}

}  // namespace pinna::demo
