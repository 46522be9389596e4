/**
 * \file
 * Pinna for C++17 and later: pinna.h with ownership, default options and ranges.
 *
 * This header adds no behaviour and never throws. Each wrapper names the C function that it calls, whose comment gives
 * the parameters, events, errors and threads. A name dates from version 0.1.0 unless its comment says otherwise.
 */
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>

#include "pinna/pinna.h"

/** The namespace of Pinna's C++ API. */
namespace pinna {
/** This inline namespace keeps the API's symbols apart from the library's own when Pinna is linked statically. */
inline namespace api {

/**
 * A struct of the C API whose fields start at their defaults. It has all the fields of the C struct.
 *
 * \tparam Struct The C struct.
 * \tparam init The struct's `_init` function.
 */
template <class Struct, void (*init)(Struct*, size_t)>
struct WithDefaults : Struct {
  /** Fills the struct with its defaults. */
  WithDefaults() : Struct{} { init(this, sizeof(Struct)); }
};

/** A pinna_engine_options that starts at its defaults. */
using EngineOptions = WithDefaults<pinna_engine_options, pinna_engine_options_init>;
/** A pinna_model_options that starts at its defaults. */
using ModelOptions = WithDefaults<pinna_model_options, pinna_model_options_init>;
/** A pinna_transcribe_options that starts at its defaults. */
using TranscribeOptions = WithDefaults<pinna_transcribe_options, pinna_transcribe_options_init>;
/** A pinna_align_options that starts at its defaults. \since 0.2.0 */
using AlignOptions = WithDefaults<pinna_align_options, pinna_align_options_init>;
/** A pinna_stream_options that starts at its defaults. */
using StreamOptions = WithDefaults<pinna_stream_options, pinna_stream_options_init>;
/** A pinna_cue_options that starts at its defaults. \since 0.2.0 */
using CueOptions = WithDefaults<pinna_cue_options, pinna_cue_options_init>;
/** A pinna_encode_options that starts at its defaults. \since 0.2.0 */
using EncodeOptions = WithDefaults<pinna_encode_options, pinna_encode_options_init>;
/** A pinna_audio that starts at its defaults. */
using Audio = WithDefaults<pinna_audio, pinna_audio_init>;

/** Describes the audio file at `path`. The string must last until the result has been given to a job. */
inline Audio audio_file(const char* path) {
  Audio audio;
  audio.path = path;
  return audio;
}

/**
 * Describes a file of raw samples without a header, whose `sample_rate` is in Hz. The string at `path` must last until
 * the result has been given to a job.
 *
 * \since 0.2.0
 */
inline Audio raw_audio_file(const char* path, pinna_sample_format format, int32_t sample_rate, int32_t channels = 1) {
  Audio audio = audio_file(path);
  audio.sample_format = format;
  audio.sample_rate = sample_rate;
  audio.channels = channels;
  return audio;
}

/**
 * Describes `frames` frames of interleaved samples in memory, whose `sample_rate` is in Hz. The call that starts a job
 * copies the samples, so they must last until then.
 */
inline Audio audio_samples(const float* samples, int64_t frames, int32_t sample_rate, int32_t channels = 1) {
  Audio audio;
  audio.samples = samples;
  audio.frames = frames;
  audio.sample_rate = sample_rate;
  audio.channels = channels;
  return audio;
}

/**
 * A range over the items of a pinna_array. It copies nothing, so it is valid only as long as the array's event.
 *
 * \tparam Item The type of the array's items.
 */
template <class Item>
class Items {
 public:
  /** A forward iterator that steps by the array's stride. */
  class Iterator {
   public:
    /** The standard algorithms may make several passes. */
    using iterator_category = std::forward_iterator_tag;
    /** The type of an item. */
    using value_type = Item;
    /** The type of a distance between two iterators. */
    using difference_type = std::ptrdiff_t;
    /** A pointer to an item. */
    using pointer = const Item*;
    /** A reference to an item. */
    using reference = const Item&;

    /** Makes an iterator that points to nothing. */
    Iterator() = default;
    /** Makes an iterator that points to item number `index` of `array`. */
    Iterator(pinna_array array, size_t index) : array_(array), index_(index) {}

    /** Returns the current item. */
    const Item& operator*() const { return *PINNA_AT(Item, array_, index_); }
    /** Returns the address of the current item. */
    const Item* operator->() const { return &**this; }
    /** Moves to the next item. */
    Iterator& operator++() {
      ++index_;
      return *this;
    }
    /** Moves to the next item, and returns the iterator as it was before. */
    Iterator operator++(int) { return {array_, index_++}; }
    /** Tells whether two iterators over one array point to the same item. */
    bool operator==(const Iterator& other) const { return index_ == other.index_; }
    /** Tells whether two iterators over one array point to different items. */
    bool operator!=(const Iterator& other) const { return index_ != other.index_; }

   private:
    pinna_array array_{};
    size_t index_ = 0;
  };

  /** Makes a range over `array`. */
  explicit Items(pinna_array array) : array_(array) {}

  /** Returns the number of items. */
  size_t size() const { return array_.count; }
  /** Tells whether there are no items. */
  bool empty() const { return array_.count == 0; }
  /** Returns item number `index`, which must be less than size(). */
  const Item& operator[](size_t index) const { return *PINNA_AT(Item, array_, index); }
  /** Returns an iterator to the first item. */
  Iterator begin() const { return {array_, 0}; }
  /** Returns an iterator past the last item. */
  Iterator end() const { return {array_, array_.count}; }

 private:
  pinna_array array_;
};

/** Returns the tokens of a SEGMENT event. */
inline Items<pinna_token> tokens(const pinna_event& event) { return Items<pinna_token>(event.tokens); }
/** Returns the words of a SEGMENT event. */
inline Items<pinna_word> words(const pinna_event& event) { return Items<pinna_word>(event.words); }
/** Returns the letters of an aligned word. \since 0.2.0 */
inline Items<pinna_letter> letters(const pinna_word& word) { return Items<pinna_letter>(word.letters); }
/** Returns the slots of a COMMAND event. \since 0.2.0 */
inline Items<pinna_slot> slot_values(const pinna_event& event) { return Items<pinna_slot>(event.slot_values); }
/** Returns the devices in the DONE event of a job that lists devices or opens a context. */
inline Items<pinna_device> devices(const pinna_event& event) { return Items<pinna_device>(event.devices); }

/** Returns item number `index` of an event's `frames`: an encoder frame, or a row of a downloaded tensor. */
inline const float* frame(const pinna_event& event, size_t index) { return PINNA_AT(float, event.frames, index); }

/** Tells whether an event is the last of its job: DONE, FAILED or CANCELLED. */
inline bool is_final(const pinna_event& event) {
  return event.type == PINNA_EVENT_DONE || event.type == PINNA_EVENT_FAILED || event.type == PINNA_EVENT_CANCELLED;
}

/** Tells whether a model has all the `PINNA_CAN_` bits that are set in `capabilities`. \since 0.2.0 */
inline bool can(const pinna_model_info& model, uint32_t capabilities) {
  return (model.capabilities & capabilities) == capabilities;
}

/** The result of Engine::load_model(). */
struct LoadingModel {
  /** The job that loads the model. */
  pinna_job job = 0;
  /** The model's handle, which can be given to other jobs before the load has ended. */
  pinna_model model = 0;
};

/** Owns a pinna_engine, and with it every model and job. The destructor calls pinna_engine_destroy(). */
class Engine {
 public:
  /** Creates the engine with pinna_engine_create(). */
  explicit Engine(const pinna_engine_options& options = EngineOptions()) : engine_(pinna_engine_create(&options)) {}

  /** Returns false if the options were invalid or the host had no memory left. Such an engine starts no job. */
  explicit operator bool() const { return engine_ != nullptr; }
  /** Returns the engine for the C functions. This object still owns it. */
  pinna_engine* get() const { return engine_.get(); }

  /** Starts a job that lists the machine's devices, with pinna_list_devices(). */
  pinna_job list_devices() { return pinna_list_devices(get()); }
  /** Starts a job that tests and times a device, with pinna_check_device(). \since 0.2.0 */
  pinna_job check_device(pinna_backend backend, int32_t device = -1, const char* kernel_set = nullptr) {
    return pinna_check_device(get(), backend, device, kernel_set);
  }

  /** Starts a job that loads a model, with pinna_model_load(). */
  LoadingModel load_model(const pinna_model_options& options) {
    LoadingModel loading;
    loading.job = pinna_model_load(get(), &options, &loading.model);
    return loading;
  }
  /** Starts a job that describes a model without loading it, with pinna_model_inspect(). */
  pinna_job inspect_model(const pinna_model_options& options) { return pinna_model_inspect(get(), &options); }
  /** Starts a job that writes a model as one file, with pinna_model_pack(). \since 0.2.0 */
  pinna_job pack_model(const pinna_model_options& options, const char* path) {
    return pinna_model_pack(get(), &options, path);
  }
  /** Returns the description of a loaded model, or null, with pinna_model_describe(). */
  const pinna_model_info* describe_model(pinna_model model) const { return pinna_model_describe(get(), model); }
  /** Cancels a model's jobs and frees the model, with pinna_model_unload(). */
  void unload_model(pinna_model model) { pinna_model_unload(get(), model); }

  /** Starts a job that transcribes a recording, with pinna_transcribe(). */
  pinna_job transcribe(pinna_model model, const pinna_audio& audio,
                       const pinna_transcribe_options& options = TranscribeOptions()) {
    return pinna_transcribe(get(), model, &audio, &options);
  }
  /** Starts a job that aligns a script with a recording, with pinna_align(). \since 0.2.0 */
  pinna_job align(pinna_model model, const pinna_audio& audio, const char* script,
                  const pinna_align_options& options = AlignOptions()) {
    return pinna_align(get(), model, &audio, script, &options);
  }
  /** Starts a job that runs only the encoder, with pinna_encode(). */
  pinna_job encode(pinna_model model, const pinna_audio& audio, uint64_t* tensor = nullptr) {
    return pinna_encode(get(), model, &audio, tensor);
  }
  /** Does the same with options, with pinna_encode_with_options(). \since 0.2.0 */
  pinna_job encode(pinna_model model, const pinna_audio& audio, const pinna_encode_options& options,
                   uint64_t* tensor = nullptr) {
    return pinna_encode_with_options(get(), model, &audio, &options, tensor);
  }
  /** Starts a job that computes a voice's embedding, with pinna_embed(). \since 0.2.0 */
  pinna_job embed(pinna_model model, const pinna_audio& audio) { return pinna_embed(get(), model, &audio); }
  /** Starts a job that finds who spoke when, with pinna_diarize(). \since 0.2.0 */
  pinna_job diarize(pinna_model model, const pinna_audio& audio,
                    const pinna_transcribe_options& options = TranscribeOptions()) {
    return pinna_diarize(get(), model, &audio, &options);
  }
  /** Starts a job that decodes a recording to one channel at 16 kHz, with pinna_decode(). \since 0.2.0 */
  pinna_job decode(const pinna_audio& audio, int32_t (*write)(void*, const float*, int64_t), void* user) {
    return pinna_decode(get(), &audio, write, user);
  }
  /** Starts a job that groups `count` words into subtitle cues, with pinna_build_cues(). \since 0.2.0 */
  pinna_job build_cues(const pinna_word* first, size_t count, const pinna_cue_options& options = CueOptions()) {
    const pinna_array all{first, count, sizeof(pinna_word)};
    return pinna_build_cues(get(), &all, &options);
  }

  /** Starts a live stream, with pinna_stream_open(). */
  pinna_job open_stream(pinna_model model, const pinna_stream_options& options = StreamOptions(),
                        const pinna_transcribe_options& transcribe_options = TranscribeOptions()) {
    return pinna_stream_open(get(), model, &options, &transcribe_options);
  }
  /** Gives a stream audio without locking or allocating, with pinna_stream_push(). */
  pinna_status push(pinna_job stream, const float* samples, int64_t frames) {
    return pinna_stream_push(get(), stream, samples, frames);
  }
  /** Ends a stream's current utterance, with pinna_stream_end_utterance(). */
  pinna_status end_utterance(pinna_job stream) { return pinna_stream_end_utterance(get(), stream); }
  /** Replaces a stream's voice commands, with pinna_stream_set_commands(). */
  pinna_status set_commands(pinna_job stream, const char* const* commands, size_t count) {
    return pinna_stream_set_commands(get(), stream, commands, count);
  }
  /** Replaces them with phrases and templates, with pinna_stream_set_command_templates(). \since 0.2.0 */
  pinna_status set_commands(pinna_job stream, const char* const* commands, size_t count, const char* templates) {
    return pinna_stream_set_command_templates(get(), stream, commands, count, templates);
  }
  /** Tells a stream that no more audio will come, with pinna_stream_finish(). */
  pinna_status finish_stream(pinna_job stream) { return pinna_stream_finish(get(), stream); }

  /** Asks a job to stop, with pinna_cancel(). */
  void cancel(pinna_job job) { pinna_cancel(get(), job); }
  /** Returns the next event or null without waiting, with pinna_poll(). */
  const pinna_event* poll() { return pinna_poll(get()); }
  /** Waits for the next event, by default without a time limit, with pinna_wait(). */
  const pinna_event* wait(int32_t timeout_ms = -1) { return pinna_wait(get(), timeout_ms); }

 private:
  struct Destroy {
    void operator()(pinna_engine* engine) const { pinna_engine_destroy(engine); }
  };

  std::unique_ptr<pinna_engine, Destroy> engine_;
};

}  // namespace api
}  // namespace pinna
