#include "engine/engine.h"

#include <chrono>

#include "engine/live_stream.h"
#include "models/silero/weights.h"

namespace pinna {
namespace {

ModelDescription description_of(const SpeechModel& model) { return {model.info(), model.queue()->device().info()}; }

int64_t ms_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void check_vad_available(TranscribeOptions& options, VadNeed need, Listener& listener) {
  if (!options.detect_speech || has_vad_weights()) return;
  const std::string lack = "this build of Pinna has no speech detector";
  if (need == VadNeed::required) fail(ErrorCode::unavailable, lack);
  listener.on_warning(lack + ", so silence and noise may be taken for words");
  options.detect_speech = false;
}

Event done_event(const AudioSummary& summary) {
  return {.content = {.to_ms = summary.end_ms}, .no_speech = summary.no_speech};
}

Engine::Engine(std::vector<Backend> backends, const EngineOptions& options)
    : log_(options.log ? options.log : [](const std::string&) {}),
      events_(options.wake),
      devices_(std::move(backends), options.device, options.slice_seconds),
      jobs_(events_, options.device.low_priority) {}

Handle Engine::list_devices() {
  return jobs_.start({.kind = JobKind::immediate, .work = [this](Job&) { return Event{.devices = devices_.list()}; }});
}

Handle Engine::load_model(Handle model, LoadRequest request) {
  // Made beforehand, since a slot has to be settled even when there is no memory left.
  const auto cancelled = std::make_exception_ptr(Error(ErrorCode::invalid_argument, "the model's load was cancelled"));
  const auto slot = std::make_shared<ModelSlot>();
  {
    const std::lock_guard lock(models_mutex_);
    models_.emplace(model, slot);
  }
  // A load that fails keeps its slot until it is unloaded, so that later jobs are told the cause.
  auto work = [this, slot, cancelled, wanted = std::move(request)](Job& job) {
    try {
      return load(*slot, wanted, job);
    } catch (...) {
      slot->abandon(job.context().stop.stop_requested() ? cancelled : std::current_exception());
      throw;
    }
  };
  try {
    return jobs_.start({JobKind::immediate, model, std::move(work)});
  } catch (...) {
    slot->abandon(std::current_exception());
    throw;
  }
}

Event Engine::load(ModelSlot& slot, const LoadRequest& request, Job& job) {
  const std::unique_ptr<ModelFiles> files = request.open();
  std::shared_ptr<SpeechModel> model;
  const auto load_on = [&](const std::shared_ptr<DeviceQueue>& queue) {
    const auto start = std::chrono::steady_clock::now();
    model = files->load(request.options, queue, job, job.context());
    const DeviceInfo& device = queue->device().info();
    log_(concat("loaded ", model->info().name, " with ", name_of(device.backend), " on ", device.name, " in ",
                ms_since(start), " ms"));
  };
  devices_.use_device(request.device, load_on, job, job.context());
  Event done{.model = description_of(*model)};
  check_cancelled(job.context().stop);
  slot.fill(std::move(model));
  return done;
}

Handle Engine::inspect_model(LoadRequest request) {
  auto work = [wanted = std::move(request)](Job&) {
    const DeviceKind kind = wanted.device.backend == BackendId::cpu ? DeviceKind::cpu : DeviceKind::discrete_gpu;
    return Event{.model = ModelDescription{wanted.open()->describe(wanted.options, kind)}};
  };
  return jobs_.start({.kind = JobKind::immediate, .work = std::move(work)});
}

std::shared_ptr<ModelSlot> Engine::find_model(Handle model) {
  const std::lock_guard lock(models_mutex_);
  const auto found = models_.find(model);
  return found != models_.end() ? found->second : nullptr;
}

std::optional<ModelDescription> Engine::describe_model(Handle model) {
  const std::shared_ptr<ModelSlot> slot = find_model(model);
  const SpeechModel* loaded = slot ? slot->loaded() : nullptr;
  return loaded != nullptr ? std::optional(description_of(*loaded)) : std::nullopt;
}

void Engine::unload_model(Handle model) {
  std::unique_lock lock(models_mutex_);
  auto entry = models_.extract(model);
  lock.unlock();
  if (!entry) return;
  jobs_.cancel_owned_by(model);
  jobs_.dispose(std::move(entry.mapped()));
}

Handle Engine::start_on_model(Handle model, JobKind kind, ModelWork work) {
  const std::shared_ptr<ModelSlot> slot = find_model(model);
  if (!slot) fail(ErrorCode::invalid_argument, "there is no model with the handle ", model, ", or it was unloaded");
  auto wait_and_work = [slot, then = std::move(work)](Job& job) { return then(slot->wait(job.context().stop), job); };
  const Handle job = jobs_.start({kind, model, std::move(wait_and_work)});
  if (!find_model(model)) jobs_.cancel(job);  // another thread has just unloaded it, and could not see this job yet
  return job;
}

Handle Engine::transcribe(Handle model, AudioOpener audio, TranscribeOptions options, VadNeed detector) {
  auto work = [this, open = std::move(audio), wanted = std::move(options), detector](SpeechModel& loaded,
                                                                                     Job& job) mutable {
    const auto start = std::chrono::steady_clock::now();
    check_vad_available(wanted, detector, job);
    const std::unique_ptr<AudioSource> source = open(job.context().stop);
    const AudioSummary summary = wanted.commands.empty() || wanted.detect_language_only
                                     ? loaded.transcribe(*source, wanted, job, job.context())
                                     : find_commands(loaded, *source, wanted, job);
    log_(concat("job ", job.handle(), " transcribed up to ", summary.end_ms, " ms in ", ms_since(start), " ms"));
    return done_event(summary);
  };
  return start_on_model(model, JobKind::queued, std::move(work));
}

Handle Engine::encode(Handle model, AudioOpener audio) {
  auto work = [open = std::move(audio)](SpeechModel& loaded, Job& job) {
    const auto report_frames = [&job](const Tensor& frames, DeviceLock& device_lock) {
      Event event{.type = EventType::frames,
                  .frames = std::vector<float>(frames.rows * frames.cols),
                  .frame_width = frames.cols};
      device_lock.device().download(frames, event.frames.data());
      job.report(std::move(event));
    };
    return done_event(loaded.encode(*open(job.context().stop), report_frames, job, job.context()));
  };
  return start_on_model(model, JobKind::queued, std::move(work));
}

}  // namespace pinna
