// Keeps the list of devices, and downloads and loads a chosen model.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "demo/app/state/languages.h"
#include "demo/app/state/settings.h"
#include "demo/app/state/task.h"
#include "demo/app/state/worker.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

struct DeviceEntry {
  pinna_backend backend = PINNA_BACKEND_CPU;
  int32_t index = 0;
  std::string name;
  std::string detail;  // This gives the device's kind and memory, or says why its back end cannot run.
  bool usable = false;
};

// A lease loads a model when it is constructed, and unloads it when it is destroyed. Jobs share the lease, so a model
// stays loaded until its last job has ended.
class ModelLease {
 public:
  ModelLease(Engine& engine, const ModelChoice& choice);
  ModelLease(const ModelLease&) = delete;
  ModelLease& operator=(const ModelLease&) = delete;
  ~ModelLease() { engine_.unload_model(loading_.model); }

  pinna_job load_job() const { return loading_.job; }
  pinna_model handle() const { return loading_.model; }
  // Returns null until the model has loaded.
  const pinna_model_info* info() const { return engine_.describe_model(loading_.model); }

 private:
  Engine& engine_;
  LoadingModel loading_;
};

struct JobModels {
  std::shared_ptr<ModelLease> recogniser;
  std::shared_ptr<ModelLease> speaker_encoder;  // This is null unless speakers are told apart by their voices.
};

// The options that the app transcribes with, together with the strings that they point to.
class JobOptions {
 public:
  // A microphone has one channel, so a live stream never tells speakers apart by channel.
  explicit JobOptions(Settings settings, const ModelLease* speaker_encoder = nullptr, bool is_live = false);
  JobOptions(const JobOptions&) = delete;
  JobOptions& operator=(const JobOptions&) = delete;

  const TranscribeOptions& get() const { return options_; }
  // Notes in a transcript's description how it is made.
  void describe(TranscriptInfo& info, const ModelLease& model) const;

 private:
  Settings settings_;
  std::vector<std::string> phrases_;
  std::vector<const char*> phrase_pointers_;
  TranscribeOptions options_;
};

class Models {
 public:
  // An `absent` model is not on this machine, and no download has been asked for yet.
  enum class Status { absent, downloading, loading, ready, failed };

  Models(Engine& engine, Worker& cleaner) : engine_(engine), cleaner_(cleaner) {}

  void list_devices() { devices_job_ = engine_.list_devices(); }
  void choose(const ModelChoice& choice, bool may_download);
  // Unloads the model, and leaves it `absent`.
  void release();
  void cancel_download();
  void update();
  // Returns false if the event belongs to another job.
  bool handle(const pinna_event& event);

  const std::string& name() const { return choice_.model; }
  Status status() const { return status_; }
  bool busy() const { return status_ == Status::downloading || status_ == Status::loading; }
  // Returns null unless the model is loaded and ready.
  std::shared_ptr<ModelLease> ready() const { return status_ == Status::ready ? lease_ : nullptr; }
  const std::string& error() const { return error_; }
  const std::string& warning() const { return warning_; }  // This says why a device was not used.
  uint64_t downloaded_bytes() const { return download_ ? download_->bytes.load() : 0; }
  uint64_t total_bytes() const { return download_ ? download_->total_bytes.load() : 0; }

  const std::vector<DeviceEntry>& devices() const { return devices_; }
  const std::vector<Language>& languages() const { return status_ == Status::ready ? languages_ : usual_languages(); }
  std::string language_name(const std::string& code) const;

 private:
  struct Download {
    std::atomic<uint64_t> bytes = 0;
    std::atomic<uint64_t> total_bytes = 0;
    std::optional<Task> task;
  };

  void start_download(const ModelLocation& location);
  void load();
  void fail_with(const std::string& error);

  Engine& engine_;
  Worker& cleaner_;
  pinna_job devices_job_ = 0;
  std::vector<DeviceEntry> devices_;
  std::vector<Language> languages_;
  ModelChoice choice_;
  Status status_ = Status::absent;
  std::shared_ptr<ModelLease> lease_;
  std::string error_;
  std::string warning_;
  std::unique_ptr<Download> download_;
};

// Returns a back end's name as the menus show it, such as "CUDA".
const char* backend_title(pinna_backend backend);

}  // namespace pinna::demo
