// Pinna for C++17 and later: pinna.h with ownership, defaults and ranges. It adds no behaviour and never throws, so
// pinna.h documents each call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>

#include "pinna/pinna.h"

namespace pinna {
// Keeps these names' symbols apart from the library's own when it is linked statically.
inline namespace api {

// A struct of the C API that starts at its defaults.
template <class Struct, void (*init)(Struct*, size_t)>
struct WithDefaults : Struct {
  WithDefaults() : Struct{} { init(this, sizeof(Struct)); }
};

using EngineOptions = WithDefaults<pinna_engine_options, pinna_engine_options_init>;
using ModelOptions = WithDefaults<pinna_model_options, pinna_model_options_init>;
using TranscribeOptions = WithDefaults<pinna_transcribe_options, pinna_transcribe_options_init>;
using StreamOptions = WithDefaults<pinna_stream_options, pinna_stream_options_init>;
using Audio = WithDefaults<pinna_audio, pinna_audio_init>;

inline Audio audio_file(const char* path) {
  Audio audio;
  audio.path = path;
  return audio;
}

inline Audio audio_samples(const float* samples, int64_t frames, int32_t sample_rate, int32_t channels = 1) {
  Audio audio;
  audio.samples = samples;
  audio.frames = frames;
  audio.sample_rate = sample_rate;
  audio.channels = channels;
  return audio;
}

// A view of a pinna_array, which lasts as long as its event.
template <class Item>
class Items {
 public:
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Item;
    using difference_type = std::ptrdiff_t;
    using pointer = const Item*;
    using reference = const Item&;

    Iterator() = default;
    Iterator(pinna_array array, size_t index) : array_(array), index_(index) {}

    const Item& operator*() const { return *PINNA_AT(Item, array_, index_); }
    const Item* operator->() const { return &**this; }
    Iterator& operator++() {
      ++index_;
      return *this;
    }
    Iterator operator++(int) { return {array_, index_++}; }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }
    bool operator!=(const Iterator& other) const { return index_ != other.index_; }

   private:
    pinna_array array_{};
    size_t index_ = 0;
  };

  explicit Items(pinna_array array) : array_(array) {}

  size_t size() const { return array_.count; }
  bool empty() const { return array_.count == 0; }
  const Item& operator[](size_t index) const { return *PINNA_AT(Item, array_, index); }
  Iterator begin() const { return {array_, 0}; }
  Iterator end() const { return {array_, array_.count}; }

 private:
  pinna_array array_;
};

inline Items<pinna_token> tokens(const pinna_event& event) { return Items<pinna_token>(event.tokens); }
inline Items<pinna_word> words(const pinna_event& event) { return Items<pinna_word>(event.words); }
inline Items<pinna_device> devices(const pinna_event& event) { return Items<pinna_device>(event.devices); }

// One of a FRAMES event's frames: the model's `width` floats.
inline const float* frame(const pinna_event& event, size_t index) { return PINNA_AT(float, event.frames, index); }

// Whether this is the last event of its job.
inline bool is_final(const pinna_event& event) {
  return event.type == PINNA_EVENT_DONE || event.type == PINNA_EVENT_FAILED || event.type == PINNA_EVENT_CANCELLED;
}

struct LoadingModel {
  pinna_job job = 0;
  pinna_model model = 0;  // can be given to other jobs at once
};

// Owns a pinna_engine, and with it every model and job.
class Engine {
 public:
  explicit Engine(const pinna_engine_options& options = EngineOptions()) : engine_(pinna_engine_create(&options)) {}

  // False if the options were invalid or the host had no memory left. Such an engine starts no job.
  explicit operator bool() const { return engine_ != nullptr; }
  pinna_engine* get() const { return engine_.get(); }

  pinna_job list_devices() { return pinna_list_devices(get()); }

  LoadingModel load_model(const pinna_model_options& options) {
    LoadingModel loading;
    loading.job = pinna_model_load(get(), &options, &loading.model);
    return loading;
  }
  pinna_job inspect_model(const pinna_model_options& options) { return pinna_model_inspect(get(), &options); }
  const pinna_model_info* describe_model(pinna_model model) const { return pinna_model_describe(get(), model); }
  void unload_model(pinna_model model) { pinna_model_unload(get(), model); }

  pinna_job transcribe(pinna_model model, const pinna_audio& audio,
                       const pinna_transcribe_options& options = TranscribeOptions()) {
    return pinna_transcribe(get(), model, &audio, &options);
  }
  pinna_job encode(pinna_model model, const pinna_audio& audio, uint64_t* tensor = nullptr) {
    return pinna_encode(get(), model, &audio, tensor);
  }

  pinna_job open_stream(pinna_model model, const pinna_stream_options& options = StreamOptions(),
                        const pinna_transcribe_options& transcribe_options = TranscribeOptions()) {
    return pinna_stream_open(get(), model, &options, &transcribe_options);
  }
  pinna_status push(pinna_job stream, const float* samples, int64_t frames) {
    return pinna_stream_push(get(), stream, samples, frames);
  }
  pinna_status end_utterance(pinna_job stream) { return pinna_stream_end_utterance(get(), stream); }
  pinna_status set_commands(pinna_job stream, const char* const* commands, size_t count) {
    return pinna_stream_set_commands(get(), stream, commands, count);
  }
  pinna_status finish_stream(pinna_job stream) { return pinna_stream_finish(get(), stream); }

  void cancel(pinna_job job) { pinna_cancel(get(), job); }
  const pinna_event* poll() { return pinna_poll(get()); }
  const pinna_event* wait(int32_t timeout_ms = -1) { return pinna_wait(get(), timeout_ms); }

 private:
  struct Destroy {
    void operator()(pinna_engine* engine) const { pinna_engine_destroy(engine); }
  };

  std::unique_ptr<pinna_engine, Destroy> engine_;
};

}  // namespace api
}  // namespace pinna
