// Implements the functions of pinna.h, except for those in stream.cpp and cues.cpp.
#include "api/arguments.h"
#include "api/boundary.h"
#include "backends/backends.h"

using namespace pinna;

namespace {

constexpr pinna_encode_options default_encode_options{.layer = -1};

EncodeOptions read_encode_options(const pinna_encode_options* given) {
  check_initialised(given, "pinna_encode_options");
  const pinna_encode_options options = with_defaults(given, default_encode_options);
  check_range("the layer", options.layer, -1, INT32_MAX);
  check_choice("pinna_switch", options.fitted_window, PINNA_OFF);
  return {.layer = options.layer >= 0 ? std::optional(options.layer) : std::nullopt,
          .window = options.fitted_window == PINNA_ON ? WindowSize::fitted : WindowSize::full};
}

bool is_final(EventType type) {
  return type == EventType::done || type == EventType::failed || type == EventType::cancelled;
}

const pinna_event* next_event(pinna_engine* engine, std::optional<std::chrono::milliseconds> timeout) {
  // A caller that waits without a timeout expects an event, and in a forked child no other event can come.
  if (engine != nullptr && engine->fork_guard.forked()) return engine->fork_guard.next_failure(!timeout);
  return guarded<const pinna_event*>(engine, nullptr, [&]() -> const pinna_event* {
    std::optional<Event>& event = engine->last_event;
    std::optional<EventView>& view = engine->last_event_view;
    // The last event is dropped only if it has a view. Without one, an earlier call ran out of memory while building
    // the view, and the app has not seen the event yet.
    if (view) {
      view.reset();
      event.reset();
    }
    if (!event) event = engine->engine.events().pop(timeout);
    if (!event) return nullptr;
    view.emplace(*event);
    if (is_final(event->type)) engine->fork_guard.toggle_unfinished(event->job);
    return view->get();
  });
}

template <class Start>
pinna_job submit_model(pinna_engine* engine, const pinna_model_options* options, Start start) {
  const pinna_model_options lent = with_defaults(options, default_model_options);
  return submit_with_loan(engine, lent.release, lent.user, [&](std::shared_ptr<void> loan) {
    return start(read_model_options(options, std::move(loan)));
  });
}

template <class Start>
pinna_job submit_audio(pinna_engine* engine, const pinna_audio* audio, Start start) {
  const pinna_audio lent = with_defaults(audio, default_audio);
  return submit_with_loan(engine, lent.release, lent.user,
                          [&](std::shared_ptr<void> loan) { return start(read_audio(audio, std::move(loan))); });
}

}  // namespace

const char* pinna_version() { return PINNA_VERSION; }

void pinna_engine_options_init(pinna_engine_options* options, size_t size) {
  init_struct(options, size, default_engine_options);
}

void pinna_model_options_init(pinna_model_options* options, size_t size) {
  init_struct(options, size, default_model_options);
}

void pinna_audio_init(pinna_audio* audio, size_t size) { init_struct(audio, size, default_audio); }

void pinna_transcribe_options_init(pinna_transcribe_options* options, size_t size) {
  init_struct(options, size, default_transcribe_options);
}

void pinna_align_options_init(pinna_align_options* options, size_t size) {
  init_struct(options, size, default_align_options);
}

pinna_engine* pinna_engine_create(const pinna_engine_options* options) {
  const DefaultFloatEnvironment environment;
  try {
    return new pinna_engine(all_backends(), read_engine_options(options));
  } catch (const std::exception& error) {
    const pinna_engine_options given = with_defaults(options, default_engine_options);
    if (given.log != nullptr) given.log(given.user, error.what());
    return nullptr;
  }
}

void pinna_engine_destroy(pinna_engine* engine) {
  // A forked child leaks its copy of the engine, because the destructor would wait for threads that the child lacks.
  status_of(engine, [&] { delete engine; });
}

pinna_job pinna_list_devices(pinna_engine* engine) {
  return submit(engine, [&] { return engine->engine.list_devices(); });
}

pinna_job pinna_check_device(pinna_engine* engine, pinna_backend backend, int32_t device, const char* kernel_set) {
  return submit(engine, [&] { return engine->engine.check_device(read_device_choice(backend, device, kernel_set)); });
}

pinna_job pinna_model_load(pinna_engine* engine, const pinna_model_options* options, pinna_model* model) {
  if (model != nullptr) *model = 0;
  return submit_model(engine, options, [&](LoadRequest request) {
    if (model == nullptr) fail(ErrorCode::invalid_argument, "there is nowhere to put the model's handle");
    *model = engine->engine.jobs().new_handle();
    return engine->engine.load_model(*model, std::move(request));
  });
}

pinna_job pinna_model_inspect(pinna_engine* engine, const pinna_model_options* options) {
  return submit_model(engine, options,
                      [&](LoadRequest request) { return engine->engine.inspect_model(std::move(request)); });
}

pinna_job pinna_model_pack(pinna_engine* engine, const pinna_model_options* options, const char* path) {
  return submit_model(engine, options, [&](LoadRequest request) {
    if (path == nullptr || *path == '\0')
      fail(ErrorCode::invalid_argument, "a packed model needs a path to be written to");
    return engine->engine.pack_model(std::move(request), path);
  });
}

const pinna_model_info* pinna_model_describe(pinna_engine* engine, pinna_model model) {
  return guarded<const pinna_model_info*>(engine, nullptr, [&] {
    const std::lock_guard lock(engine->descriptions_mutex);
    std::optional<ModelDescription> description = engine->engine.describe_model(model);
    return description ? engine->descriptions.try_emplace(model, std::move(*description)).first->second.get() : nullptr;
  });
}

void pinna_model_unload(pinna_engine* engine, pinna_model model) {
  status_of(engine, [&] {
    if (!engine->engine.has_model(model)) return;
    engine->engine.unload_model(model);
    engine->tensors.release(model);
    const std::lock_guard lock(engine->descriptions_mutex);
    engine->descriptions.erase(model);
  });
}

pinna_job pinna_transcribe(pinna_engine* engine, pinna_model model, const pinna_audio* audio,
                           const pinna_transcribe_options* options) {
  return submit_audio(engine, audio, [&](AudioOpener open) {
    TranscribeRequest request = read_transcribe_options(options, default_beams);
    return engine->engine.transcribe(model, std::move(open), std::move(request.options), request.vad);
  });
}

pinna_job pinna_align(pinna_engine* engine, pinna_model model, const pinna_audio* audio, const char* script,
                      const pinna_align_options* options) {
  return submit_audio(engine, audio, [&](AudioOpener open) {
    TranscribeRequest request = read_align_options(options);
    return engine->engine.align(model, std::move(open), read_text("the script", script, max_script_bytes),
                                std::move(request.options), request.vad);
  });
}

pinna_job pinna_encode(pinna_engine* engine, pinna_model model, const pinna_audio* audio, uint64_t* tensor) {
  return pinna_encode_with_options(engine, model, audio, nullptr, tensor);
}

void pinna_encode_options_init(pinna_encode_options* options, size_t size) {
  init_struct(options, size, default_encode_options);
}

pinna_job pinna_encode_with_options(pinna_engine* engine, pinna_model model, const pinna_audio* audio,
                                    const pinna_encode_options* options, uint64_t* tensor) {
  if (tensor != nullptr) *tensor = 0;
  return submit_audio(engine, audio, [&](AudioOpener open) {
    const EncodeOptions checked = read_encode_options(options);
    if (tensor == nullptr) return engine->engine.encode(model, std::move(open), checked);
    *tensor = engine->engine.jobs().new_handle();
    return engine->tensors.encode(*tensor, model, std::move(open), checked);
  });
}

pinna_job pinna_embed(pinna_engine* engine, pinna_model model, const pinna_audio* audio) {
  return submit_audio(engine, audio, [&](AudioOpener open) { return engine->engine.embed(model, std::move(open)); });
}

pinna_job pinna_diarize(pinna_engine* engine, pinna_model model, const pinna_audio* audio,
                        const pinna_transcribe_options* options) {
  return submit_audio(engine, audio, [&](AudioOpener open) {
    TranscribeRequest request = read_transcribe_options(options, default_beams);
    return engine->engine.diarize(model, std::move(open), std::move(request.options), request.vad);
  });
}

pinna_job pinna_decode(pinna_engine* engine, const pinna_audio* audio,
                       int32_t (*write)(void* user, const float* samples, int64_t count), void* user) {
  return submit_audio(engine, audio, [&](AudioOpener open) {
    if (write == nullptr) fail(ErrorCode::invalid_argument, "decoding needs a write callback");
    return engine->engine.decode(std::move(open), [write, user](std::span<const float> samples) {
      return call_back(write, user, samples.data(), static_cast<int64_t>(samples.size())) == 0;
    });
  });
}

void pinna_cancel(pinna_engine* engine, pinna_job job) {
  status_of(engine, [&] { engine->engine.jobs().cancel(job); });
}

const pinna_event* pinna_poll(pinna_engine* engine) { return next_event(engine, std::chrono::milliseconds(0)); }

const pinna_event* pinna_wait(pinna_engine* engine, int32_t timeout_ms) {
  return next_event(engine, timeout_ms < 0 ? std::nullopt : std::optional(std::chrono::milliseconds(timeout_ms)));
}
