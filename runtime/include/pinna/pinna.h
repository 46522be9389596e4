/**
 * \file
 * Pinna's C API: speech recognition that an app embeds.
 *
 * An app creates an engine with pinna_engine_create(), and loads a model with pinna_model_load(). It then transcribes a
 * recording with pinna_transcribe(), or live audio with pinna_stream_open(), and collects the results with pinna_poll()
 * or pinna_wait().
 *
 * **Jobs and events.** Whatever can be slow is a job. A function that starts a job returns the job's handle at once,
 * and the job reports through the engine's one queue of events. Every job ends with exactly one final event:
 * #PINNA_EVENT_DONE, #PINNA_EVENT_FAILED or #PINNA_EVENT_CANCELLED. The comments below leave the prefix off these
 * names, and write DONE for #PINNA_EVENT_DONE.
 *
 * **Errors.** A function that starts a job reports a bad argument as that job's FAILED event, too. It returns 0, and no
 * event follows, only if the engine is null or the host has no memory left. Besides the statuses that its comment
 * lists, any job can fail with #PINNA_ERROR_INVALID_ARGUMENT, #PINNA_ERROR_LIMIT, #PINNA_ERROR_OUT_OF_MEMORY,
 * #PINNA_ERROR_DEVICE, #PINNA_ERROR_INTERNAL or #PINNA_ERROR_FORKED. Pinna never aborts, exits or throws an exception.
 *
 * **Threads.** Each function says which threads may call it. Only pinna_wait() and pinna_engine_destroy() wait for
 * other work. Pinna's own threads block asynchronous signals, so those always go to the app's threads.
 *
 * **Floating point.** Pinna computes, and calls the app's callbacks, in the default floating-point environment: round
 * to nearest, no traps, no flush-to-zero. A function restores its caller's environment and flags before it returns.
 *
 * **Forking.** An engine belongs to the process that created it. See #PINNA_ERROR_FORKED for what a child may do.
 *
 * **Arguments.** Strings and paths are UTF-8. A function copies what it needs of its arguments before it returns,
 * except for memory that the comment calls lent. An engine never gives out a handle twice, so a stale handle is
 * harmless.
 *
 * **Words.** A frame of audio is one sample for each channel, an encoder frame is one vector of the encoder's output,
 * and an app's frame is one picture that it draws. Contexts, tensors, ops and programs belong to the tensor API of
 * ops.h.
 *
 * **Compatibility.** A later version may add functions, enumeration values, and fields at the end of a struct. The app
 * must therefore fill each struct that it passes with the struct's `_init` function, read arrays with #PINNA_AT, and
 * ignore events of a type that it does not know. A type, field or constant that names no version dates from 0.1.0.
 */
#ifndef PINNA_PINNA_H
#define PINNA_PINNA_H

#include <stddef.h>
#include <stdint.h>

/**
 * \def PINNA_API
 * Marks a function that the shared library exports. An app has no need to use this macro.
 */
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

/**
 * \defgroup basics Basics
 * The handles, statuses and arrays that all parts of the API share.
 * @{
 */

/** An engine owns models, jobs, the threads that run them, and one queue of events. Engines share no state. */
typedef struct pinna_engine pinna_engine;

/** The handle of a job. The value 0 means no job. */
typedef uint64_t pinna_job;

/** The handle of a model, which is valid from the start of its load until it is unloaded. 0 means no model. */
typedef uint64_t pinna_model;

/**
 * The result of a call or a job: #PINNA_OK or a `PINNA_ERROR_` value. Like all of Pinna's enumerations, it is a 32-bit
 * integer, so that any language can bind it and a later version can add values.
 */
typedef int32_t pinna_status;

/** The values of #pinna_status. */
enum {
  /** The call or job succeeded. */
  PINNA_OK = 0,
  /** An argument makes no sense, or a handle is stale or of the wrong kind. */
  PINNA_ERROR_INVALID_ARGUMENT = 1,
  /** A file cannot be opened or read, or the audio's `read` callback returned #PINNA_READ_ERROR. */
  PINNA_ERROR_FILE = 2,
  /** The files are not a model of a family that Pinna knows, or they are damaged. */
  PINNA_ERROR_MODEL_FORMAT = 3,
  /** The file is not audio that this build of Pinna can decode. */
  PINNA_ERROR_AUDIO_FORMAT = 4,
  /** The job needs a back end, a device or a feature that this machine, this build or this model lacks. */
  PINNA_ERROR_UNAVAILABLE = 5,
  /** The host or the device ran out of memory, or the system refused a thread. The engine stays usable. */
  PINNA_ERROR_OUT_OF_MEMORY = 6,
  /** The GPU's driver failed, or the device was lost. The engine stays usable, but the model must be loaded again. */
  PINNA_ERROR_DEVICE = 7,
  /** A value is past one of the limits that docs/limits.md lists. */
  PINNA_ERROR_LIMIT = 8,
  /** The job was cancelled. This is the status of every CANCELLED event. */
  PINNA_ERROR_CANCELLED = 9,
  /** Pinna has a bug, or one of the app's callbacks threw an exception. */
  PINNA_ERROR_INTERNAL = 10,
  /**
   * The calling process inherited the engine through `fork()`, which does not copy the engine's threads.
   *
   * In the child, the jobs that were unfinished at the fork and all new jobs fail with this status, and every function
   * that returns a status returns this one. The other functions do nothing, and none of them waits. The child can
   * create a new engine and use the CPU back end; GPU drivers do not survive a fork. The parent is not affected.
   *
   * \since 0.2.0
   */
  PINNA_ERROR_FORKED = 11,
  /** The script that was given to pinna_align() is not what is spoken in the recording. \since 0.2.0 */
  PINNA_ERROR_SCRIPT_MISMATCH = 12
};

/** An array that Pinna hands out. Read its items with #PINNA_AT, since they may be larger in a later version. */
typedef struct pinna_array {
  /** The address of the first item. It may be null if `count` is 0. */
  const void* items;
  /** The number of items. */
  size_t count;
  /** The distance from the start of one item to the start of the next, in bytes. */
  size_t stride;
} pinna_array;

/**
 * Gives a `const type*` to one item of a pinna_array.
 *
 * \param type The type of the items, such as pinna_word.
 * \param array The pinna_array itself, not a pointer to it. The macro evaluates it twice.
 * \param index The item's index, which must be less than the array's `count`.
 */
#define PINNA_AT(type, array, index) ((const type*)((const char*)(array).items + (index) * (array).stride))

/**
 * Gets the version of the library that the app is running with, which may be later than that of this header.
 *
 * \returns A static string of the form "MAJOR.MINOR.PATCH". The function cannot fail.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API const char* pinna_version(void);

/** @} */

/**
 * \defgroup engine The engine
 * An app creates one engine, and passes it to every other function.
 * @{
 */

/** An option that can be on, off, or left to Pinna: #PINNA_DEFAULT, #PINNA_ON or #PINNA_OFF. */
typedef int32_t pinna_switch;

/** The values of #pinna_switch. */
enum {
  /** Pinna chooses, as the option's comment describes. */
  PINNA_DEFAULT = 0,
  /** The option is on. */
  PINNA_ON = 1,
  /** The option is off. */
  PINNA_OFF = 2
};

/** The options of pinna_engine_create(). Fill the struct with pinna_engine_options_init() first. */
typedef struct pinna_engine_options {
  /** The size of the struct in bytes, which pinna_engine_options_init() sets. */
  size_t size;
  /**
   * The number of threads that the CPU back end computes with, up to 1024. Default: 0, which means one for each
   * physical core that the process may use.
   */
  int32_t threads;
  /**
   * How far the engine yields to the app's own work. Default: #PINNA_DEFAULT.
   *
   * - With #PINNA_DEFAULT, the CPU back end's worker threads have a low priority, and GPU work is paced to fit between
   *   the app's frames. Each job's own thread keeps its priority, so that a busy machine cannot starve the job.
   * - #PINNA_ON also lowers the priority of the jobs' own threads and of the Vulkan queue.
   * - #PINNA_OFF lowers no priority and does not pace the GPU. It suits a program that only transcribes.
   */
  pinna_switch low_priority;
  /**
   * The time slice in milliseconds, up to 10000: how much work Pinna gives a device before the device can turn to
   * another job or to the app's rendering. A longer slice is a little faster, but can delay a frame by more.
   * Default: 0, which chooses a length for the kind of device.
   */
  float slice_ms;
  /**
   * The folder in which Pinna keeps what it learns about the GPUs between runs: compiled Vulkan pipelines and, since
   * 0.2.0, the self-test's verdict, whether an integrated GPU beats the CPU, and whether a driver crashed the process
   * while it started. A new driver version makes Pinna find these out again. Default: null, which keeps nothing.
   */
  const char* cache_folder;
  /**
   * Pinna calls this function when an event arrives in an empty queue, so that an app that sleeps can wake and poll
   * until the queue is empty again. The call can come on any thread, also from inside a Pinna function that the app
   * has called. The callback must return soon and must not call Pinna. Default: null, for no callback.
   */
  void (*wake)(void* user);
  /**
   * Pinna calls this function with a line of diagnostic text, such as how long a load took. The message lasts only
   * during the call. The rules for `wake` apply here too. Default: null, for no log.
   */
  void (*log)(void* user, const char* message);
  /** The value that `wake` and `log` are given. Default: null. */
  void* user;
} pinna_engine_options;

/**
 * Fills a pinna_engine_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_engine_options_init(pinna_engine_options* options, size_t size);

/**
 * Creates an engine. The call is quick, because threads and GPU drivers start only when a job needs them.
 *
 * \param options The options, or null for the defaults.
 * \returns The engine, which the app must free with pinna_engine_destroy(). The result is null if an option is invalid
 * or the host has no memory left, and the `log` callback is then given the cause.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_engine* pinna_engine_create(const pinna_engine_options* options);

/**
 * Cancels every job, waits for the jobs to end, and frees the engine with all its models, tensors and unread events.
 *
 * All lent memory has been released when the function returns. In a forked child, the function returns at once and
 * frees nothing. It cannot fail.
 *
 * \param engine The engine. If it is null, the function does nothing.
 * \threadsafety Any thread may call this function, but no other call on the engine may be under way or come later.
 * \since 0.1.0
 */
PINNA_API void pinna_engine_destroy(pinna_engine* engine);

/** @} */

/**
 * \defgroup devices Devices
 * A device is a processor that a model can run on, and a back end is the code that drives one kind of device.
 * @{
 */

/** A back end: one of the `PINNA_BACKEND_` values. */
typedef int32_t pinna_backend;

/** The values of #pinna_backend. */
enum {
  /**
   * Pinna tries CUDA, a discrete Vulkan GPU, an integrated one, and then the CPU. It passes over a device that does not
   * start, fails a short self-test or has no room for the model, and reports each such device in a WARNING. Since
   * 0.2.0 it also passes over an integrated GPU that a brief timing shows to be slower than the CPU and, if there is a
   * pinna_engine_options::cache_folder, a driver that crashed the process the last time.
   */
  PINNA_BACKEND_AUTO = 0,
  /** The host's processor, which is always available. */
  PINNA_BACKEND_CPU = 1,
  /** An NVIDIA GPU, through the CUDA driver. */
  PINNA_BACKEND_CUDA = 2,
  /** A GPU of any vendor, through its Vulkan driver. */
  PINNA_BACKEND_VULKAN = 3
};

/** A kind of device: one of the `PINNA_DEVICE_` values. */
typedef int32_t pinna_device_kind;

/** The values of #pinna_device_kind. */
enum {
  /** The host's processor. */
  PINNA_DEVICE_CPU = 0,
  /** A GPU with memory of its own. */
  PINNA_DEVICE_DISCRETE_GPU = 1,
  /** A GPU that shares the host's memory. */
  PINNA_DEVICE_INTEGRATED_GPU = 2,
  /** A Vulkan driver that emulates a GPU on the CPU. #PINNA_BACKEND_AUTO never chooses one. */
  PINNA_DEVICE_SOFTWARE_GPU = 3
};

/** Describes a device or, if `unavailable` is set, a back end that cannot run on this machine. */
typedef struct pinna_device {
  /** The back end that drives the device. It is never #PINNA_BACKEND_AUTO. */
  pinna_backend backend;
  /** The device's index among those of its back end, counted from 0; or -1 if the back end cannot run. */
  int32_t index;
  /** The kind of device. It has no meaning if the back end cannot run. */
  pinna_device_kind kind;
  /** The size of the device's memory in bytes, whether or not it is in use. */
  uint64_t memory_bytes;
  /** The device's product name. It is empty if the back end cannot run. */
  const char* name;
  /**
   * The names of the kernel sets that the device can run, separated by spaces, with the default first. A kernel set is
   * an implementation of all ops for one instruction set or GPU feature level, such as "avx2".
   */
  const char* kernel_sets;
  /** The reason why the back end cannot run, or null if this entry is a device. */
  const char* unavailable;
  /** The name and version of a GPU's driver. It is empty for the CPU. \since 0.2.0 */
  const char* driver;
} pinna_device;

/** How far one kind of kernel was from the CPU's result in #PINNA_PRECISION_EXACT. \since 0.2.0 */
typedef struct pinna_kernel_error {
  /** What the kernel computes, in English, such as "large GEMM". */
  const char* name;
  /** The largest difference, as a share of the root mean square of the CPU's result. It is infinite for a NaN. */
  float error;
  /** The largest `error` with which the kernel passes the self-test. */
  float tolerance;
} pinna_kernel_error;

/** The result of pinna_check_device(). \since 0.2.0 */
typedef struct pinna_device_check {
  /** The results of the self-test. The items are of type pinna_kernel_error. */
  pinna_array kernels;
  /** The speed of a large matrix multiplication in #PINNA_PRECISION_BALANCED, in floating-point operations a second. */
  double flops;
  /** The bandwidth of the device's memory, in bytes a second. */
  double bytes_per_second;
} pinna_device_check;

/**
 * Starts a job that lists the machine's devices. The job loads the GPU drivers, which can take seconds.
 *
 * \param engine The engine.
 * \returns The job. Its DONE event has `devices`, with an entry for each device and for each back end that cannot run.
 * A missing driver is such an entry, not a failure.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_list_devices(pinna_engine* engine);

/**
 * Starts a job that runs the self-test on one kernel set of a device and times it briefly, for a bug report. A load
 * does the same by itself, so an app has no need to call this first.
 *
 * \param engine The engine.
 * \param backend The device's back end. This must not be #PINNA_BACKEND_AUTO.
 * \param device The device's pinna_device::index, or -1 for the back end's best device.
 * \param kernel_set One of the device's pinna_device::kernel_sets, or null for its first.
 * \returns The job. Its DONE event has `device_check`, even if kernels gave wrong results. It fails with
 * #PINNA_ERROR_UNAVAILABLE if there is no such device or kernel set.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_check_device(pinna_engine* engine, pinna_backend backend, int32_t device,
                                       const char* kernel_set);

/** @} */

/**
 * \defgroup models Models
 * A model is loaded once onto one device, and then serves any number of jobs at a time. A family is a model
 * architecture, such as Whisper. A window is the piece of audio that the encoder takes at once: up to 30 s in Whisper.
 * @{
 */

/** The arithmetic that a model or a program computes with: one of the `PINNA_PRECISION_` values. */
typedef int32_t pinna_precision;

/** The values of #pinna_precision. */
enum {
  /** Matrix products have 16-bit operands. Their sums, and residuals, norms and softmax, are 32-bit floats. */
  PINNA_PRECISION_BALANCED = 0,
  /** Everything is a 32-bit float and is summed in a fixed order, so a run repeats bit for bit on the same device. */
  PINNA_PRECISION_EXACT = 1,
  /** Matrix products have 8-bit operands where that is faster, at a small cost in accuracy. */
  PINNA_PRECISION_FAST = 2
};

/**
 * The options of pinna_model_load(), pinna_model_inspect() and pinna_model_pack(). Fill the struct with
 * pinna_model_options_init() first, and then set exactly one of `path`, `data` and `read`.
 */
typedef struct pinna_model_options {
  /** The size of the struct in bytes, which pinna_model_options_init() sets. */
  size_t size;
  /**
   * The path of a Hugging Face model folder, of a ggml `.bin` file or, since 0.2.0, of a PyTorch checkpoint or a packed
   * model. docs/models.md lists the files that each needs. Pinna never downloads a model. Default: null.
   */
  const char* path;
  /**
   * The bytes of a ggml file or a packed model in memory. They are lent: they must stay unchanged until Pinna calls
   * `release` or, if that is null, until the job's final event. The loaded model does not need them. Default: null.
   */
  const void* data;
  /** The number of bytes at `data`, or the size of the file that `read` reads. Default: 0. */
  size_t data_size;
  /**
   * Pinna calls this function exactly once, when it no longer needs `data` or `read`, even if the job fails or cannot
   * start. The call can come on any thread, and comes before the job's final event. Default: null, for no callback.
   */
  void (*release)(void* user);
  /** The value that `release` and `read` are given. Default: null. */
  void* user;

  /** The back end to run on. If a named one cannot be used, the job fails. Default: #PINNA_BACKEND_AUTO. */
  pinna_backend backend;
  /**
   * The device's pinna_device::index. To choose one, `backend` must name its back end. Default: -1, which means the
   * back end's first discrete GPU, or else its first integrated one, or else any device that it has.
   */
  int32_t device;
  /**
   * One of the device's pinna_device::kernel_sets, to compare the sets or to avoid a driver's bug. To choose one,
   * `backend` must name its back end. Default: null, which means the first set that works.
   */
  const char* kernel_set;
  /** The arithmetic that the model computes with. Default: #PINNA_PRECISION_BALANCED. */
  pinna_precision precision;
  /**
   * How many windows the model can decode at once over all its jobs, up to 32. Each window needs KV caches of its own,
   * so a higher number takes more memory. For Parakeet and Nemotron it is the largest batch of the encoder, and other
   * families have no use for it. Default: 0, which chooses a number for the device and the model's size.
   */
  int32_t parallel_windows;
  /**
   * Reads a ggml file or a packed model of `data_size` bytes from wherever the app keeps it, such as a game's pack
   * file, so that the model is never in memory twice. The callback must copy exactly `count` bytes from `offset` on to
   * `bytes` and return 0, or return any other value to fail the job with #PINNA_ERROR_FILE. The calls come on Pinna's
   * threads, one at a time for each job and at offsets in any order, until `release` is called or, if that is null,
   * until the job's final event. Default: null. \since 0.2.0
   */
  int32_t (*read)(void* user, uint64_t offset, void* bytes, size_t count);
} pinna_model_options;

/**
 * The bits of pinna_model_info::capabilities. A job that needs a capability which its model lacks fails with
 * #PINNA_ERROR_UNAVAILABLE, and the event's text names the capability.
 *
 * \since 0.2.0
 */
enum {
  /** The model turns speech into text, in pinna_transcribe() and pinna_stream_open(). */
  PINNA_CAN_TRANSCRIBE = 1,
  /** The model matches speech against pinna_transcribe_options::commands. */
  PINNA_CAN_MATCH_COMMANDS = 2,
  /** The model gives its encoder's output, in pinna_encode(). */
  PINNA_CAN_ENCODE = 4,
  /**
   * The model is a speaker encoder, for pinna_embed(), pinna_diarize() and pinna_transcribe_options::speaker_model. An
   * embedding has pinna_model_info::width floats.
   */
  PINNA_CAN_EMBED = 8,
  /** The model has a CTC head, so it can serve as pinna_transcribe_options::align_model. */
  PINNA_CAN_CLASSIFY_FRAMES = 16
};

/** Describes a model. A number for which the model's family has no use is 0. No string is null. */
typedef struct pinna_model_info {
  /** The number of mel bands in the encoder's input. */
  int32_t mels;
  /** The model's hidden size, which is also the number of floats in an encoder frame. */
  int32_t width;
  /** The number of attention heads in each layer. */
  int32_t heads;
  /** The number of layers in the encoder. */
  int32_t encoder_layers;
  /** The number of layers in the text decoder. */
  int32_t decoder_layers;
  /** The number of tokens in the vocabulary, special tokens included. */
  int32_t vocabulary;
  /** The number of windows that the model can decode at once. See pinna_model_options::parallel_windows. */
  int32_t parallel_windows;
  /** The arithmetic that the model computes with. */
  pinna_precision precision;
  /** An estimate of the device memory that the model takes when all its parallel windows are in use, in bytes. */
  uint64_t memory_bytes;
  /** The name of the published model with the same dimensions, such as "base" or "large-v3-turbo", or "custom". */
  const char* name;
  /** The codes of the languages that the model knows, separated by spaces, such as "en zh de". */
  const char* languages;
  /** The English names of the same languages in the same order, separated by commas. */
  const char* language_names;
  /** The device that the model is loaded on. It is null in the result of pinna_model_inspect(). */
  const pinna_device* device;
  /** The model's family, such as "whisper". \since 0.2.0 */
  const char* family;
  /** The jobs that the model can serve, as a combination of `PINNA_CAN_` bits. \since 0.2.0 */
  uint32_t capabilities;
  /** The number of encoder frames for each second of audio: 50 in Whisper. \since 0.2.0 */
  float frames_per_second;
  /** The number of encoder frames in a full window: 1500 in Whisper. \since 0.2.0 */
  int32_t window_frames;
  /** The text decoder's context length in tokens: 448 in Whisper. \since 0.2.0 */
  int32_t max_tokens;
} pinna_model_info;

/**
 * Fills a pinna_model_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_model_options_init(pinna_model_options* options, size_t size);

/**
 * Starts a job that loads a model onto a device.
 *
 * The app can give the model's handle to other jobs at once. They wait for the load, and if the load fails, they fail
 * with the same cause. The app should pass the handle to pinna_model_unload() in the end, even after a failure.
 *
 * \param engine The engine.
 * \param options Where the model is, and how to run it. This must not be null.
 * \param[out] model Receives the model's handle, or 0 if the options were refused. This must not be null.
 * \returns The job. It reports PROGRESS, and a WARNING for each device or kernel set that it passes over. Its DONE
 * event has `model_info`. It fails with #PINNA_ERROR_FILE if the files cannot be read, with #PINNA_ERROR_MODEL_FORMAT
 * if they hold no usable model, and with #PINNA_ERROR_UNAVAILABLE if a named back end, device or kernel set is missing.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_model_load(pinna_engine* engine, const pinna_model_options* options, pinna_model* model);

/**
 * Starts a job that describes a model from its files' headers, without loading its weights or opening a device.
 *
 * \param engine The engine.
 * \param options The options that a load would be given. This must not be null. The estimate of memory is for the CPU
 * if `backend` is #PINNA_BACKEND_CPU, and otherwise for a discrete GPU.
 * \returns The job. Its DONE event has `model_info`. It fails with #PINNA_ERROR_FILE or #PINNA_ERROR_MODEL_FORMAT as a
 * load does.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_model_inspect(pinna_engine* engine, const pinna_model_options* options);

/**
 * Starts a job that writes a model as one file, with its settings and its tokenizer inside, for an app to ship. The
 * file loads on every back end and in every precision, from a path, from memory or through a callback.
 *
 * \param engine The engine.
 * \param options Where the model is. This must not be null. Its `precision` says how narrow the stored weights may be:
 * as they are in #PINNA_PRECISION_EXACT, 16 bits in #PINNA_PRECISION_BALANCED, and 8 in #PINNA_PRECISION_FAST.
 * \param path The file to write. It appears whole or not at all, and replaces any file of that name.
 * \returns The job. It reports PROGRESS. It fails as a load does, and with #PINNA_ERROR_FILE if it cannot write.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_model_pack(pinna_engine* engine, const pinna_model_options* options, const char* path);

/**
 * Gets the description of a loaded model.
 *
 * \param engine The engine.
 * \param model The model.
 * \returns The description, which lasts until the model is unloaded or the engine is destroyed. The result is null if
 * the model is still loading, has failed to load or has been unloaded.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API const pinna_model_info* pinna_model_describe(pinna_engine* engine, pinna_model model);

/**
 * Unloads a model. The function cancels the model's jobs, its load included, and returns at once. Pinna frees the
 * model, and any tensors that were made on it, in the background once those jobs have ended.
 *
 * \param engine The engine.
 * \param model The model. If the handle is stale or is not a model's, the function does nothing.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_model_unload(pinna_engine* engine, pinna_model model);

/** @} */

/**
 * \defgroup audio Audio
 * A recording comes from a file, from memory or from a callback. Pinna resamples it and, by default, mixes it down to
 * mono.
 * @{
 */

/** What pinna_audio::read may return in place of a number of frames. */
enum {
  /** The recording has ended. */
  PINNA_READ_END = -1,
  /** The rest cannot be read. The job reports its results so far, and then fails with #PINNA_ERROR_FILE. */
  PINNA_READ_ERROR = -2
};

/** How an audio file stores its samples: one of the `PINNA_SAMPLES_` values. \since 0.2.0 */
typedef int32_t pinna_sample_format;

/**
 * The values of #pinna_sample_format. All but the first describe a raw file: interleaved samples without a header.
 *
 * \since 0.2.0
 */
enum {
  /** The file has a header that gives its format, sample rate and channels. */
  PINNA_SAMPLES_FROM_HEADER = 0,
  /** Each sample is a signed 16-bit little-endian integer. */
  PINNA_SAMPLES_S16LE = 1,
  /** Each sample is a signed 24-bit little-endian integer, packed in three bytes. */
  PINNA_SAMPLES_S24LE = 2,
  /** Each sample is a signed 32-bit little-endian integer. */
  PINNA_SAMPLES_S32LE = 3,
  /** Each sample is a 32-bit little-endian float, with full scale at -1 and 1. */
  PINNA_SAMPLES_F32LE = 4,
  /** Each sample is an unsigned 8-bit integer, with silence at 128. */
  PINNA_SAMPLES_U8 = 5,
  /** Each sample is one byte of G.711 mu-law. */
  PINNA_SAMPLES_MULAW = 6,
  /** Each sample is one byte of G.711 A-law. */
  PINNA_SAMPLES_ALAW = 7
};

/**
 * A recording. Fill the struct with pinna_audio_init() first, and then set exactly one of `path`, `samples` and `read`.
 *
 * Samples in memory and from a callback are interleaved floats, with full scale at -1 and 1. The job gives a WARNING if
 * they seem to be on the scale of 16-bit integers. At a NaN or an infinity, the job reports its results so far and then
 * fails with #PINNA_ERROR_INVALID_ARGUMENT.
 */
typedef struct pinna_audio {
  /** The size of the struct in bytes, which pinna_audio_init() sets. */
  size_t size;
  /**
   * The path of a file or a pipe with WAV, FLAC, MP3, Ogg Vorbis, Ogg Opus or AIFF audio, or with raw samples if
   * `sample_format` is set. Default: null.
   */
  const char* path;
  /**
   * The samples of `frames` frames. If `release` is null, Pinna copies them during the call. Otherwise they are lent,
   * and must stay unchanged until Pinna calls `release`. Default: null.
   */
  const float* samples;
  /**
   * Pinna calls this function for more audio, on one of its own threads and never twice at once for one job.
   *
   * The callback writes at most `frames` frames to `samples`, and returns how many it wrote, or #PINNA_READ_END or
   * #PINNA_READ_ERROR. If it has nothing yet, it returns 0, and Pinna asks again a few milliseconds later. It should
   * not block, because a cancel has to wait for it. Default: null.
   */
  int64_t (*read)(void* user, float* samples, int64_t frames);
  /**
   * Pinna calls this function exactly once, when it no longer needs the audio, even if the job fails or cannot start.
   * The call can come on any thread, and comes before the job's final event. Default: null, for no callback.
   */
  void (*release)(void* user);
  /** The value that `read` and `release` are given. Default: null. */
  void* user;
  /**
   * The number of frames at `samples`. With `read`, it is the expected length for PROGRESS events, or 0 if the length
   * is not known. With `path`, it is ignored. Default: 0.
   */
  int64_t frames;
  /** The sample rate in Hz, from 1000 to 768000. It is ignored for a file that has a header. Default: 16000. */
  int32_t sample_rate;
  /** The number of channels, up to 64. It is ignored for a file that has a header. Default: 1. */
  int32_t channels;
  /**
   * How the file at `path` stores its samples. For a raw file, `sample_rate` and `channels` must be right too. With
   * `samples` or `read`, this field must keep its default. Default: #PINNA_SAMPLES_FROM_HEADER.
   *
   * \since 0.2.0
   */
  pinna_sample_format sample_format;
  /**
   * The one channel to listen to, counted from 0. If the recording has no such channel, the job fails with
   * #PINNA_ERROR_INVALID_ARGUMENT. Default: -1, which means all of them.
   *
   * \since 0.2.0
   */
  int32_t channel;
} pinna_audio;

/**
 * Fills a pinna_audio with its defaults.
 *
 * \param audio The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *audio`.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_audio_init(pinna_audio* audio, size_t size);

/** @} */

/**
 * \defgroup transcription Transcription
 * These jobs work through a whole recording. They share their options with live streams.
 * @{
 */

/** What the model is to write: one of the `PINNA_TASK_` values. \since 0.2.0 */
typedef int32_t pinna_task;

/** The values of #pinna_task. \since 0.2.0 */
enum {
  /**
   * The model translates if pinna_transcribe_options::translate is set. Otherwise it does the task that its files name,
   * and transcribes if they name none.
   */
  PINNA_TASK_DEFAULT = 0,
  /** The model writes the speech in the language that was spoken. */
  PINNA_TASK_TRANSCRIBE = 1,
  /** The model translates the speech into English. */
  PINNA_TASK_TRANSLATE = 2
};

/** A known voice, whose speech is to be labelled with its name. This struct will not grow. \since 0.2.0 */
typedef struct pinna_voice {
  /**
   * The name, of up to 256 bytes. It must not be blank, hold a control character, or be a number, since numbers label
   * the other speakers. Several voices may have one name, as when a person was enrolled with two microphones.
   */
  const char* name;
  /** What pinna_embed() gave for a clip of the voice, with the same speaker encoder. */
  const float* embedding;
  /** The number of floats at `embedding`. */
  size_t width;
} pinna_voice;

/**
 * The options of pinna_transcribe() and pinna_stream_open(). Fill the struct with pinna_transcribe_options_init()
 * first.
 *
 * Whisper uses every field. The prompt, the history, the timestamp tokens, and the search and its temperature fallback
 * belong to an autoregressive text decoder, and a family without one has no use for them. If a field is set to a value
 * that would change the result, and the model's family cannot honour it, the job gives a WARNING and goes on.
 */
typedef struct pinna_transcribe_options {
  /** The size of the struct in bytes, which pinna_transcribe_options_init() sets. */
  size_t size;
  /**
   * The spoken language. Default: null.
   *
   * - A code or an English name, such as "de" or "German", sets the language.
   * - Several of them, separated by commas, make Pinna decode each utterance in the likeliest of those languages.
   *   Without the VAD the choice is made for each window, and with `reference` once for the recording.
   * - "auto" detects the language among all that the model knows, and changes it later only on strong evidence.
   * - Null or an empty string means the language that the model's files name, as a fine-tune's may, or else "auto".
   *
   * The LANGUAGE event gives the first language, and each SEGMENT gives its own in pinna_event::language.
   */
  const char* language;
  /** If this is nonzero, the speech is translated into English, as with #PINNA_TASK_TRANSLATE. Default: 0. */
  int32_t translate;
  /** If this is nonzero, the job ends after its LANGUAGE event. A live stream ignores this field. Default: 0. */
  int32_t detect_language_only;
  /**
   * The initial prompt: text that the model takes to have come just before the audio, and whose style and spelling it
   * tends to follow. It may have 65536 bytes, of which Whisper uses at most the last 223 tokens. Default: null.
   */
  const char* prompt;
  /**
   * Phrases for contextual biasing (hotwords): names and jargon that the search is to favour, each spelt as it should
   * appear in the text. There may be 1000 phrases of 256 bytes each. Default: null.
   */
  const char* const* boost;
  /** The number of phrases at `boost`. Default: 0. */
  size_t boost_count;
  /**
   * Voice commands. If there are any, each utterance gives a COMMAND event in place of text, and `prompt` and `boost`
   * are ignored. There may be 1000 phrases of 256 bytes each. The model needs #PINNA_CAN_MATCH_COMMANDS. Default: null.
   */
  const char* const* commands;
  /** The number of phrases at `commands`. Default: 0. */
  size_t command_count;
  /**
   * If this is nonzero, each SEGMENT has `words` with their times. Except with #PINNA_REFERENCE, that changes neither
   * the segments' text nor their times. A live stream always gives word times. Default: 0.
   */
  int32_t word_times;

  /**
   * Whether voice activity detection (the VAD) finds the speech first, so that the model makes up no text for silence
   * or noise. If this build of Pinna has no VAD, #PINNA_ON fails with #PINNA_ERROR_UNAVAILABLE, and the default goes on
   * with a WARNING. Default: #PINNA_DEFAULT, which is on unless `reference` is set.
   */
  pinna_switch speech_detector;
  /**
   * The procedure that a long recording is transcribed by: #PINNA_REFERENCE_OFF, #PINNA_REFERENCE or
   * #PINNA_REFERENCE_FIXED_SEEK. The last two are for Whisper only. Default: #PINNA_REFERENCE_OFF.
   */
  int32_t reference;
  /**
   * How much of the recording's start to skip, in milliseconds. The events' times still count from the recording's
   * start. A live stream ignores this field. Default: 0.
   */
  int64_t offset_ms;
  /**
   * How much audio to transcribe from `offset_ms` on, in milliseconds. A live stream ignores this field. Default: 0,
   * which means all the rest.
   */
  int64_t duration_ms;
  /**
   * How many chunks of the recording are decoded at once, up to 32. Above 1, the recording is cut at pauses, and a
   * chunk is not given the text before it. That fills a GPU, as far as pinna_model_options::parallel_windows allows,
   * but cannot be combined with `reference`. A live stream ignores this field. Default: 0, which is 1 for Whisper,
   * and for Parakeet and Nemotron the model's `parallel_windows`.
   */
  int32_t batch;

  /**
   * The width of the beam search at temperature 0, up to 8. A width of 1 is greedy search. Default: 0, which means 5
   * for a recording and 1 for a live stream.
   */
  int32_t beam_size;
  /** How many candidates are sampled at a temperature above 0, from 1 to 8. The likeliest is kept. Default: 5. */
  int32_t best_of;
  /** The sampling temperature of the first attempt to decode a window, from 0 to 2. Default: 0. */
  float temperature;
  /**
   * The step of the temperature fallback. After a failed attempt, a window is decoded again at a temperature that is
   * this much higher, until the temperature would pass 1. The step is from 0.01 to 2, or 0 to turn the fallback off.
   * Default: 0.2.
   */
  float temperature_step;
  /**
   * An attempt has failed, as too repetitive, if zlib compresses its text by a greater ratio than this. Default: 2.4.
   */
  float compression_limit;
  /** An attempt has failed if the mean natural logarithm of its tokens' probabilities is below this. Default: -1. */
  float logprob_threshold;
  /**
   * A window is taken for silence if the model's no-speech probability is above this value, and the attempt's mean
   * log-probability is below `logprob_threshold`. Default: 0.6.
   */
  float no_speech_threshold;
  /**
   * The most tokens of the text so far that a window is conditioned on. With 0, a window is given no earlier text, but
   * every window is still given `prompt`, unless `reference` is set. Default: -1, which means as many as fit, or 28 in
   * a live stream.
   */
  int32_t max_history;
  /** The seed of the sampling at temperatures above 0. The same seed draws the same random numbers. Default: 0. */
  uint32_t seed;

  /**
   * If this is nonzero, every window is given `prompt` ahead of the text so far. Otherwise the text so far gradually
   * displaces the prompt. Default: 0.
   *
   * \since 0.2.0
   */
  int32_t carry_prompt;
  /**
   * Whether the decoder writes timestamp tokens. Most fine-tunes were trained without them, and do better with
   * #PINNA_OFF. The times then come from the VAD and from word alignment. A live stream never uses timestamp tokens.
   * Default: #PINNA_DEFAULT, which is on.
   *
   * \since 0.2.0
   */
  pinna_switch timestamp_tokens;
  /**
   * Whether to transcribe or to translate. #PINNA_TASK_TRANSCRIBE overrides a model whose files ask for translation,
   * and is an error if `translate` is set. Default: #PINNA_TASK_DEFAULT.
   *
   * \since 0.2.0
   */
  pinna_task task;
  /**
   * Templates of voice commands, one on each line, such as `give {amount: 1..999} {item: gold|arrows} [please]`.
   * docs/commands.md has the syntax. They work as `commands` do, alone or beside those, and are numbered after them.
   * Blank lines, and lines that start with `#`, get no number. A wrong template fails the job with its line and column.
   * The text may have 262144 bytes. Default: null.
   *
   * \since 0.2.0
   */
  const char* command_templates;

  /**
   * A speaker encoder, which turns diarization on: each SEGMENT, word and COMMAND then has a `speaker`, and segments
   * are split where the speaker changes. The model may still be loading, and may be unloaded while the job runs.
   *
   * No label is certain before a whole recording has been heard, so its TURN events, and after them its SEGMENT and
   * COMMAND events, come at the job's end. A live stream labels its results as they become final, never changes a
   * label, and gives no TURN events. Default: 0, for no diarization.
   *
   * \since 0.2.0
   */
  pinna_model speaker_model;
  /**
   * Enrolled voices, up to 1000. A speaker who sounds like one of them is labelled with its name. The job forgets them,
   * and every voice that it has heard, when it ends. Default: null.
   *
   * \since 0.2.0
   */
  const pinna_voice* voices;
  /** The number of voices at `voices`. Default: 0. \since 0.2.0 */
  size_t voice_count;
  /**
   * The number of speakers, up to 100. A live stream takes it as the most that there are. Default: 0, which finds the
   * number.
   *
   * \since 0.2.0
   */
  int32_t speaker_count;
  /**
   * If this is nonzero, each channel of the recording is transcribed by itself, so that no words are lost where the
   * speakers overlap. Speech that bleeds into a quieter channel is not transcribed twice. The results come in the order
   * of their starts, and their `speaker` is the channel's index: "0", "1" and so on. TURN events follow, with the VAD's
   * speech in each channel. This cannot be combined with `speaker_model`, or used in a live stream. Default: 0.
   *
   * \since 0.2.0
   */
  int32_t separate_channels;

  /**
   * A model with #PINNA_CAN_CLASSIFY_FRAMES that times the transcript's words by forced alignment, which is more
   * precise than Whisper's own. It implies `word_times`, gives each word its `letters`, and moves each segment's times
   * to those of its words. The text stays the same. Text that this model does not hear, as in another language, keeps
   * its times, and the job gives a WARNING. The model may still be loading, and may be unloaded while the job runs. A
   * live stream and `commands` have no use for it. Default: 0, for none.
   *
   * \since 0.2.0
   */
  pinna_model align_model;
} pinna_transcribe_options;

/** The values of pinna_transcribe_options::reference. */
enum {
  /** Pinna's own procedure, which guards against lost speech, repetition and made-up text. */
  PINNA_REFERENCE_OFF = 0,
  /**
   * The procedure of openai/whisper's `transcribe()`, faults included, for comparisons with it. As there, the VAD is
   * off by default, and `word_times` changes where the next window starts.
   */
  PINNA_REFERENCE = 1,
  /** The same procedure as #PINNA_REFERENCE, except that `word_times` does not change where the next window starts. */
  PINNA_REFERENCE_FIXED_SEEK = 2
};

/**
 * Fills a pinna_transcribe_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_transcribe_options_init(pinna_transcribe_options* options, size_t size);

/**
 * Starts a job that transcribes a recording of any length.
 *
 * The job reports LANGUAGE once, before its first SEGMENT. If the language is to be detected and there is no speech,
 * that event never comes. SPEECH, SEGMENT, UNTRANSCRIBED, PROGRESS and WARNING events come as the work goes on. Among
 * the warnings are those for a damaged file, and for audible sound in which the VAD finds no speech.
 *
 * With `commands`, the recording is cut into utterances at pauses of 500 ms, and each gives a SPEECH and a COMMAND
 * event. LANGUAGE then comes only if one language was named.
 *
 * \param engine The engine.
 * \param model The model, which may still be loading.
 * \param audio The recording. This must not be null.
 * \param options The options, or null for the defaults.
 * \returns The job. Its DONE event has `to_ms` and `no_speech`. It fails with #PINNA_ERROR_FILE if the audio cannot be
 * read, with #PINNA_ERROR_AUDIO_FORMAT if it cannot be decoded, with #PINNA_ERROR_UNAVAILABLE if the model lacks the
 * capability, and with the load's own status if the model's load fails. Results that came before a failure are valid.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_transcribe(pinna_engine* engine, pinna_model model, const pinna_audio* audio,
                                     const pinna_transcribe_options* options);

/**
 * Starts a job that runs only the model's encoder over a recording, to give the app features for a network of its own.
 *
 * There are pinna_model_info::frames_per_second encoder frames for each second of audio, and each has
 * pinna_model_info::width floats.
 *
 * \param engine The engine.
 * \param model The model, which may still be loading. It needs #PINNA_CAN_ENCODE.
 * \param audio The recording. This must not be null.
 * \param[out] tensor If this is null, the encoder frames come in FRAMES events. Otherwise they stay on the device, and
 * `*tensor` receives the handle of a #pinna_tensor with one row for each encoder frame, for the functions of ops.h. The
 * handle can be used at once, and the app frees it with pinna_release().
 * \returns The job. It reports PROGRESS and WARNING events, and its DONE event has `to_ms`. It fails as the job of
 * pinna_transcribe() does.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_encode(pinna_engine* engine, pinna_model model, const pinna_audio* audio, uint64_t* tensor);

/** The options of pinna_encode_with_options(). Fill it with pinna_encode_options_init() first. \since 0.2.0 */
typedef struct pinna_encode_options {
  /** The size of the struct in bytes, which pinna_encode_options_init() sets. */
  size_t size;
  /**
   * After how many of the encoder's layers the frames are taken, as transformers numbers its `hidden_states`. The later
   * layers are not run. 0 gives the first layer's input. pinna_model_info::encoder_layers gives the encoder's output,
   * which alone has passed any final norm. Default: -1, which is the output too.
   */
  int32_t layer;
  /**
   * Whether the encoder's window is only a few seconds longer than the audio, so that a short clip costs less. Whisper
   * was trained on 30 s windows, so its frames then differ from those of a full one: train and run a network on the
   * same kind. A family whose windows have no fixed length has no use for this field. Default: #PINNA_DEFAULT, which is
   * off.
   */
  pinna_switch fitted_window;
} pinna_encode_options;

/**
 * Fills a pinna_encode_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API void pinna_encode_options_init(pinna_encode_options* options, size_t size);

/**
 * Starts the job of pinna_encode(), with a choice of the layer and of the window.
 *
 * \param engine The engine.
 * \param model The model, which may still be loading. It needs #PINNA_CAN_ENCODE.
 * \param audio The recording. This must not be null.
 * \param options The options, or null for the defaults, with which the result is that of pinna_encode().
 * \param[out] tensor This is null, or receives a tensor's handle, as in pinna_encode().
 * \returns The job, which reports and fails as that of pinna_encode() does. It also fails with
 * #PINNA_ERROR_INVALID_ARGUMENT if the encoder has no such layer.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_encode_with_options(pinna_engine* engine, pinna_model model, const pinna_audio* audio,
                                              const pinna_encode_options* options, uint64_t* tensor);

/**
 * Starts a job that decodes a recording to what a model hears, one channel at 16 kHz, for an app that shows or plays
 * it.
 *
 * \param engine The engine.
 * \param audio The recording. This must not be null.
 * \param write Pinna calls this function on the job's own thread with each next `count` samples, which last only during
 * the call. It returns 0 to go on, or any other value to end the job with DONE. It may wait, which holds the job back,
 * but cancelling the job or destroying the engine then waits too. This must not be null.
 * \param user The value that `write` is given. It must stay valid until the job's final event.
 * \returns The job. It reports WARNING events, and its DONE event has `to_ms`. It fails with #PINNA_ERROR_FILE if the
 * audio cannot be read, and with #PINNA_ERROR_AUDIO_FORMAT if it cannot be decoded.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_decode(pinna_engine* engine, const pinna_audio* audio,
                                 int32_t (*write)(void* user, const float* samples, int64_t count), void* user);

/** @} */

/**
 * \defgroup alignment Alignment
 * Forced alignment finds when each word and letter of a known text, the script, is spoken in a recording.
 * @{
 */

/** The options of pinna_align(). Fill the struct with pinna_align_options_init() first. \since 0.2.0 */
typedef struct pinna_align_options {
  /** The size of the struct in bytes, which pinna_align_options_init() sets. */
  size_t size;
  /** The spoken language, as in pinna_transcribe_options::language. Default: null. */
  const char* language;
  /**
   * Whether the VAD finds the speech first. A model with a CTC head hears all the audio anyway, and the VAD only keeps
   * music and noise from being reported as speech that the script lacks. Default: #PINNA_DEFAULT, which is on.
   */
  pinna_switch speech_detector;
  /** How much of the recording's start to skip, in milliseconds. Times still count from its start. Default: 0. */
  int64_t offset_ms;
  /** How much audio to align from `offset_ms` on, in milliseconds. Default: 0, which means all the rest. */
  int64_t duration_ms;
} pinna_align_options;

/**
 * Fills a pinna_align_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API void pinna_align_options_init(pinna_align_options* options, size_t size);

/**
 * Starts a job that aligns a script with a recording of any length.
 *
 * The job reports a SEGMENT for each line of the script that is spoken, wholly or in part. It has the line's number and
 * its own spelling and punctuation, and `words` with `letters`, but no `tokens`. As in a transcript, the text starts
 * with a space, and each run of white space becomes one space. Speech that the script lacks gives UNTRANSCRIBED, and
 * words that nobody speaks give UNSPOKEN. Neither shifts the rest. LANGUAGE, SPEECH, PROGRESS and WARNING events come
 * as in pinna_transcribe().
 *
 * \param engine The engine.
 * \param model The model, which may still be loading. It needs #PINNA_CAN_TRANSCRIBE. One that also has
 * #PINNA_CAN_CLASSIFY_FRAMES is faster and more precise, but knows only the letters of its own alphabet.
 * \param audio The recording. This must not be null.
 * \param script The text, of up to 8 MiB, with at least one word. Its lines may end in LF, CR or both.
 * \param options The options, or null for the defaults.
 * \returns The job. Its DONE event has `to_ms`. It fails as the job of pinna_transcribe() does, with
 * #PINNA_ERROR_UNAVAILABLE if the model's alphabet lacks most of the script's letters, and with
 * #PINNA_ERROR_SCRIPT_MISMATCH, before any SEGMENT, if the script is that of other audio or there is no speech.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_align(pinna_engine* engine, pinna_model model, const pinna_audio* audio, const char* script,
                                const pinna_align_options* options);

/** @} */

/**
 * \defgroup speakers Speakers
 * A speaker encoder turns a voice into an embedding, or voice print, from which diarization tells who spoke when. A
 * speaker's label is an enrolled voice's name, or else a number: "0" for the first to speak, "1" for the next, and so
 * on. See pinna_transcribe_options::speaker_model for labelling a transcript.
 *
 * A voice print identifies a person. Pinna stores none, and hands one out only from pinna_embed().
 * @{
 */

/**
 * Starts a job that computes the embedding of the voice in a recording, so that the app can enrol it or recognise it.
 *
 * The embedding has a length of 1, so the dot product of two is their cosine similarity. It is that of the whole
 * recording, which should hold a few seconds or more of one speaker and little else.
 *
 * \param engine The engine.
 * \param model The model, which may still be loading. It needs #PINNA_CAN_EMBED.
 * \param audio The recording. This must not be null.
 * \returns The job. It reports PROGRESS and WARNING events. Its DONE event has the embedding as the one row of
 * `frames`, `to_ms`, and `no_speech`, which is set if the VAD found none. It fails as the job of pinna_transcribe()
 * does, and with #PINNA_ERROR_INVALID_ARGUMENT if the recording is shorter than 100 ms.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_embed(pinna_engine* engine, pinna_model model, const pinna_audio* audio);

/**
 * Starts a job that finds who spoke when in a recording, without transcribing it.
 *
 * \param engine The engine.
 * \param model The model, which may still be loading. It needs #PINNA_CAN_EMBED.
 * \param audio The recording. This must not be null.
 * \param options The options, or null for the defaults. The job uses `speaker_count`, `voices`, `speech_detector`,
 * `offset_ms` and `duration_ms`.
 * \returns The job. It reports SPEECH, PROGRESS and WARNING events as it goes, and its TURN events at the end. Its DONE
 * event has `to_ms` and `no_speech`. It fails as the job of pinna_transcribe() does.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_diarize(pinna_engine* engine, pinna_model model, const pinna_audio* audio,
                                  const pinna_transcribe_options* options);

/** @} */

/**
 * \defgroup streams Live streams
 * A live stream is a job that takes audio while it is being recorded. It divides the audio into utterances, which are
 * stretches of speech between pauses, and gives text or a command for each.
 * @{
 */

/** The options of pinna_stream_open(). Fill the struct with pinna_stream_options_init() first. */
typedef struct pinna_stream_options {
  /** The size of the struct in bytes, which pinna_stream_options_init() sets. */
  size_t size;
  /** The sample rate of the pushed audio in Hz, from 1000 to 768000. Default: 16000. */
  int32_t sample_rate;
  /** The number of interleaved channels in the pushed audio, up to 64. Default: 1. */
  int32_t channels;
  /**
   * How long a silence ends an utterance, in milliseconds. With 0, as for push-to-talk, or with the VAD off, no silence
   * does, and the app calls pinna_stream_end_utterance(). Default: 500.
   */
  int32_t pause_ms;
  /**
   * How much pushed audio may wait for the model, in milliseconds. If more is waiting, the stream drops the oldest
   * until half this much is left, and reports DROPPED. The least is 100, and the most is 1 GiB of 4-byte samples.
   * Default: 30000.
   */
  int32_t backlog_ms;
  /** If this is nonzero, TENTATIVE events give partial results while the speaker is still talking. Default: 1. */
  int32_t tentative;
  /**
   * The share of the time that the stream may keep the device busy, from 0.01 to 1. At 0.25, for example, 200 ms of
   * work are followed by 600 ms of rest. Default: 1.
   */
  float budget;
  /**
   * Whether the encoder is given a window only a little longer than the utterance, which is much faster than a full
   * one. If the result is doubtful, the full window is used before the text becomes final. A family whose windows have
   * no fixed length has no use for this field. Default: #PINNA_DEFAULT, which is on.
   */
  pinna_switch fitted_window;
  /**
   * For a model that streams with caches, such as Nemotron, the length of the chunks that it encodes, in milliseconds.
   * Shorter chunks give words sooner, but cost more and are less accurate. A length that the model was not trained for
   * gives a warning, and is replaced by the next shorter one or else the shortest. Other models give a warning too.
   * Default: 0, which is 560 or the model's next shorter length. \since 0.2.0
   */
  int64_t chunk_ms;
} pinna_stream_options;

/**
 * Fills a pinna_stream_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_stream_options_init(pinna_stream_options* options, size_t size);

/**
 * Starts a live stream, which listens until the app finishes or cancels it. Streams get the device ahead of other jobs.
 *
 * An utterance gives SPEECH_STARTED, then SPEECH_ENDED, and last UTTERANCE_DONE. Its TENTATIVE and SEGMENT events can
 * come before and after SPEECH_ENDED; with `commands`, one COMMAND takes their place. The stream also reports
 * UNTRANSCRIBED, DROPPED and WARNING events, and LANGUAGE at most once. Times count all the audio that was pushed,
 * dropped audio included, from 0.
 *
 * \param engine The engine.
 * \param model The model, which may still be loading. The app can push audio in the meantime.
 * \param options The audio's format and the stream's timing, or null for the defaults.
 * \param transcribe_options The language, prompt, commands and search, or null for the defaults.
 * \returns The job, whose handle also names the stream in the other stream functions. Its DONE event follows
 * pinna_stream_finish(), and has `to_ms` and `no_speech`. It fails with #PINNA_ERROR_UNAVAILABLE if the model lacks the
 * capability, and with the load's own status if the model's load fails.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_stream_open(pinna_engine* engine, pinna_model model, const pinna_stream_options* options,
                                      const pinna_transcribe_options* transcribe_options);

/**
 * Copies audio into a stream's backlog. The function takes no lock and allocates nothing, so a real-time audio callback
 * may call it.
 *
 * A full backlog is not an error here: the stream reports DROPPED. Nor does this function look at the samples. When
 * the stream reaches a NaN or an infinity, it gives the results of the utterance so far, and then fails.
 *
 * \param engine The engine.
 * \param stream The job that pinna_stream_open() returned.
 * \param samples Interleaved floats in the stream's format, with full scale at -1 and 1.
 * \param frames The number of frames at `samples`, which may be 0.
 * \returns #PINNA_OK; #PINNA_ERROR_INVALID_ARGUMENT if the stream has been finished or has ended, or if an argument is
 * null or negative; or #PINNA_ERROR_FORKED.
 * \threadsafety Any thread may call this function, but only one at a time for each stream.
 * \since 0.1.0
 */
PINNA_API pinna_status pinna_stream_push(pinna_engine* engine, pinna_job stream, const float* samples, int64_t frames);

/**
 * Ends the current utterance after the audio that has been pushed so far, as when a push-to-talk key is released.
 *
 * \param engine The engine.
 * \param stream The job that pinna_stream_open() returned.
 * \returns #PINNA_OK, and an UTTERANCE_DONE event then follows even if nobody spoke; #PINNA_ERROR_INVALID_ARGUMENT if
 * the stream has been finished or has ended; #PINNA_ERROR_OUT_OF_MEMORY; or #PINNA_ERROR_FORKED.
 * \threadsafety Any thread may call this function. It takes a lock, so an audio callback should not.
 * \since 0.1.0
 */
PINNA_API pinna_status pinna_stream_end_utterance(pinna_engine* engine, pinna_job stream);

/**
 * Replaces a stream's voice commands, for the utterances that end after the audio that has been pushed so far.
 *
 * The lists are numbered, so that the app can tell which of them a COMMAND event refers to. The list that the stream
 * opened with is number 0, and the nth call that returns #PINNA_OK sets list number n. If the model then cannot use a
 * list, the old one stays, and a WARNING gives the refused list's number in `command_list` and the cause in `status`.
 *
 * \param engine The engine.
 * \param stream The job that pinna_stream_open() returned.
 * \param commands The phrases, as for pinna_transcribe_options::commands. This may be null if `count` is 0.
 * \param count The number of phrases. With 0, the stream gives text again.
 * \returns #PINNA_OK; #PINNA_ERROR_INVALID_ARGUMENT if the stream has been finished or has ended, or if a phrase is
 * empty or not UTF-8; #PINNA_ERROR_LIMIT if the phrases are too many or too long; #PINNA_ERROR_OUT_OF_MEMORY; or
 * #PINNA_ERROR_FORKED.
 * \threadsafety Any thread may call this function. It takes a lock, so an audio callback should not.
 * \since 0.1.0
 */
PINNA_API pinna_status pinna_stream_set_commands(pinna_engine* engine, pinna_job stream, const char* const* commands,
                                                 size_t count);

/**
 * Replaces a stream's voice commands with phrases, templates or both. Otherwise it is pinna_stream_set_commands(), and
 * the two number their lists together. A wrong template gives that function's WARNING, with its line and column.
 *
 * \param engine The engine.
 * \param stream The job that pinna_stream_open() returned.
 * \param commands The phrases, as for pinna_transcribe_options::commands. This may be null if `count` is 0.
 * \param count The number of phrases.
 * \param templates The templates, as for pinna_transcribe_options::command_templates, or null for none.
 * \returns What pinna_stream_set_commands() does.
 * \threadsafety Any thread may call this function. It takes a lock, so an audio callback should not.
 * \since 0.2.0
 */
PINNA_API pinna_status pinna_stream_set_command_templates(pinna_engine* engine, pinna_job stream,
                                                          const char* const* commands, size_t count,
                                                          const char* templates);

/**
 * Tells a stream that no more audio will come. The stream works off its backlog, and then ends with DONE.
 *
 * \param engine The engine.
 * \param stream The job that pinna_stream_open() returned.
 * \returns #PINNA_OK; #PINNA_ERROR_INVALID_ARGUMENT if the stream has been finished already or has ended;
 * #PINNA_ERROR_OUT_OF_MEMORY, after which the app may call again; or #PINNA_ERROR_FORKED.
 * \threadsafety Any thread may call this function. It takes a lock, so an audio callback should not.
 * \since 0.1.0
 */
PINNA_API pinna_status pinna_stream_finish(pinna_engine* engine, pinna_job stream);

/** @} */

/**
 * \defgroup events Events
 * All jobs of an engine report through one queue, in which each job's events keep their order. A PROGRESS or TENTATIVE
 * event replaces an unread one of the same type and job. No other event is ever dropped.
 * @{
 */

/** The type of an event: one of the `PINNA_EVENT_` values. */
typedef int32_t pinna_event_type;

/** The values of #pinna_event_type. Each comment names the fields of pinna_event that the event sets. */
enum {
  /**
   * The job has succeeded, and this is its final event. After a job with audio, `to_ms` is the time at which the audio
   * ended, and `no_speech` tells whether a transcription or a stream gave no result. The functions that start other
   * jobs say whether those set `devices`, `model_info` or `frames`.
   */
  PINNA_EVENT_DONE = 1,
  /** The job has failed, and this is its final event. `status` is the kind of failure, and `text` names the cause. */
  PINNA_EVENT_FAILED = 2,
  /** The job was cancelled, and this is its final event. `status` is #PINNA_ERROR_CANCELLED, and `text` says so. */
  PINNA_EVENT_CANCELLED = 3,
  /** The job has done the share `progress` of its work. A job with audio has reached the time `to_ms`. */
  PINNA_EVENT_PROGRESS = 4,
  /**
   * The job goes on, but `text` tells of something that the user should know. A warning about a list of commands that
   * pinna_stream_set_commands() could not set also has `status` and `command_list`.
   */
  PINNA_EVENT_WARNING = 5,
  /**
   * `text` is the code of the job's first language, and `probability` is the model's confidence in it, or 1 if the
   * language did not have to be detected. A job sends this event at most once, even if the language changes later.
   */
  PINNA_EVENT_LANGUAGE = 6,
  /** The VAD found speech in a recording from `from_ms` to `to_ms`. */
  PINNA_EVENT_SPEECH = 7,
  /**
   * `text` is final text for the audio from `from_ms` to `to_ms`. It keeps any leading space, so joining the segments
   * gives the transcript. The event also has `tokens`, `language`, `mean_logprob` and `no_speech_probability`, and
   * `words` in a live stream or if word times were asked for.
   */
  PINNA_EVENT_SEGMENT = 8,
  /** `frames` holds the next encoder frames of a pinna_encode() job. */
  PINNA_EVENT_FRAMES = 9,
  /** An utterance in a live stream has begun at `from_ms`. */
  PINNA_EVENT_SPEECH_STARTED = 10,
  /** An utterance in a live stream has ended, and its speech lasted from `from_ms` to `to_ms`. Results may follow. */
  PINNA_EVENT_SPEECH_ENDED = 11,
  /**
   * `text` is a live stream's partial result: the text after the last SEGMENT, which may still change. The next
   * TENTATIVE or SEGMENT replaces it, and an empty `text` withdraws it.
   */
  PINNA_EVENT_TENTATIVE = 12,
  /**
   * The utterance from `from_ms` to `to_ms` has been matched against list number `command_list`. If it is a command,
   * `command` is its index, `text` is its phrase, and `probability` is a score from 0.5 to 1. If not, `command` is -1.
   * A template's phrase has the values that were spoken, which are also in `slot_values`. Either way, the event has
   * `heard`.
   */
  PINNA_EVENT_COMMAND = 13,
  /** A live stream fell more than its `backlog_ms` behind, and skipped the audio from `from_ms` to `to_ms`. */
  PINNA_EVENT_DROPPED = 14,
  /**
   * A live stream has given all its results for the audio up to `to_ms`. `no_speech` tells whether the utterance gave
   * no result.
   */
  PINNA_EVENT_UTTERANCE_DONE = 15,
  /**
   * The VAD found speech from `from_ms` to `to_ms`, but the model gave no text for it. Unless it is brief and the VAD
   * was unsure of it, that audio was also decoded by itself. Recordings and live streams both report this, and add a
   * WARNING if it is longer than 2 s. It never comes without the VAD, or with `reference`.
   *
   * In a job of pinna_align(), this marks speech that the script lacks, with or without the VAD, and no WARNING comes.
   *
   * \since 0.2.0
   */
  PINNA_EVENT_UNTRANSCRIBED = 16,
  /**
   * `speaker` talks from `from_ms` to `to_ms`, short pauses included. Turns come in the order of their starts, and only
   * those of separate channels overlap. They do not depend on the recogniser.
   *
   * \since 0.2.0
   */
  PINNA_EVENT_TURN = 17,
  /**
   * Nobody speaks `text`, which is all or a part of line number `line` of the script that is being aligned. `from_ms`
   * and `to_ms` are both the time at which the speech before it ends.
   *
   * \since 0.2.0
   */
  PINNA_EVENT_UNSPOKEN = 18
};

/** One token of a SEGMENT. Joining the texts of a segment's tokens gives the segment's text. */
typedef struct pinna_token {
  /** The token's index in the model's vocabulary. */
  int32_t id;
  /** The probability that the model gave the token, from 0 to 1. */
  float probability;
  /** The token's start in milliseconds from the start of the audio. Without word times, it is the segment's start. */
  int64_t from_ms;
  /** The token's end in milliseconds from the start of the audio. Without word times, it is the segment's end. */
  int64_t to_ms;
  /**
   * The token's text, which is always valid UTF-8: a character whose bytes span several tokens is in the text of the
   * last of them. The text of a timestamp token is empty.
   */
  const char* text;
  /** This is nonzero for a token that is not text, such as a timestamp token. */
  int32_t special;
} pinna_token;

/** One letter or digit of an aligned word, or a sign that is spoken, such as "%". \since 0.2.0 */
typedef struct pinna_letter {
  /** The letter as it is written, with its accents. */
  const char* text;
  /** The letter's start in milliseconds from the start of the audio. */
  int64_t from_ms;
  /** The start of the word's next letter, or else the word's end. */
  int64_t to_ms;
  /** The model's confidence, from 0 to 1. It is 0 if the model's alphabet lacks the letter. */
  float probability;
} pinna_letter;

/** One word of a SEGMENT. Joining the texts of a segment's words gives the segment's text. */
typedef struct pinna_word {
  /** The word's text, with its leading space and its punctuation. */
  const char* text;
  /** The word's start in milliseconds from the start of the audio. */
  int64_t from_ms;
  /** The word's end in milliseconds from the start of the audio. */
  int64_t to_ms;
  /** The mean of the probabilities of the word's tokens or, in a script, of its known letters, from 0 to 1. */
  float probability;
  /** The label of the word's speaker, or an empty string. For pinna_build_cues(), it may be null. \since 0.2.0 */
  const char* speaker;
  /**
   * The word's letters, from pinna_align() or pinna_transcribe_options::align_model. The items are of type
   * pinna_letter. pinna_build_cues() ignores them. \since 0.2.0
   */
  pinna_array letters;
  /**
   * This is nonzero for a word of a script that nobody speaks. It has no duration and no letters, and
   * pinna_build_cues() leaves it out. \since 0.2.0
   */
  int32_t unspoken;
} pinna_word;

/** The value that was spoken for one slot of a command template. \since 0.2.0 */
typedef struct pinna_slot {
  /** The slot's name. */
  const char* name;
  /** The value as the template writes it, or a number in digits. */
  const char* text;
  /** The value if it is a number, and otherwise 0. */
  int64_t number;
  /** This is nonzero if the value is a number. */
  int32_t is_number;
} pinna_slot;

/**
 * One report from a job. Every event has `size`, `type` and `job`, and the comment on its type names the other fields
 * that it sets. In the fields that it does not set, numbers are 0, strings and arrays are empty, and `model_info` is
 * null.
 */
typedef struct pinna_event {
  /** The size of the library's struct in bytes, which tells whether an older library has a later field. */
  size_t size;
  /** The type of the event. */
  pinna_event_type type;
  /** The kind of failure, or #PINNA_OK. */
  pinna_status status;
  /** The job that reports the event. */
  pinna_job job;
  /** Recognised text, a language code, or an English message, depending on the type. It is never null. */
  const char* text;
  /** The start of the audio that the event is about, in milliseconds from the start of the recording or stream. */
  int64_t from_ms;
  /** The end of the audio that the event is about, in milliseconds from the start of the recording or stream. */
  int64_t to_ms;
  /** The share of the job that is done, from 0 to 1; or -1 if the audio's length is not known. */
  float progress;
  /** The confidence in a language or a command, from 0 to 1. */
  float probability;
  /** The mean natural logarithm of the token probabilities over the whole window that the segment comes from. */
  float mean_logprob;
  /**
   * The model's own probability that the segment's window holds no speech, from 0 to 1. It is 0 if the model's family
   * gives no such estimate.
   */
  float no_speech_probability;
  /** This is nonzero if the job or the utterance gave neither a SEGMENT nor a COMMAND. */
  int32_t no_speech;
  /** The index of the matched phrase or template in its list of commands, or -1 if the utterance matched none. */
  int32_t command;
  /** The segment's tokens. The items are of type pinna_token. */
  pinna_array tokens;
  /** The segment's words. The items are of type pinna_word. */
  pinna_array words;
  /** Encoder frames, an embedding, or a downloaded tensor. Each item is a row of `stride / sizeof(float)` floats. */
  pinna_array frames;
  /** The devices that were listed, or the one that a context has opened. The items are of type pinna_device. */
  pinna_array devices;
  /** The description of the model that was loaded or inspected. */
  const pinna_model_info* model_info;
  /** The number of the list of commands that the event refers to. See pinna_stream_set_commands(). */
  int64_t command_list;
  /** The code of the language that the segment was spoken in, such as "en". It is never null. \since 0.2.0 */
  const char* language;
  /** The result of pinna_check_device(), in its DONE event. \since 0.2.0 */
  const pinna_device_check* device_check;
  /** What the model made of a COMMAND event's utterance when it was free to write anything. \since 0.2.0 */
  const char* heard;
  /** The slots of the matched template that were spoken, in order. The items are of type pinna_slot. \since 0.2.0 */
  pinna_array slot_values;
  /**
   * The label of the speaker of a TURN, SEGMENT or COMMAND, if the job tells speakers apart. With separate channels,
   * SPEECH and UNTRANSCRIBED have it too. It is never null. \since 0.2.0
   */
  const char* speaker;
  /** The script's line that a SEGMENT or UNSPOKEN event is about. Lines count from 1, blank ones too. \since 0.2.0 */
  int32_t line;
} pinna_event;

/**
 * Asks a job to stop, and returns at once.
 *
 * The job ends with CANCELLED soon, usually within a time slice of its device. A job that was about to end anyway may
 * still end with DONE or FAILED. Events that the job has already reported stay in the queue.
 *
 * \param engine The engine.
 * \param job The job. If it has ended or the handle is not a job's, the function does nothing.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_cancel(pinna_engine* engine, pinna_job job);

/**
 * Takes the next event from the engine's queue, without waiting.
 *
 * \param engine The engine.
 * \returns The event, or null if the queue is empty. The event and all that it points to last until the next call of
 * pinna_poll() or pinna_wait() on this engine. The result is also null if the engine is null, or if the host has no
 * memory left to present the event, which the next call then returns.
 * \threadsafety Any thread may call this function, but only one at a time may poll or wait on an engine.
 * \since 0.1.0
 */
PINNA_API const pinna_event* pinna_poll(pinna_engine* engine);

/**
 * Takes the next event from the engine's queue, and waits for one if the queue is empty.
 *
 * In a forked child, the function never waits. If no job is left to fail there, it returns null or, if `timeout_ms` is
 * negative, a FAILED event with #PINNA_ERROR_FORKED for job 0.
 *
 * \param engine The engine.
 * \param timeout_ms The longest wait in milliseconds. A negative value means no limit, even if no job is running.
 * \returns The event, or null if none came in time. The rules for the result of pinna_poll() apply here too.
 * \threadsafety Any thread may call this function, but only one at a time may poll or wait on an engine.
 * \since 0.1.0
 */
PINNA_API const pinna_event* pinna_wait(pinna_engine* engine, int32_t timeout_ms);

/** @} */

/**
 * \defgroup cues Subtitle cues
 * Grouping timed words into cues that a viewer can read.
 * @{
 */

/** The limits of a cue. A character is a Unicode code point. Fill this with pinna_cue_options_init(). \since 0.2.0 */
typedef struct pinna_cue_options {
  /** The struct's size in bytes, which pinna_cue_options_init() sets. */
  size_t size;
  /** The most lines in a cue, from 1 to 3. The default is 2. */
  int32_t max_lines;
  /** The most characters in a line, from 1 to 100. A longer word gets a line of its own. The default is 42. */
  int32_t line_length;
  /** The same for a line that has Chinese or Japanese characters. The default is 16. */
  int32_t cjk_line_length;
  /** A cue is held into the silence after it until it can be read at this speed, from 1 to 1000. The default is 20. */
  float characters_per_second;
  /** The shortest time of a cue in milliseconds, unless the speech is too dense for it. The default is 830. */
  int64_t min_duration_ms;
  /** The longest time of a cue in milliseconds. The default is 7000. */
  int64_t max_duration_ms;
  /** No cue starts before this time in milliseconds. For live captions, it is the last cue's end. The default is 0. */
  int64_t earliest_ms;
  /** The characters to keep free for a speaker's label on a cue's first line, up to 100. The default is 0. */
  int32_t label_length;
} pinna_cue_options;

/**
 * Fills a pinna_cue_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API void pinna_cue_options_init(pinna_cue_options* options, size_t size);

/**
 * Starts a job that groups words into subtitle cues, which never overlap. It needs no model.
 *
 * \param engine The engine.
 * \param words An array of pinna_word in the order of speech, which the call copies. Each has its leading space, if its
 * script uses one. An item may hold many words, such as a sentence, whose time is then shared among its characters.
 * A change of `speaker` always ends a cue.
 * \param options The limits, or null for the defaults.
 * \returns The job. It reports a SEGMENT event for each cue, with `text`, `from_ms`, `to_ms`, `speaker` and `words`.
 * The texts have a line feed in place of the space where a line breaks, and the words keep the times of their speech.
 * The job fails with #PINNA_ERROR_INVALID_ARGUMENT or #PINNA_ERROR_LIMIT if a time or an option is out of range.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_build_cues(pinna_engine* engine, const pinna_array* words, const pinna_cue_options* options);

/** @} */

#ifdef __cplusplus
}
#endif

#endif /* PINNA_PINNA_H */
