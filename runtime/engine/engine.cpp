#include "engine/engine.h"

#include <chrono>

#include "models/packing.h"
#include "models/silero/weights.h"
#include "pipelines/alignment.h"
#include "pipelines/commands.h"
#include "pipelines/decode_audio.h"
#include "pipelines/long_form.h"
#include "pipelines/speakers/diarization.h"
#include "pipelines/speakers/labelled_transcription.h"
#include "pipelines/speakers/live_speakers.h"

namespace pinna {
namespace {

ModelDescription description_of(const SpeechModel& model) { return {model.info(), model.queue()->device().info()}; }

int64_t ms_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start).count();
}

// In a build without the VAD, this fails if the job requires it, and otherwise turns it off with a warning.
void check_vad_available(TranscribeOptions& options, VadNeed need, Listener& listener) {
  if (!options.use_vad || has_vad_weights()) return;
  const std::string lack = "this build of Pinna has no speech detector";
  if (need == VadNeed::required) fail(ErrorCode::unavailable, lack);
  listener.on_warning(lack + ", so silence and noise may be taken for words");
  options.use_vad = false;
}

// Runs `transcribe` by itself, or within the pipeline that tells the speakers apart as the options ask.
Event transcribe_with_labels(const Transcriber& transcribe, ModelSlot* speaker_model,
                             std::unique_ptr<AudioSource> audio, const TranscribeOptions& options, ThreadPool& helpers,
                             Job& job) {
  if (options.speakers.separate_channels && !options.detect_language_only) {
    return transcribe_channels(transcribe, std::move(audio), options, helpers, job, job.context());
  }
  if (speaker_model == nullptr || options.detect_language_only) return transcribe(*audio, options, job, job.context());
  const Pipeline diarize = [&](std::unique_ptr<AudioSource> mono, EventSink& sink, const JobContext& context) {
    return diarize_recording(speaker_model->wait(context.stop), *mono, options, sink, context);
  };
  return transcribe_speakers(transcribe, diarize, std::move(audio), options, helpers, job, job.context());
}

// What the app's calls on a stream share with the stream's job.
struct OpenStream {
  OpenStream(StreamTable& table, const StreamOptions& options)
      : input(options.sample_rate, options.channels, options.backlog_ms), entry(table, input) {}

  LiveInput input;
  StreamTable::Entry entry;
};

}  // namespace

Engine::Engine(std::vector<Backend> backends, const EngineOptions& options)
    : log_(options.log ? options.log : [](const std::string&) {}),
      events_(options.wake),
      devices_(std::move(backends), options.device, options.slice_seconds),
      jobs_(events_, options.device.low_priority) {}

Handle Engine::list_devices() {
  return jobs_.start({.kind = JobKind::immediate, .work = [this](Job&) { return Event{.devices = devices_.list()}; }});
}

Handle Engine::check_device(DeviceChoice choice) {
  auto work = [this, wanted = std::move(choice)](Job& job) {
    return Event{.device_check = devices_.check(wanted, job.context())};
  };
  return jobs_.start({.kind = JobKind::immediate, .work = std::move(work)});
}

Handle Engine::load_model(Handle model, LoadRequest request) {
  // This error is made beforehand, since the slot must get its outcome even when there is no memory left.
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
  const std::unique_ptr<ModelFiles> files = request.open(families_);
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
  auto work = [this, wanted = std::move(request)](Job&) {
    const DeviceKind kind = wanted.device.backend == BackendId::cpu ? DeviceKind::cpu : DeviceKind::discrete_gpu;
    return Event{.model = ModelDescription{wanted.open(families_)->describe(wanted.options, capabilities_of(kind))}};
  };
  return jobs_.start({.kind = JobKind::immediate, .work = std::move(work)});
}

Handle Engine::pack_model(LoadRequest request, std::string path) {
  auto work = [this, wanted = std::move(request), to = std::move(path)](Job& job) {
    pinna::pack_model(*wanted.open(families_), wanted.options.precision, to, job, job.context().stop);
    return Event{};
  };
  return jobs_.start({.work = std::move(work)});
}

std::shared_ptr<ModelSlot> Engine::find_model(Handle model) {
  const std::lock_guard lock(models_mutex_);
  const auto found = models_.find(model);
  return found != models_.end() ? found->second : nullptr;
}

std::shared_ptr<ModelSlot> Engine::require_model(Handle model) {
  std::shared_ptr<ModelSlot> slot = find_model(model);
  if (!slot) fail(ErrorCode::invalid_argument, "there is no model with the handle ", model, ", or it was unloaded");
  return slot;
}

std::shared_ptr<ModelSlot> Engine::find_speaker_model(const SpeakerOptions& options) {
  if (options.model == 0 && (options.count > 0 || !options.voices.empty())) {
    fail(ErrorCode::invalid_argument, "a number of speakers or an enrolled voice needs a speaker model");
  }
  if (options.model != 0 && options.separate_channels) {
    fail(ErrorCode::invalid_argument, "speakers are told apart either by a speaker model or by channel, not by both");
  }
  return options.model != 0 ? require_model(options.model) : nullptr;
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
  const std::shared_ptr<ModelSlot> slot = require_model(model);
  auto wait_and_work = [slot, then = std::move(work)](Job& job) { return then(slot->wait(job.context().stop), job); };
  const Handle job = jobs_.start({kind, model, std::move(wait_and_work)});
  if (!find_model(model))
    jobs_.cancel(job);  // Another thread has just unloaded the model, and could not see this job yet.
  return job;
}

Handle Engine::transcribe(Handle model, AudioOpener audio, TranscribeOptions options, VadNeed vad) {
  const std::shared_ptr<ModelSlot> speaker_model = find_speaker_model(options.speakers);
  const auto align_model = options.align_model_handle != 0 ? require_model(options.align_model_handle) : nullptr;
  auto work = [this, speaker_model, align_model, open = std::move(audio), wanted = std::move(options), vad](
                  SpeechModel& loaded, Job& job) mutable {
    const auto start = std::chrono::steady_clock::now();
    check_vad_available(wanted, vad, job);
    if (align_model) wanted.align_model = &align_model->wait(job.context().stop);
    const auto pipeline = wanted.commands.empty() || wanted.detect_language_only ? transcribe_recording : find_commands;
    Event done = transcribe_with_labels(std::bind_front(pipeline, std::ref(loaded)), speaker_model.get(),
                                        open(job.context().stop), wanted, loaded.queue()->helpers(), job);
    log_(concat("job ", job.handle(), " transcribed up to ", done.content.to_ms, " ms in ", ms_since(start), " ms"));
    return done;
  };
  return start_on_model(model, JobKind::queued, std::move(work));
}

Handle Engine::align(Handle model, AudioOpener audio, std::string script, TranscribeOptions options, VadNeed vad) {
  auto work = [open = std::move(audio), text = std::move(script), wanted = std::move(options), vad](SpeechModel& loaded,
                                                                                                    Job& job) mutable {
    check_vad_available(wanted, vad, job);
    return align_recording(loaded, *open(job.context().stop), text, wanted, job, job.context());
  };
  return start_on_model(model, JobKind::queued, std::move(work));
}

Handle Engine::encode(Handle model, AudioOpener audio, const EncodeOptions& options) {
  auto work = [open = std::move(audio), options](SpeechModel& loaded, Job& job) {
    const auto report_frames = [&job](const Tensor& frames, DeviceLock& device_lock) {
      Event event{.type = EventType::frames,
                  .frames = std::vector<float>(frames.rows * frames.cols),
                  .frame_width = frames.cols};
      device_lock.device().download(frames, event.frames.data());
      job.report(std::move(event));
    };
    return encode_recording(loaded, *open(job.context().stop), report_frames, job, job.context(), options);
  };
  return start_on_model(model, JobKind::queued, std::move(work));
}

Handle Engine::embed(Handle model, AudioOpener audio) {
  auto work = [open = std::move(audio)](SpeechModel& loaded, Job& job) {
    return embed_recording(loaded, *open(job.context().stop), has_vad_weights(), job, job.context());
  };
  return start_on_model(model, JobKind::queued, std::move(work));
}

Handle Engine::diarize(Handle model, AudioOpener audio, TranscribeOptions options, VadNeed vad) {
  auto work = [open = std::move(audio), wanted = std::move(options), vad](SpeechModel& loaded, Job& job) mutable {
    check_vad_available(wanted, vad, job);
    return diarize_recording(loaded, *open(job.context().stop), wanted, job, job.context());
  };
  return start_on_model(model, JobKind::queued, std::move(work));
}

Handle Engine::decode(AudioOpener audio, std::function<bool(std::span<const float>)> write) {
  auto work = [open = std::move(audio), consume = std::move(write)](Job& job) {
    return decode_audio(*open(job.context().stop), consume, job, job.context().stop);
  };
  return jobs_.start({.work = std::move(work)});
}

Handle Engine::build_cues(std::vector<Word> words, const CueOptions& options) {
  auto work = [passage = std::move(words), options](Job& job) {
    for (Segment& cue : pinna::build_cues(passage, options, job.context().stop)) {
      job.report({.type = EventType::segment, .content = std::move(cue)});
    }
    return Event{};
  };
  return jobs_.start({.kind = JobKind::immediate, .work = std::move(work)});
}

Handle Engine::open_stream(Handle model, const StreamOptions& options, TranscribeOptions decoding, VadNeed vad) {
  decoding.detect_language_only = false;
  if (decoding.speakers.separate_channels) {
    fail(ErrorCode::invalid_argument, "a live stream cannot separate its channels: open a stream for each");
  }
  const std::shared_ptr<ModelSlot> speaker_model = find_speaker_model(decoding.speakers);
  const auto stream = std::make_shared<OpenStream>(streams_, options);
  auto work = [stream, speaker_model, options, wanted = std::move(decoding), vad](SpeechModel& loaded,
                                                                                  Job& job) mutable {
    check_vad_available(wanted, vad, job);
    if (wanted.align_model_handle != 0) job.on_warning("a live stream ignores the aligning model");
    const JobContext live = job.context().at_least(Priority::live);
    const auto recogniser = make_phrase_recogniser(loaded, wanted, options.fitted_window, job, live);
    const auto cached = loaded.stream_recogniser(wanted, options.chunk_ms, job, live);
    if (!cached && options.chunk_ms > 0) job.on_warning("the model has no caches, and ignores the length of a chunk");
    const auto speakers =
        speaker_model ? std::make_unique<LiveSpeakers>(speaker_model->wait(live.stop), wanted.speakers, live) : nullptr;
    return run_stream(*recogniser, stream->input, options, wanted, job, live.stop, cached.get(), speakers.get());
  };
  const Handle job = start_on_model(model, JobKind::immediate, std::move(work));
  stream->entry.publish(job);
  return job;
}

}  // namespace pinna
