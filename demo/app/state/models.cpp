#include "demo/app/state/models.h"

#include <algorithm>
#include <array>

#include "cli/common/download.h"
#include "cli/common/files.h"
#include "cli/common/names.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

DeviceEntry to_entry(const pinna_device& device) {
  if (device.unavailable != nullptr)
    return {device.backend, -1, backend_title(device.backend), device.unavailable, false};
  const std::string detail = fmt::format("{}, {}", device_kind_names.at(device.kind), byte_size(device.memory_bytes));
  return {device.backend, device.index, device.name, detail, true};
}

}  // namespace

const char* backend_title(pinna_backend backend) {
  return std::array{"Automatic", "CPU", "CUDA", "Vulkan"}.at(backend);
}

ModelLease::ModelLease(Engine& engine, const ModelChoice& choice) : engine_(engine) {
  const std::string path = locate_model(choice.model).path;
  ModelOptions options;
  options.path = path.c_str();
  options.backend = choice.backend;
  options.device = choice.device;
  options.precision = choice.precision;
  loading_ = engine.load_model(options);
}

JobOptions::JobOptions(Settings settings, const ModelLease* speaker_encoder, bool is_live)
    : settings_(std::move(settings)) {
  for (const std::string_view phrase : split(settings_.boost, ",\n")) {
    if (!trimmed(phrase).empty()) phrases_.emplace_back(trimmed(phrase));
  }
  for (const std::string& phrase : phrases_) phrase_pointers_.push_back(phrase.c_str());
  options_.language = settings_.language.c_str();
  options_.prompt = trimmed(settings_.prompt).empty() ? nullptr : settings_.prompt.c_str();
  options_.boost = phrase_pointers_.data();
  options_.boost_count = phrase_pointers_.size();
  options_.translate = settings_.translate ? 1 : 0;
  options_.word_times = 1;
  options_.separate_channels = settings_.speakers == Settings::speakers_by_channel && !is_live ? 1 : 0;
  if (speaker_encoder == nullptr) return;
  options_.speaker_model = speaker_encoder->handle();
  options_.speaker_count = settings_.speakers;
}

void JobOptions::describe(TranscriptInfo& info, const ModelLease& model) const {
  info.set_model(settings_.choice.model, *model.info());
  info.requested_language = settings_.language;
  info.translate = settings_.translate;
}

void Models::choose(const ModelChoice& choice, bool may_download) {
  const bool same_download = status_ == Status::downloading && choice.model == choice_.model;
  choice_ = choice;
  if (same_download) return;
  release();
  try {
    const ModelLocation location = locate_model(choice.model);
    if (exists(location.path)) return load();
    if (may_download) start_download(location);
  } catch (const Failure& failure) {
    fail_with(failure.what());
  }
}

void Models::release() {
  cancel_download();
  lease_.reset();
  warning_.clear();
  status_ = Status::absent;
}

void Models::start_download(const ModelLocation& location) {
  status_ = Status::downloading;
  download_ = std::make_unique<Download>();
  download_->task.emplace([&download = *download_, location](const std::stop_token& stop) {
    download_model(location, [&](uint64_t bytes, uint64_t total) {
      if (stop.stop_requested()) fail("cancelled");
      download.bytes = bytes;
      download.total_bytes = total;
    });
  });
}

void Models::cancel_download() {
  cleaner_.discard(std::move(download_));
  if (status_ == Status::downloading) status_ = Status::absent;
}

void Models::update() {
  if (!download_ || !download_->task->finished()) return;
  const std::string error = download_->task->error();
  download_.reset();
  if (!error.empty()) return fail_with(error);
  load();
}

bool Models::handle(const pinna_event& event) {
  if (event.job == devices_job_) {
    for (const pinna_device& device : pinna::devices(event)) devices_.push_back(to_entry(device));
    return true;
  }
  if (!lease_ || event.job != lease_->load_job()) return false;
  if (event.type == PINNA_EVENT_DONE) {
    status_ = Status::ready;
    languages_ = languages_of(*event.model_info);
  } else if (event.type == PINNA_EVENT_FAILED) {
    fail_with(event.text);
  } else if (event.type == PINNA_EVENT_WARNING) {
    warning_ += fmt::format("{}{}", warning_.empty() ? "" : "\n", capitalised(event.text));
  }
  return true;
}

std::string Models::language_name(const std::string& code) const {
  if (code == "und") return {};  // This code stands for an undetermined language.
  for (const std::vector<Language>* known : {&languages_, &usual_languages()}) {
    if (const auto found = std::ranges::find(*known, code, &Language::code); found != known->end()) return found->name;
  }
  return code;
}

void Models::load() {
  lease_ = std::make_shared<ModelLease>(engine_, choice_);
  status_ = Status::loading;
}

void Models::fail_with(const std::string& error) {
  lease_.reset();
  error_ = error;
  status_ = Status::failed;
}

}  // namespace pinna::demo
