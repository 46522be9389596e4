// The library behind the C ABI: models, and the jobs that run on them. Any thread may call it, and no call blocks.
#pragma once

#include "engine/device_pool.h"
#include "engine/job_runner.h"
#include "engine/model_slot.h"
#include "pipelines/live/input.h"

namespace pinna {

struct EngineOptions {
  DeviceOptions device;
  double slice_seconds = 0;
  std::function<void()> wake;                   // optional
  std::function<void(const std::string&)> log;  // optional
};

// Opening either can be slow and can fail, so the job does it.
using ModelOpener = std::function<std::unique_ptr<ModelFiles>()>;
using AudioOpener = std::function<std::unique_ptr<AudioSource>(const std::stop_token&)>;

struct LoadRequest {
  ModelOpener open;
  ModelOptions options;
  DeviceChoice device;
};

// Whether a job must have the speech detector, or only would like to.
enum class VadNeed { wanted, required };

// Turns `options.detect_speech` off with a warning, or fails, if the build has no detector.
void check_vad_available(TranscribeOptions& options, VadNeed need, Listener& listener);

// The DONE event of a job that has heard audio.
Event done_event(const AudioSummary& summary);

// A call that starts a job returns its handle, or fails at once with what JobRunner::reject makes an event of.
class Engine {
 public:
  using ModelWork = std::function<Event(SpeechModel&, Job&)>;

  Engine(std::vector<Backend> backends, const EngineOptions& options);

  Handle list_devices();

  // `model` is a new handle from jobs().
  Handle load_model(Handle model, LoadRequest request);
  Handle inspect_model(LoadRequest request);
  std::optional<ModelDescription> describe_model(Handle model);
  // From the start of its load until it is unloaded.
  bool has_model(Handle model) { return find_model(model) != nullptr; }
  void unload_model(Handle model);

  Handle transcribe(Handle model, AudioOpener audio, TranscribeOptions options, VadNeed detector);
  // The frames come in events.
  Handle encode(Handle model, AudioOpener audio);

  // A job that waits for the model to be loaded, and is cancelled when it is unloaded.
  Handle start_on_model(Handle model, JobKind kind, ModelWork work);

  JobRunner& jobs() { return jobs_; }
  DevicePool& devices() { return devices_; }
  EventQueue& events() { return events_; }
  StreamTable& streams() { return streams_; }

 private:
  Event load(ModelSlot& slot, const LoadRequest& request, Job& job);
  std::shared_ptr<ModelSlot> find_model(Handle model);

  const std::function<void(const std::string&)> log_;
  EventQueue events_;
  DevicePool devices_;
  std::mutex models_mutex_;
  std::map<Handle, std::shared_ptr<ModelSlot>> models_;
  StreamTable streams_;
  JobRunner jobs_;  // last, so that the jobs end before what they use
};

}  // namespace pinna
