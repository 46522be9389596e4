/**
 * \file
 * Pinna's tensor ops, with which an app runs a small network of its own, on the encoder's frames or on any other data.
 *
 * The conventions of pinna.h apply: a function that returns a job reports through that job's events, and a bad argument
 * gives a FAILED event that names it. docs/ops.md has an example, and each op's numerical tolerance.
 *
 * **Order.** Tensors, weights and programs belong to a context, which is a device together with an in-order queue of
 * jobs. A context's jobs run one at a time, in the order of the calls. The app can therefore use a new handle as soon
 * as its call has returned, and needs to wait only for a download. The final events come in the same order, except that
 * a job ends at once if its arguments are refused, or if it is cancelled while it waits.
 *
 * **Failures.** A job that fails or is cancelled does not stop the queue. However, a later job fails too, and repeats
 * the cause, if it uses an object that the earlier job was to create, or reads rows that the earlier job was to write.
 * Such rows are said to be poisoned, and stay so until an upload or an op writes them again.
 */
#ifndef PINNA_OPS_H
#define PINNA_OPS_H

#include "pinna/pinna.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * \defgroup contexts Contexts
 * A context is a device together with an in-order queue of jobs.
 * @{
 */

/**
 * The handle of a context. The value 0 means no context. A #pinna_model can be used as a context too, on the model's
 * device, and pinna_encode() leaves its tensor in that context.
 */
typedef uint64_t pinna_context;

/** The handle of a tensor, which is a row-major matrix on a context's device. The value 0 means no tensor. */
typedef uint64_t pinna_tensor;

/** The handle of a weight matrix that is packed in the back end's own layout. The value 0 means no weights. */
typedef uint64_t pinna_weights;

/** The handle of an open safetensors file, from which tensors and weights load. The value 0 means no file. */
typedef uint64_t pinna_checkpoint;

/** The handle of a program, which is a list of ops compiled for a context's device. The value 0 means no program. */
typedef uint64_t pinna_program;

/** The options of pinna_context_open(). Fill the struct with pinna_context_options_init() first. */
typedef struct pinna_context_options {
  /** The size of the struct in bytes, which pinna_context_options_init() sets. */
  size_t size;
  /** The back end, as in pinna_model_options::backend. Default: #PINNA_BACKEND_AUTO. */
  pinna_backend backend;
  /** The device's index, as in pinna_model_options::device. Default: -1, which means the back end's best. */
  int32_t device;
  /** The kernel set, as in pinna_model_options::kernel_set. Default: null, which means the first that works. */
  const char* kernel_set;
} pinna_context_options;

/**
 * Fills a pinna_context_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_context_options_init(pinna_context_options* options, size_t size);

/**
 * Starts a job that opens a context, on a device that is chosen in the same way as a model's.
 *
 * \param engine The engine.
 * \param options The choice of device, or null for the defaults.
 * \param[out] context Receives the context's handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job. It reports a WARNING for each device that it passes over, and its DONE event has the chosen device
 * in `devices`. It fails with #PINNA_ERROR_UNAVAILABLE if a named back end, device or kernel set is missing, and so do
 * all later jobs of a context that could not be opened.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_context_open(pinna_engine* engine, const pinna_context_options* options,
                                       pinna_context* context);

/**
 * Frees the handle of a tensor, weights, a checkpoint, a program or a context, and returns at once.
 *
 * An object's memory is freed when no view, program or job uses it any more, so jobs that have been started still work.
 * Releasing a context releases all its objects, and cancels its jobs. Releasing a model's handle only releases the
 * objects in the model's context: the model stays loaded, and its jobs go on.
 *
 * \param engine The engine.
 * \param handle The handle. If it is stale or of another kind, the function does nothing.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_release(pinna_engine* engine, uint64_t handle);

/** @} */

/**
 * \defgroup tensors Tensors and weights
 * The app always gives and gets values as row-major 32-bit floats, whatever type the device stores them in.
 * @{
 */

/** The type that a tensor's values have on the device: #PINNA_F32, #PINNA_F16, #PINNA_BF16 or #PINNA_I32. */
typedef int32_t pinna_type;

/** The values of #pinna_type. */
enum {
  /** IEEE 754 single precision, which has 32 bits. */
  PINNA_F32 = 0,
  /** IEEE 754 half precision, which has 16 bits. */
  PINNA_F16 = 1,
  /** The bfloat16 format, which has 16 bits and the range of single precision. */
  PINNA_BF16 = 2,
  /**
   * A 32-bit integer, for sequence lengths and indices. The floats that the app gives must be whole numbers in its
   * range. A float holds every whole number up to 16,777,216 exactly.
   * \since 0.2.0
   */
  PINNA_I32 = 3
};

/**
 * Starts a job that creates a tensor.
 *
 * \param engine The engine.
 * \param context The context, or a model.
 * \param type The type that the device stores the values in.
 * \param rows The number of rows, which may be 0.
 * \param cols The number of columns, at least 1.
 * \param values The `rows * cols` initial values, which are copied during the call; or null for zeros.
 * \param[out] tensor Receives the tensor's handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_LIMIT or #PINNA_ERROR_OUT_OF_MEMORY
 * if the device cannot hold the tensor.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_tensor_create(pinna_engine* engine, pinna_context context, pinna_type type, int64_t rows,
                                        int64_t cols, const float* values, pinna_tensor* tensor);

/**
 * Starts a job that creates a view: a tensor that shares the memory of another, and keeps that memory alive.
 *
 * \param engine The engine.
 * \param tensor The tensor to view, which may itself be a view.
 * \param first_row The row of `tensor` at which the view begins, counted from 0.
 * \param rows The view's number of rows.
 * \param cols The view's number of columns, or 0 to keep that of `tensor`. With another number, the view is the
 * `rows * cols` consecutive values from the start of `first_row`, in a new shape.
 * \param[out] view Receives the view's handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_INVALID_ARGUMENT if the view would
 * reach past the end of `tensor`.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_tensor_view(pinna_engine* engine, pinna_tensor tensor, int64_t first_row, int64_t rows,
                                      int64_t cols, pinna_tensor* view);

/**
 * Gets a tensor's number of rows. This is how the app learns the length of the result of pinna_encode().
 *
 * \param engine The engine.
 * \param tensor The tensor.
 * \returns The number of rows, or -1 if the job that creates the tensor has not succeeded yet or the handle is stale.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API int64_t pinna_tensor_rows(pinna_engine* engine, pinna_tensor tensor);

/**
 * Starts a job that replaces all values of a tensor. To replace only some rows, upload to a view of them.
 *
 * \param engine The engine.
 * \param tensor The tensor.
 * \param values The new values, which are copied during the call.
 * \param count The number of values, which must be the tensor's rows times its columns.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_INVALID_ARGUMENT if `count` is
 * wrong. If it fails or is cancelled, the tensor's rows are poisoned.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_tensor_upload(pinna_engine* engine, pinna_tensor tensor, const float* values, int64_t count);

/**
 * Starts a job that copies a tensor's values to the host.
 *
 * \param engine The engine.
 * \param tensor The tensor.
 * \returns The job. Its DONE event has one item in `frames` for each row. It fails with #PINNA_ERROR_INVALID_ARGUMENT
 * if any row is poisoned.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_tensor_download(pinna_engine* engine, pinna_tensor tensor);

/**
 * Starts a job that packs the weights of a #PINNA_OP_LINEAR or #PINNA_OP_CONV1D. Packed weights cannot be read back.
 *
 * \param engine The engine.
 * \param context The context, or a model.
 * \param precision The precision of the programs that will use the weights.
 * \param outputs The number of output features or channels, at least 1.
 * \param inputs The number of input features or channels, at least 1.
 * \param kernel The length of the convolution's kernel, or 1 for a linear layer.
 * \param values The values in PyTorch's layout, `[outputs, inputs, kernel]`, which are copied during the call.
 * \param[out] weights Receives the handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_LIMIT or #PINNA_ERROR_OUT_OF_MEMORY
 * if the device cannot hold the weights.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_weights_create(pinna_engine* engine, pinna_context context, pinna_precision precision,
                                         int64_t outputs, int64_t inputs, int64_t kernel, const float* values,
                                         pinna_weights* weights);

/** How to interpret a layer's weights. Fill the struct with pinna_weights_options_init() first. \since 0.2.0 */
typedef struct pinna_weights_options {
  /** The size of the struct in bytes, which pinna_weights_options_init() sets. */
  size_t size;
  /**
   * The number of a convolution's groups, as in PyTorch. It must divide the outputs. A depthwise convolution has a
   * group for each channel. Default: 1.
   */
  int64_t groups;
  /** The precision of the programs that will use the weights. Default: #PINNA_PRECISION_BALANCED. */
  pinna_precision precision;
  /**
   * If this is nonzero, the last two dimensions of a two-dimensional kernel are frequency and then time, as in a
   * network whose input is `[batch, channels, frequency, time]`. Default: 0, which means time and then frequency.
   */
  int32_t frequency_first;
} pinna_weights_options;

/**
 * Fills a pinna_weights_options with its defaults.
 *
 * \param options The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *options`.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API void pinna_weights_options_init(pinna_weights_options* options, size_t size);

/**
 * Like pinna_weights_create(), but also for a convolution that has groups or two dimensions.
 *
 * \param engine The engine.
 * \param context The context, or a model.
 * \param shape The shape as PyTorch has it: `[outputs, inputs]` for a linear layer, and `[outputs, inputs / groups]`
 * followed by the kernel's length in each dimension for a convolution.
 * \param rank The number of dimensions in `shape`, from 2 to 4.
 * \param values The values in row-major order, which are copied during the call.
 * \param options The options, or null for the defaults.
 * \param[out] weights Receives the handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_INVALID_ARGUMENT if the shape does
 * not suit the options, and with #PINNA_ERROR_LIMIT or #PINNA_ERROR_OUT_OF_MEMORY if the device cannot hold the
 * weights.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_weights_create_shaped(pinna_engine* engine, pinna_context context, const int64_t* shape,
                                                size_t rank, const float* values, const pinna_weights_options* options,
                                                pinna_weights* weights);

/**
 * Starts a job that opens a safetensors file and reads the list of its tensors. What has been loaded from the file
 * stays valid after the checkpoint is released.
 *
 * \param engine The engine.
 * \param context The context, or a model, in which the file's tensors and weights will be created.
 * \param path The file's path in UTF-8, which is copied during the call.
 * \param[out] checkpoint Receives the handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_FILE if the file cannot be read, and
 * with #PINNA_ERROR_MODEL_FORMAT if it is damaged or of another format.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_checkpoint_open(pinna_engine* engine, pinna_context context, const char* path,
                                          pinna_checkpoint* checkpoint);

/**
 * Starts a job that creates a tensor from a checkpoint, such as a bias or a norm's gain. The stored tensor's last
 * dimension becomes the columns and all the others the rows, so a vector is a single row.
 *
 * \param engine The engine.
 * \param checkpoint The checkpoint.
 * \param name The tensor's name in the file, which is copied during the call.
 * \param type The type that the device stores the values in, whichever float type the file has.
 * \param[out] tensor Receives the tensor's handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_INVALID_ARGUMENT if the file has no
 * floats of that name, and otherwise as pinna_tensor_create() does.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_tensor_load(pinna_engine* engine, pinna_checkpoint checkpoint, const char* name,
                                      pinna_type type, pinna_tensor* tensor);

/**
 * Starts a job that packs the weights of a linear layer or a convolution from a checkpoint, in the shape that they have
 * in the file.
 *
 * \param engine The engine.
 * \param checkpoint The checkpoint.
 * \param name The weights' name in the file, which is copied during the call.
 * \param options The options, or null for the defaults.
 * \param[out] weights Receives the handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_INVALID_ARGUMENT if the file has no
 * floats of that name, and otherwise as pinna_weights_create_shaped() does.
 * \threadsafety Any thread may call this function.
 * \since 0.2.0
 */
PINNA_API pinna_job pinna_weights_load(pinna_engine* engine, pinna_checkpoint checkpoint, const char* name,
                                       const pinna_weights_options* options, pinna_weights* weights);

/** @} */

/**
 * \defgroup programs Programs
 * A program is a list of ops on fixed tensors. It is checked and compiled once, and can then run any number of times.
 * @{
 */

/** What an op computes: one of the `PINNA_OP_` values. */
typedef int32_t pinna_op_kind;

/**
 * The values of #pinna_op_kind. Each comment names the fields of pinna_op that the op takes.
 *
 * The input `x` has the shape `[rows, cols]`, and so has `out` unless the comment gives another. Each tensor may be of
 * any float type unless the comment names a type. An output may share memory with another operand only where the
 * comment allows it. Rows are time steps and columns are channels. An op that takes `batches` works on that many
 * sequences of equal length, which lie end to end.
 *
 * The values from #PINNA_OP_ACTIVATE on date from version 0.2.0.
 */
enum {
  /** Computes `out = activation(x + y)`, where `activation` is optional. `out` may be `x` or `y`. */
  PINNA_OP_ADD = 1,
  /** Computes `out = gelu(x + bias)`, with the formula in `gelu` and an optional `bias`. `out` may be `x`. */
  PINNA_OP_GELU = 2,
  /**
   * Computes `out = gelu(gate) * up` with the formula in `gelu`, where `gate` is the first half of each row of `x` and
   * `up` is the second. `out` is `[rows, cols / 2]`, and may be a view of that shape on the start of `x`.
   */
  PINNA_OP_GEGLU = 3,
  /**
   * Computes the backward pass of #PINNA_OP_GEGLU: `out` is the gradient with respect to `x`, given the gradient
   * `d_out` with respect to the result. `gelu` may be any formula but #PINNA_GELU_GGML. `out` may be `x`.
   */
  PINNA_OP_GEGLU_BACKWARD = 4,
  /**
   * Normalises each row of `x + residual` to mean 0 and variance 1, using `epsilon`, then multiplies it by
   * `norm_weight` and adds `norm_bias`. `residual` is optional, and so are the further outputs `sum`, `mean` and
   * `inverse_deviation`. `out` and `sum` may each be `x` or `residual`.
   */
  PINNA_OP_LAYER_NORM = 5,
  /** Computes `out = softmax(scale * x)` along each row. `scale` must be above 0. `out` may be `x`. */
  PINNA_OP_SOFTMAX = 6,
  /** Writes the maximum of each row of `x` to `out`, which is #PINNA_F32 `[rows, 1]`. */
  PINNA_OP_ROW_MAX = 7,
  /**
   * Writes `log(sum(exp(x)))` of each row to `out`, which is #PINNA_F32 `[rows, 1]`. If the rows' maximums are known
   * already, they can be given in `max`.
   */
  PINNA_OP_LOG_SUM_EXP = 8,
  /**
   * Computes a linear layer (a GEMM): `out = activation(x * transpose(weights) + bias) + residual`, of the shape
   * `[rows, outputs]`. `bias`, `activation` and `residual` are optional. `out` may be `residual`.
   */
  PINNA_OP_LINEAR = 9,
  /**
   * Computes `out = activation(convolution(x, weights) + bias) + residual` along time, with `stride`, `dilation`,
   * `padding` and `padding_after`. It takes `batches` and `lengths`, and the frames past a length read as zeros. A
   * sequence of `frames` gives `(frames + both paddings - dilation * (kernel - 1) - 1) / stride + 1` rows of `outputs`
   * columns. `bias`, `activation` and `residual` are optional. `out` may be `residual`, unless the convolution is
   * depthwise.
   */
  PINNA_OP_CONV1D = 10,
  /**
   * Computes multi-head attention: `out = softmax(scale * q * transpose(k) + bias) * v` for each of the `heads`. `q`,
   * `k` and `v` must be of one type, and a head must be a multiple of 8 columns wide, up to 128. `out` has the shape of
   * `q`. It takes `batches`, and optionally `bias`, `positions` and `position_bias`. `causal`, `lengths`, `first_keys`
   * and the window limit the keys that a query sees, and a query that sees none gives zeros. Query `i` stands at the
   * position `i + keys - queries`, so `causal`, `positions` and a window need no fewer keys than queries.
   */
  PINNA_OP_ATTENTION = 11,
  /**
   * Computes `out = activation(x * norm_weight + bias)`, where each of the three is optional. With all of them, this is
   * a batch norm at inference and its activation. `out` may be `x`.
   */
  PINNA_OP_ACTIVATE = 12,
  /**
   * Computes a gated linear unit: #PINNA_OP_GEGLU with any `activation`. With `gate_last`, the halves of `x` change
   * places, and `out` cannot share memory with `x`.
   */
  PINNA_OP_GLU = 13,
  /** Computes #PINNA_OP_GEGLU_BACKWARD with any `activation` but #PINNA_GELU_GGML. The gate is the first half. */
  PINNA_OP_GLU_BACKWARD = 14,
  /** Computes `out = x * y * scale`, where `y` is optional. `out` may be `x` or `y`. */
  PINNA_OP_MULTIPLY = 15,
  /** Transposes each of the `batches` matrices in `x`. `out` is `[batches * cols, rows / batches]`. */
  PINNA_OP_TRANSPOSE = 16,
  /**
   * Writes `x` and then `y` to `out`, along `axis`. Along the rows, it joins each of the `batches` sequences in `x` to
   * the same one in `y`. Either all three tensors are #PINNA_I32, or none is.
   */
  PINNA_OP_CONCATENATE = 17,
  /**
   * Copies the rows or columns of `x` from `first` on along `axis`, as many as `out` has. Along the rows, it cuts each
   * of the `batches` sequences. It converts between float types, and copies #PINNA_I32 to the same type.
   */
  PINNA_OP_SLICE = 18,
  /**
   * Writes each column's mean over time to `out`, and its standard deviation to the optional `deviation`. Both are
   * #PINNA_F32 `[batches, cols]`. It takes `lengths`, `unbiased` and `epsilon`. A length of 0 gives a mean of 0.
   */
  PINNA_OP_MOMENTS = 19,
  /**
   * Normalises each sequence to mean 0 and variance 1 in each of the `groups` of consecutive columns, using `epsilon`.
   * It then multiplies by `norm_weight`, adds `norm_bias` and applies the optional `activation`. It takes `batches` and
   * `lengths`, and the frames past a length become zeros. `out` may be `x`.
   */
  PINNA_OP_GROUP_NORM = 20,
  /**
   * Computes #PINNA_OP_CONV1D along both time and frequency, and also takes `width` and the `frequency_` fields. Each
   * position has a row, so `x` is `[batches * frames * width, inputs]`, and `out` likewise. A view turns that into a
   * row for each frame, in which the channels of one frequency are adjacent. `lengths` counts frames.
   */
  PINNA_OP_CONV2D = 21,
  /** Computes `out = log(softmax(scale * x))` along each row. `scale` must be above 0. `out` may be `x`. */
  PINNA_OP_LOG_SOFTMAX = 22,
  /**
   * Finds the `k` largest values of each row, best first. It writes their columns to `top_indices`, and the values to
   * the optional `out`, which is #PINNA_F32 `[rows, k]`. Ties go to the lower column, and NaN ranks above everything.
   */
  PINNA_OP_TOP_K = 23,
  /**
   * Picks values by `indices` along `axis`. For rows, `indices` is `[n, 1]` and `out[i] = x[indices[i]]`. For columns,
   * `indices` and `out` are `[rows, n]`, and `out[r][j] = x[r][indices[r][j]]`. An index out of range gives zeros.
   */
  PINNA_OP_GATHER = 24
};

/** A direction in a tensor: #PINNA_AXIS_ROWS or #PINNA_AXIS_COLUMNS. \since 0.2.0 */
typedef int32_t pinna_axis;

/** The values of #pinna_axis. */
enum {
  /** The op works from row to row, which is along time. */
  PINNA_AXIS_ROWS = 0,
  /** The op works from column to column, which is across the channels. */
  PINNA_AXIS_COLUMNS = 1
};

/** A formula for the GELU activation: one of the `PINNA_GELU_` values. */
typedef int32_t pinna_gelu;

/** The values of #pinna_gelu. */
enum {
  /** No activation is applied. */
  PINNA_GELU_NONE = 0,
  /** The exact formula, which Whisper uses: `0.5 * x * (1 + erf(x / sqrt(2)))`. */
  PINNA_GELU_ERF = 1,
  /** The tanh approximation: `0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`. */
  PINNA_GELU_TANH = 2,
  /** The sigmoid approximation: `x * sigmoid(1.702 * x)`. */
  PINNA_GELU_QUICK = 3,
  /**
   * The tanh approximation as ggml's lookup table gives it: the input and the output are rounded to half precision,
   * and the result is 0 for `x <= -10` and `x` for `x >= 10`.
   */
  PINNA_GELU_GGML = 4
};

/** An activation: a value of #pinna_gelu, or one of the `PINNA_ACTIVATION_` values. \since 0.2.0 */
typedef int32_t pinna_activation;

/** The values that #pinna_activation has besides those of #pinna_gelu. */
enum {
  /** The rectified linear unit: `max(x, 0)`. */
  PINNA_ACTIVATION_RELU = 5,
  /** SiLU, which is also called swish: `x * sigmoid(x)`. */
  PINNA_ACTIVATION_SILU = 6,
  /** The logistic function: `1 / (1 + exp(-x))`. */
  PINNA_ACTIVATION_SIGMOID = 7,
  /** The hyperbolic tangent. */
  PINNA_ACTIVATION_TANH = 8
};

/**
 * One op of a program. Fill the struct with pinna_op_init() first, and then set `kind` and the fields that it takes.
 *
 * Every handle defaults to 0, which means that the operand is absent. A field that the op's kind does not take must
 * keep its default, and so must a field that is newer than the library. Otherwise the program is refused. The fields
 * from `lengths` on date from version 0.2.0.
 */
typedef struct pinna_op {
  /** The size of the struct in bytes, which pinna_op_init() sets. */
  size_t size;
  /** What the op computes. The app must set this field, because its default, 0, is no op. */
  pinna_op_kind kind;
  /** A GELU's formula, which any op that takes `activation` accepts in its place. Default: #PINNA_GELU_NONE. */
  pinna_gelu gelu;

  /** The main input of every op but ATTENTION, `[rows, cols]`. */
  pinna_tensor x;
  /**
   * The second input of ADD, MULTIPLY and CONCATENATE. In the first two, it has `cols` columns, and its rows divide
   * those of `x`: it may have the shape of `x`, be a single row, or have a row for each sequence.
   */
  pinna_tensor y;
  /**
   * A single row as wide as `out`, which is added to every row before the activation. In ATTENTION it is added to the
   * scaled scores of every sequence, is `[queries, keys]` or `[heads * queries, keys]`, and may hold minus infinity.
   */
  pinna_tensor bias;
  /** A tensor of the shape of `out`, which LAYER_NORM adds to its input, and LINEAR or a convolution to its result. */
  pinna_tensor residual;
  /** The incoming gradient of GEGLU_BACKWARD and GLU_BACKWARD, `[rows, cols / 2]`. */
  pinna_tensor d_out;
  /** The gain (gamma) of LAYER_NORM, GROUP_NORM and ACTIVATE, `[1, cols]`. */
  pinna_tensor norm_weight;
  /** The bias (beta) of LAYER_NORM and GROUP_NORM, `[1, cols]`. */
  pinna_tensor norm_bias;
  /** The maximum of each row of `x` for LOG_SUM_EXP, #PINNA_F32 `[rows, 1]`. */
  pinna_tensor max;
  /** The queries of ATTENTION, `[batches * queries, heads * head size]`. */
  pinna_tensor q;
  /** The keys of ATTENTION, `[batches * keys, heads * head size]`. */
  pinna_tensor k;
  /** The values of ATTENTION, `[batches * keys, heads * head size]`. */
  pinna_tensor v;
  /** The weights of LINEAR or a convolution. They must have `cols` inputs, and be packed for the program's precision.
   */
  pinna_weights weights;

  /** The result, which every op but TOP_K needs. */
  pinna_tensor out;
  /** An output of LAYER_NORM that receives `x + residual`, `[rows, cols]`. */
  pinna_tensor sum;
  /** An output of LAYER_NORM that receives each row's mean, #PINNA_F32 `[rows, 1]`. */
  pinna_tensor mean;
  /** An output of LAYER_NORM that receives each row's `1 / sqrt(variance + epsilon)`, #PINNA_F32 `[rows, 1]`. */
  pinna_tensor inverse_deviation;

  /** The factor of MULTIPLY, the softmaxes and ATTENTION. Attention usually needs `1 / sqrt(head size)`. Default: 1. */
  float scale;
  /** The value that LAYER_NORM, GROUP_NORM and MOMENTS add to the variance. Default: 1e-5. */
  float epsilon;
  /** The number of frames by which a convolution advances for each output frame. Default: 1. */
  int32_t stride;
  /** The number of frames of zeros that a convolution assumes before and after each sequence. Default: 0. */
  int32_t padding;
  /** The number of heads in ATTENTION. Default: 1. */
  int32_t heads;
  /**
   * If this is nonzero, ATTENTION is causal: query `i` sees only the keys up to `i + keys - queries`, so the last query
   * sees all of them. Default: 0.
   */
  int32_t causal;

  /**
   * The number of real frames in each sequence, #PINNA_I32 `[batches, 1]`. In ATTENTION it counts keys. It is read when
   * the program runs, and clamped to the padded length, so one program serves every shorter length. The frames past it
   * may hold anything, even NaN, and never change the result of a real frame.
   */
  pinna_tensor lengths;
  /** The first real key of each sequence in ATTENTION, #PINNA_I32 `[batches, 1]`. The keys before it are padding too.
   */
  pinna_tensor first_keys;
  /**
   * The projected relative positions of ATTENTION, as in Transformer-XL and the conformer. The tensor has the type of
   * `q` and is `[2 * keys - 1, heads * head size]`. The score of a query at position `p` and key `j` gains
   * `scale * dot(q + position_bias, positions[keys - 1 - (p - j)])`.
   */
  pinna_tensor positions;
  /** An optional #PINNA_F32 row for `positions`. With Transformer-XL's biases, add `u` to `q` and give `v - u` here. */
  pinna_tensor position_bias;
  /** The indices of GATHER, of the type #PINNA_I32. */
  pinna_tensor indices;
  /** The output of TOP_K that receives the columns, #PINNA_I32 `[rows, k]`. `k` is at most `cols`, and at most 64. */
  pinna_tensor top_indices;
  /** An output of MOMENTS that receives each column's `sqrt(variance + epsilon)`. */
  pinna_tensor deviation;

  /** The first row or column of SLICE, counted from 0. Default: 0. */
  int64_t first;
  /** The activation. At most one of this field and `gelu` may be set. Default: 0, which means none. */
  pinna_activation activation;
  /** If this is nonzero, the gate of GLU is the second half of each row, as in PyTorch's `glu`. Default: 0. */
  int32_t gate_last;
  /** The direction of CONCATENATE, SLICE and GATHER. Default: #PINNA_AXIS_ROWS. */
  pinna_axis axis;
  /** The number of sequences. Default: 1. */
  int32_t batches;
  /** The number of groups in GROUP_NORM. A convolution's groups belong to its weights. Default: 1. */
  int32_t groups;
  /** If this is nonzero, the variance of MOMENTS divides by one less than the number of frames. Default: 0. */
  int32_t unbiased;
  /** The number of frames from one tap of a convolution's kernel to the next. Default: 1. */
  int32_t dilation;
  /** The frames of zeros after each sequence, such as 0 in a causal convolution. Default: -1, which means `padding`. */
  int32_t padding_after;
  /** The number of positions along frequency in each input frame of CONV2D. Default: 1. */
  int32_t width;
  /** As `stride`, along frequency. Default: 1. */
  int32_t frequency_stride;
  /** As `dilation`, along frequency. Default: 1. */
  int32_t frequency_dilation;
  /** As `padding`, along frequency. Default: 0. */
  int32_t frequency_padding;
  /** As `padding_after`, along frequency. Default: -1. */
  int32_t frequency_padding_after;
  /** A query of ATTENTION sees this many chunks of keys before its own chunk. Default: -1, which means all. */
  int32_t window_before;
  /** A query of ATTENTION sees this many chunks of keys after its own chunk. Default: -1, which means all. */
  int32_t window_after;
  /** The number of positions in a chunk of the window. Default: 1. */
  int32_t window_chunk;
} pinna_op;

/**
 * Fills a pinna_op with its defaults.
 *
 * \param op The struct to fill. If it is null, the function does nothing.
 * \param size The struct's size as the app was compiled: pass `sizeof *op`.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API void pinna_op_init(pinna_op* op, size_t size);

/**
 * Starts a job that checks a list of ops and compiles it into a program. The program keeps its operands alive.
 *
 * \param engine The engine.
 * \param context The context, or a model. All operands must belong to it.
 * \param precision The arithmetic that the program computes with.
 * \param ops The ops in the order in which they are to run. They are copied during the call.
 * \param count The number of ops, up to 100000.
 * \param[out] program Receives the program's handle, which the app frees with pinna_release(). This must not be null.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_INVALID_ARGUMENT, naming the op and
 * the operand, if an operand is missing, has the wrong shape or type, overlaps an output or is of another context.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_program_record(pinna_engine* engine, pinna_context context, pinna_precision precision,
                                         const pinna_op* ops, size_t count, pinna_program* program);

/**
 * Starts a job that runs a program's ops in their order, on the values that the tensors then hold.
 *
 * \param engine The engine.
 * \param program The program.
 * \returns The job, which reports only its final event. It fails with #PINNA_ERROR_INVALID_ARGUMENT if the program
 * could not be recorded or would read poisoned rows. If it fails or is cancelled, all the ops' outputs are poisoned.
 * \threadsafety Any thread may call this function.
 * \since 0.1.0
 */
PINNA_API pinna_job pinna_program_run(pinna_engine* engine, pinna_program program);

/** @} */

#ifdef __cplusplus
}
#endif

#endif /* PINNA_OPS_H */
