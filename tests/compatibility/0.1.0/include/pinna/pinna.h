/* Pinna: speech recognition that an app embeds.
 *
 * Whatever can be slow is a job. A call that starts one returns at once, and the job reports through events, ending
 * with exactly one of DONE, FAILED and CANCELLED; a bad argument to such a call is a FAILED event too. It returns 0
 * only if the engine is null or the host has no memory left.
 *
 * Any thread may call any function, except that one thread at a time polls, and nothing else may be under way in
 * pinna_engine_destroy. Only pinna_wait and pinna_engine_destroy block. Strings and paths are UTF-8. Arguments are
 * copied unless they are said to be lent. A handle is never used twice, so a stale one is harmless.
 *
 * Structs grow at their end. Fill the ones that you pass with their _init function first, and step through the
 * arrays that you get by their stride, with PINNA_AT. */
#ifndef PINNA_PINNA_H
#define PINNA_PINNA_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(PINNA_BUILDING)
#define PINNA_API __declspec(dllexport)
#elif defined(_WIN32)
#define PINNA_API
#else
#define PINNA_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pinna_engine pinna_engine;
typedef uint64_t pinna_job;   /* 0 is no job */
typedef uint64_t pinna_model; /* 0 is no model */

/* Enumerations are 32-bit integers, so that any language binds them and later releases can add values. */
typedef int32_t pinna_status;
enum {
  PINNA_OK = 0,
  PINNA_ERROR_INVALID_ARGUMENT = 1,
  PINNA_ERROR_FILE = 2,         /* cannot be opened or read */
  PINNA_ERROR_MODEL_FORMAT = 3, /* not a model, or a damaged one */
  PINNA_ERROR_AUDIO_FORMAT = 4, /* not audio that the library can decode */
  PINNA_ERROR_UNAVAILABLE = 5,  /* a back end, device or part that this machine or build lacks */
  PINNA_ERROR_OUT_OF_MEMORY = 6,
  PINNA_ERROR_DEVICE = 7, /* the driver failed, or the device was lost */
  PINNA_ERROR_LIMIT = 8,  /* past a limit of docs/limits.md */
  PINNA_ERROR_CANCELLED = 9,
  PINNA_ERROR_INTERNAL = 10
};

/* Arrays that the library hands out. */
typedef struct pinna_array {
  const void* items;
  size_t count;
  size_t stride; /* bytes */
} pinna_array;

#define PINNA_AT(type, array, index) ((const type*)((const char*)(array).items + (index) * (array).stride))

/* "MAJOR.MINOR.PATCH" */
PINNA_API const char* pinna_version(void);

/* ---- The engine */

typedef int32_t pinna_switch;
enum { PINNA_DEFAULT = 0, PINNA_ON = 1, PINNA_OFF = 2 };

typedef struct pinna_engine_options {
  size_t size;
  int32_t threads;           /* for the CPU back end; 0: one for each physical core that the process may use */
  pinna_switch low_priority; /* whether the engine gives way to the app; by default a GPU and all threads do but each
                              * job's own, so that a busy machine cannot starve it */
  float slice_ms;            /* how long a device works before it can turn to something else; 0: chosen by device */
  const char* cache_folder;  /* where compiled GPU pipelines are kept; null: nowhere */
  /* Optional, and called on any thread, also from within a call that starts or cancels a job. They must return soon
   * and must not call the library. */
  void (*wake)(void* user); /* an event has arrived in an empty queue */
  void (*log)(void* user, const char* message);
  void* user;
} pinna_engine_options;

PINNA_API void pinna_engine_options_init(pinna_engine_options* options, size_t size);

/* `options` may be null. Starts no driver. Null if the options are invalid or the host has no memory left. */
PINNA_API pinna_engine* pinna_engine_create(const pinna_engine_options* options);

/* Cancels every job, waits for them and frees everything. Safe in any state, and with null. */
PINNA_API void pinna_engine_destroy(pinna_engine* engine);

/* ---- Devices */

typedef int32_t pinna_backend;
enum { PINNA_BACKEND_AUTO = 0, PINNA_BACKEND_CPU = 1, PINNA_BACKEND_CUDA = 2, PINNA_BACKEND_VULKAN = 3 };

typedef int32_t pinna_device_kind;
enum {
  PINNA_DEVICE_CPU = 0,
  PINNA_DEVICE_DISCRETE_GPU = 1,
  PINNA_DEVICE_INTEGRATED_GPU = 2,
  PINNA_DEVICE_SOFTWARE_GPU = 3
};

/* A device, or a back end that cannot run. */
typedef struct pinna_device {
  pinna_backend backend;
  int32_t index; /* among the devices of its back end; -1 if that cannot run */
  pinna_device_kind kind;
  uint64_t memory_bytes;
  const char* name;
  const char* kernel_sets; /* separated by spaces, the default first */
  const char* unavailable; /* why the back end cannot run; null for a device */
} pinna_device;

/* A job whose DONE event has `devices`. */
PINNA_API pinna_job pinna_list_devices(pinna_engine* engine);

/* ---- Models */

typedef int32_t pinna_precision;
enum { PINNA_PRECISION_BALANCED = 0, PINNA_PRECISION_EXACT = 1, PINNA_PRECISION_FAST = 2 };

typedef struct pinna_model_options {
  size_t size;
  /* A Hugging Face folder or a ggml .bin file; or else the bytes of a ggml file, lent until `release` is called. */
  const char* path;
  const void* data;
  size_t data_size;
  void (*release)(void* user); /* optional; called once, on any thread, whatever becomes of the job */
  void* user;

  pinna_backend backend;  /* AUTO warns of each device that fails and tries the next; a named one never falls back */
  int32_t device;         /* an index among the named back end's devices; -1: its best */
  const char* kernel_set; /* one of the device's, to compare them or to avoid a driver's fault; null: the default */
  pinna_precision precision;
  int32_t parallel_windows; /* how many 30 s windows can be worked on at once; 0: chosen by device and model */
} pinna_model_options;

typedef struct pinna_model_info {
  int32_t mels;
  int32_t width; /* of an encoder frame */
  int32_t heads;
  int32_t encoder_layers;
  int32_t decoder_layers;
  int32_t vocabulary;
  int32_t parallel_windows;
  pinna_precision precision;
  uint64_t memory_bytes;      /* an estimate of what it takes on its device, with all its windows in use */
  const char* name;           /* the published shape, such as "base" or "large-v3-turbo"; else "custom" */
  const char* languages;      /* codes separated by spaces */
  const char* language_names; /* their English names in the same order, separated by commas */
  const pinna_device* device; /* null from pinna_model_inspect */
} pinna_model_info;

PINNA_API void pinna_model_options_init(pinna_model_options* options, size_t size);

/* A job that loads a model; its DONE event has `model_info`. `*model` can be given to other jobs at once: they wait
 * for the load, and fail if it does. Unload it in any case. */
PINNA_API pinna_job pinna_model_load(pinna_engine* engine, const pinna_model_options* options, pinna_model* model);

/* A job that reads only the headers; its DONE event has `model_info`, with the memory that a load would take. */
PINNA_API pinna_job pinna_model_inspect(pinna_engine* engine, const pinna_model_options* options);

/* Null unless the model is loaded. The result lasts until it is unloaded. */
PINNA_API const pinna_model_info* pinna_model_describe(pinna_engine* engine, pinna_model model);

/* Cancels the model's jobs, its load too, and frees it once they have ended. */
PINNA_API void pinna_model_unload(pinna_engine* engine, pinna_model model);

/* ---- Audio */

enum { PINNA_READ_END = -1, PINNA_READ_ERROR = -2 };

/* Set one of `path`, `samples` and `read`. Samples are interleaved floats with a full scale of 1. */
typedef struct pinna_audio {
  size_t size;
  const char* path;     /* a file that libsndfile decodes */
  const float* samples; /* copied; or, if `release` is set, lent */
  /* Called on an engine thread: writes up to `frames` frames and returns how many, 0 for nothing yet, or a
   * PINNA_READ_ value. It should not block, since a cancel waits for it. */
  int64_t (*read)(void* user, float* samples, int64_t frames);
  void (*release)(void* user); /* optional; called once, on any thread, before the job's final event */
  void* user;
  int64_t frames;      /* of `samples`; for `read`, the number expected if it is known, else 0 */
  int32_t sample_rate; /* of `samples` or `read` */
  int32_t channels;
} pinna_audio;

PINNA_API void pinna_audio_init(pinna_audio* audio, size_t size);

/* ---- Transcription */

typedef struct pinna_transcribe_options {
  size_t size;
  /* A code or an English name; several, separated by commas, to detect among them; null or "auto" for any. */
  const char* language;
  int32_t translate;            /* nonzero: into English */
  int32_t detect_language_only; /* nonzero: end after the LANGUAGE event */
  const char* prompt;           /* text that the audio is taken to follow */
  const char* const* boost;     /* names and jargon to favour */
  size_t boost_count;
  const char* const* commands; /* with any, each utterance gives a COMMAND, and `prompt` and `boost` are ignored */
  size_t command_count;
  int32_t word_times; /* nonzero: segments have words */

  /* DEFAULT is on, with a warning if the build has no detector; ON then fails. */
  pinna_switch speech_detector;
  /* PINNA_REFERENCE follows openai/whisper's procedure to the letter, faults included: the detector's default is off,
   * and word times move the seek. With PINNA_REFERENCE_FIXED_SEEK they do not. */
  int32_t reference;
  int64_t offset_ms;   /* skip this much; times stay on the input's timeline */
  int64_t duration_ms; /* stop after this much; 0: at the end */
  int32_t batch;       /* above 1: work on so many chunks at once, cut at detected pauses and without text history */

  int32_t beam_size;         /* at temperature 0; 1 is greedy. 0: 5 for files, 1 for live streams */
  int32_t best_of;           /* samples drawn above temperature 0 (5) */
  float temperature;         /* of the first try (0) */
  float temperature_step;    /* added for each further try, up to 1; 0: no fallback (0.2) */
  float compression_limit;   /* a try whose text compresses better than this has failed (2.4) */
  float logprob_threshold;   /* a try whose mean log-probability is below this has failed (-1) */
  float no_speech_threshold; /* a window above this whose try is that unlikely is taken for silence (0.6) */
  int32_t max_history; /* tokens of earlier text that a window is given; -1: as many as fit, in a stream 28 (-1) */
  uint32_t seed;
} pinna_transcribe_options;

enum { PINNA_REFERENCE_OFF = 0, PINNA_REFERENCE = 1, PINNA_REFERENCE_FIXED_SEEK = 2 };

PINNA_API void pinna_transcribe_options_init(pinna_transcribe_options* options, size_t size);

/* A job that reports LANGUAGE once (with commands, only a named one), and SPEECH, SEGMENT and PROGRESS as it goes.
 * `options` may be null. */
PINNA_API pinna_job pinna_transcribe(pinna_engine* engine, pinna_model model, const pinna_audio* audio,
                                     const pinna_transcribe_options* options);

/* A job that runs the encoder alone: 50 frames a second, each as wide as the model. With a null `tensor` they come in
 * FRAMES events. Otherwise they stay on the model's device, and `*tensor` is at once their pinna_tensor: see ops.h. */
PINNA_API pinna_job pinna_encode(pinna_engine* engine, pinna_model model, const pinna_audio* audio, uint64_t* tensor);

/* ---- Live streams */

typedef struct pinna_stream_options {
  size_t size;
  int32_t sample_rate;        /* of what is pushed (16000) */
  int32_t channels;           /* (1) */
  int32_t pause_ms;           /* the silence that ends an utterance; 0: only pinna_stream_end_utterance does (500) */
  int32_t backlog_ms;         /* once more audio than this is waiting, all but half as much is dropped (30000) */
  int32_t tentative;          /* nonzero: report text while the speaker is still talking (1) */
  float budget;               /* the share of the time that the stream may keep the device busy, up to 1 (1) */
  pinna_switch fitted_window; /* encode a window fitted to the phrase, and the full one if the result is doubtful */
} pinna_stream_options;

PINNA_API void pinna_stream_options_init(pinna_stream_options* options, size_t size);

/* A job that listens until it is finished or cancelled, ahead of any file job. It reports SPEECH_STARTED,
 * SPEECH_ENDED, TENTATIVE, SEGMENT (always with words) or COMMAND, UTTERANCE_DONE and DROPPED, and LANGUAGE at most
 * once. Either options may be null. */
PINNA_API pinna_job pinna_stream_open(pinna_engine* engine, pinna_model model, const pinna_stream_options* options,
                                      const pinna_transcribe_options* transcribe_options);

/* Takes no lock and allocates nothing, so an audio callback may call it. One thread at a time pushes to a stream. */
PINNA_API pinna_status pinna_stream_push(pinna_engine* engine, pinna_job stream, const float* samples, int64_t frames);

/* Ends the utterance after the audio pushed so far: push to talk's key has been released. Each call is answered
 * by an UTTERANCE_DONE, even if nobody spoke. */
PINNA_API pinna_status pinna_stream_end_utterance(pinna_engine* engine, pinna_job stream);

/* Replaces the commands, for the utterances that end from now on. With none, the stream gives text again. The
 * list of the nth call that returns PINNA_OK is `command_list` n in events, and the list that the stream opened with
 * is 0. If the model cannot use a list, the old one stays, and a WARNING has its `command_list` and a `status`. */
PINNA_API pinna_status pinna_stream_set_commands(pinna_engine* engine, pinna_job stream, const char* const* commands,
                                                 size_t count);

/* No more audio will come: the stream works off what it has, and is done. */
PINNA_API pinna_status pinna_stream_finish(pinna_engine* engine, pinna_job stream);

/* ---- Events */

typedef int32_t pinna_event_type;
enum {
  PINNA_EVENT_DONE = 1,            /* after audio: `to_ms` is where it ended, and see `no_speech` */
  PINNA_EVENT_FAILED = 2,          /* `status`, and `text` names the cause */
  PINNA_EVENT_CANCELLED = 3,       /* these three are a job's final events */
  PINNA_EVENT_PROGRESS = 4,        /* `progress`, `to_ms`; replaces the job's unread one */
  PINNA_EVENT_WARNING = 5,         /* `text` */
  PINNA_EVENT_LANGUAGE = 6,        /* `text` is its code, and `probability` is 1 if it was given */
  PINNA_EVENT_SPEECH = 7,          /* the detector found speech from `from_ms` to `to_ms` */
  PINNA_EVENT_SEGMENT = 8,         /* final `text`, its times, `tokens`, `words` and the two measures of doubt */
  PINNA_EVENT_FRAMES = 9,          /* `frames` */
  PINNA_EVENT_SPEECH_STARTED = 10, /* `from_ms` */
  PINNA_EVENT_SPEECH_ENDED = 11,   /* `from_ms`, `to_ms` */
  PINNA_EVENT_TENTATIVE = 12,      /* `text` that follows the last SEGMENT and may change; replaces the unread one */
  PINNA_EVENT_COMMAND = 13,        /* `command`, `command_list`, `text`, `probability` and the utterance's times */
  PINNA_EVENT_DROPPED = 14,        /* the audio from `from_ms` to `to_ms` was not heard */
  PINNA_EVENT_UTTERANCE_DONE = 15  /* the audio up to `to_ms` has given all its results; see `no_speech` */
};

/* Joined, the tokens' texts give their segment's, and so do the words'. A character that spans several tokens is in
 * the text of the last. */
typedef struct pinna_token {
  int32_t id;
  float probability;
  int64_t from_ms; /* without word times, the segment's */
  int64_t to_ms;
  const char* text; /* empty for a timestamp */
  int32_t special;  /* nonzero: a timestamp or another token that is not text */
} pinna_token;

typedef struct pinna_word {
  const char* text; /* with its leading space and its punctuation */
  int64_t from_ms;
  int64_t to_ms;
  float probability;
} pinna_word;

/* The fields that an event's type does not list are zero, and `text` is then empty. */
typedef struct pinna_event {
  size_t size;
  pinna_event_type type;
  pinna_status status;
  pinna_job job;
  const char* text;
  int64_t from_ms;
  int64_t to_ms;
  float progress; /* 0 to 1; -1 if the length is not known */
  float probability;
  float mean_logprob;          /* of the window that the segment is from */
  float no_speech_probability; /* likewise */
  int32_t no_speech;           /* nonzero: the job or utterance gave no SEGMENT and no COMMAND */
  int32_t command;             /* an index into the list, or -1 for no match */
  pinna_array tokens;          /* of pinna_token */
  pinna_array words;           /* of pinna_word */
  pinna_array frames;          /* each item is the model's `width` floats, or a row of a tensor */
  pinna_array devices;         /* of pinna_device */
  const pinna_model_info* model_info;
  int64_t command_list; /* see pinna_stream_set_commands */
} pinna_event;

/* The job ends with CANCELLED soon, unless it has ended or is just ending. */
PINNA_API void pinna_cancel(pinna_engine* engine, pinna_job job);

/* The next event, or null. It lasts, with all that it points to, until the next poll or wait. */
PINNA_API const pinna_event* pinna_poll(pinna_engine* engine);

/* As pinna_poll, but waits up to `timeout_ms` for an event; for ever if that is negative. */
PINNA_API const pinna_event* pinna_wait(pinna_engine* engine, int32_t timeout_ms);

#ifdef __cplusplus
}
#endif

#endif /* PINNA_PINNA_H */
