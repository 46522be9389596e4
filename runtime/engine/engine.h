// The library behind the C ABI: models, and the jobs that run on them. Any thread may call it, and no call blocks.
#pragma once

#include "audio/audio_source.h"
#include "engine/device_pool.h"
#include "engine/job_runner.h"
#include "engine/model_slot.h"
#include "models/registry.h"
#include "pipelines/live/stream.h"
#include "text/cues.h"

namespace pinna {

struct EngineOptions {
  DeviceOptions device;
  double slice_seconds = 0;
  std::function<void()> wake;                   // This is optional.
  std::function<void(const std::string&)> log;  // This is optional.
};

// Opening a model or audio can be slow and can fail, so it is left to the job.
using ModelOpener = std::function<std::unique_ptr<ModelFiles>(const ModelRegistry&)>;
using AudioOpener = std::function<std::unique_ptr<AudioSource>(const std::stop_token&)>;

struct LoadRequest {
  ModelOpener open;
  ModelOptions options;
  DeviceChoice device;
};

// Says whether a job must have the VAD, or can do without it in a build that has none.
enum class VadNeed { wanted, required };

// A call that starts a job returns the job's handle. If it throws, the caller gives the exception to JobRunner::reject,
// which makes a FAILED event of it.
class Engine {
 public:
  using ModelWork = std::function<Event(SpeechModel&, Job&)>;

  Engine(std::vector<Backend> backends, const EngineOptions& options);

  Handle list_devices();
  Handle check_device(DeviceChoice choice);

  // `model` is a new handle from jobs().
  Handle load_model(Handle model, LoadRequest request);
  Handle inspect_model(LoadRequest request);
  Handle pack_model(LoadRequest request, std::string path);
  std::optional<ModelDescription> describe_model(Handle model);
  // Returns true from the start of the model's load until it is unloaded.
  bool has_model(Handle model) { return find_model(model) != nullptr; }
  void unload_model(Handle model);

  Handle transcribe(Handle model, AudioOpener audio, TranscribeOptions options, VadNeed vad);
  Handle align(Handle model, AudioOpener audio, std::string script, TranscribeOptions options, VadNeed vad);
  // Starts a job that reports the encoder's frames in events.
  Handle encode(Handle model, AudioOpener audio, const EncodeOptions& options = {});
  Handle embed(Handle model, AudioOpener audio);
  Handle diarize(Handle model, AudioOpener audio, TranscribeOptions options, VadNeed vad);
  // Starts a job that gives `write` the audio as mono at `speech_rate`, until that returns false.
  Handle decode(AudioOpener audio, std::function<bool(std::span<const float>)> write);
  Handle build_cues(std::vector<Word> words, const CueOptions& options);
  // Starts a stream's job, which streams() lists until it ends.
  Handle open_stream(Handle model, const StreamOptions& options, TranscribeOptions decoding, VadNeed vad);

  // Starts a job that waits for the model to be loaded, and is cancelled when it is unloaded.
  Handle start_on_model(Handle model, JobKind kind, ModelWork work);

  ModelRegistry& families() { return families_; }
  JobRunner& jobs() { return jobs_; }
  DevicePool& devices() { return devices_; }
  EventQueue& events() { return events_; }
  StreamTable& streams() { return streams_; }

 private:
  Event load(ModelSlot& slot, const LoadRequest& request, Job& job);
  std::shared_ptr<ModelSlot> find_model(Handle model);
  // Fails if there is no such model.
  std::shared_ptr<ModelSlot> require_model(Handle model);
  // Checks that the options go together, and returns their speaker encoder, or null if they name none.
  std::shared_ptr<ModelSlot> find_speaker_model(const SpeakerOptions& options);

  const std::function<void(const std::string&)> log_;
  ModelRegistry families_;
  EventQueue events_;
  DevicePool devices_;
  std::mutex models_mutex_;
  std::map<Handle, std::shared_ptr<ModelSlot>> models_;
  StreamTable streams_;
  JobRunner jobs_;  // This comes last, so that the jobs end before what they use is destroyed.
};

}  // namespace pinna
