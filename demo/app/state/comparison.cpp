#include "demo/app/state/comparison.h"

#include <algorithm>

#include "cli/common/failure.h"
#include "cli/common/text.h"
#include "demo/app/state/text_units.h"

namespace pinna::demo {

using RunStatus = Comparison::Run::Status;

std::string first_difference(const std::string& baseline, const std::string& text) {
  const std::vector<std::string> expected = split_words(baseline);
  const std::vector<std::string> found = split_words(text);
  const auto [theirs, ours] = std::ranges::mismatch(expected, found);
  if (theirs == expected.end() && ours == found.end()) return {};
  const auto quoted = [](auto word, const auto& words) {
    return word == words.end() ? "nothing" : fmt::format("\u201c{}\u201d", trimmed(*word));
  };
  return fmt::format("differs from word {} on: {} for {}", 1 + (ours - found.begin()), quoted(ours, found),
                     quoted(theirs, expected));
}

Comparison::Comparison(Engine& engine, const Document& document, const std::vector<DeviceEntry>& devices,
                       Settings settings)
    : engine_(engine), document_(document), settings_(std::move(settings)) {
  for (const DeviceEntry& device : devices) {
    runs_.push_back(device.usable ? Run{device}
                                  : Run{.device = device, .status = RunStatus::failed, .remark = device.detail});
  }
  std::ranges::stable_partition(runs_, [](const Run& run) { return run.device.usable; });
}

bool Comparison::handle(const pinna_event& event) {
  if (job_ && job_->handle(event)) {
    if (event.type == PINNA_EVENT_SEGMENT) runs_[current_].text += event.text;
    return true;
  }
  if (!model_ || event.job != model_->load_job()) return false;
  if (event.type == PINNA_EVENT_FAILED) end_run(event.text);
  if (event.type != PINNA_EVENT_DONE) return true;
  runs_[current_].status = RunStatus::working;
  start_ = Clock::now();
  job_ = document_.start_job(engine_, [this](const pinna_audio& audio) {
    start_ = Clock::now();  // The clock starts again here, so that FFmpeg's start-up is not timed.
    return engine_.transcribe(model_->handle(), audio, JobOptions(settings_).get());
  });
  return true;
}

void Comparison::update() {
  if (job_) {
    job_->update();
    runs_[current_].seconds = seconds_since(start_);
    if (job_->ended()) end_run(job_->error());
  }
  while (!finished() && runs_[current_].status == RunStatus::failed) ++current_;
  if (finished() || model_) return;
  Run& run = runs_[current_];
  run.status = RunStatus::loading;
  settings_.choice.backend = run.device.backend;
  settings_.choice.device = run.device.index;
  try {
    model_ = std::make_unique<ModelLease>(engine_, settings_.choice);
  } catch (const Failure& failure) {
    end_run(failure.what());
  }
}

void Comparison::end_run(const std::string& error) {
  Run& run = runs_[current_++];
  const auto baseline = std::ranges::find(runs_, true, &Run::is_baseline);
  run.status = error.empty() ? RunStatus::done : RunStatus::failed;
  run.is_baseline = error.empty() && baseline == runs_.end();
  run.remark = !error.empty() || run.is_baseline ? error : first_difference(baseline->text, run.text);
  job_.reset();
  model_.reset();
}

}  // namespace pinna::demo
