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
 * Frees the handle of a tensor, weights, a program or a context, and returns at once.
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

/** The type that a tensor's values have on the device: #PINNA_F32, #PINNA_F16 or #PINNA_BF16. */
typedef int32_t pinna_type;

/** The values of #pinna_type. */
enum {
  /** IEEE 754 single precision, which has 32 bits. */
  PINNA_F32 = 0,
  /** IEEE 754 half precision, which has 16 bits. */
  PINNA_F16 = 1,
  /** The bfloat16 format, which has 16 bits and the range of single precision. */
  PINNA_BF16 = 2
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
 * any #pinna_type unless the comment names one. An output may share memory with another operand only where the comment
 * allows it.
 */
enum {
  /** Computes `out = x + y`, where `y` has the shape of `x` or is a single row. `out` may be `x` or `y`. */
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
   * Computes a linear layer (a GEMM): `out = gelu(x * transpose(weights) + bias) + residual`, of the shape
   * `[rows, outputs]`. `bias`, `gelu` and `residual` are optional. `out` may be `residual`.
   */
  PINNA_OP_LINEAR = 9,
  /**
   * Computes a one-dimensional convolution of `x` with `weights`, where rows are time steps and columns are channels,
   * and then applies the optional `bias` and `gelu`. `out` is `[(rows + 2 * padding - kernel) / stride + 1, outputs]`.
   */
  PINNA_OP_CONV1D = 10,
  /**
   * Computes multi-head attention: `out = softmax(scale * q * transpose(k)) * v` for each of the `heads`, with a mask
   * if `causal` is set. `q`, `k` and `v` must be of one type, and a head must be 32, 64 or 128 columns wide. `out` has
   * the shape of `q`.
   */
  PINNA_OP_ATTENTION = 11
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

/**
 * One op of a program. Fill the struct with pinna_op_init() first, and then set `kind` and the fields that it takes.
 *
 * Every handle defaults to 0, which means that the operand is absent. A field that the op's kind does not take must
 * keep its default, and so must a field that is newer than the library. Otherwise the program is refused.
 */
typedef struct pinna_op {
  /** The size of the struct in bytes, which pinna_op_init() sets. */
  size_t size;
  /** What the op computes. The app must set this field, because its default, 0, is no op. */
  pinna_op_kind kind;
  /** The activation's formula, for the GELU and GeGLU ops, LINEAR and CONV1D. Default: #PINNA_GELU_NONE. */
  pinna_gelu gelu;

  /** The main input of every op but ATTENTION, `[rows, cols]`. */
  pinna_tensor x;
  /** The second input of ADD, `[rows, cols]` or `[1, cols]`. */
  pinna_tensor y;
  /** A single row as wide as `out`, which GELU, LINEAR and CONV1D add to every row before the activation. */
  pinna_tensor bias;
  /** A tensor of the shape of `out`, which LAYER_NORM adds to its input, and LINEAR to its result. */
  pinna_tensor residual;
  /** The incoming gradient of GEGLU_BACKWARD, `[rows, cols / 2]`. */
  pinna_tensor d_out;
  /** The gain (gamma) of LAYER_NORM, `[1, cols]`. */
  pinna_tensor norm_weight;
  /** The bias (beta) of LAYER_NORM, `[1, cols]`. */
  pinna_tensor norm_bias;
  /** The maximum of each row of `x` for LOG_SUM_EXP, #PINNA_F32 `[rows, 1]`. */
  pinna_tensor max;
  /** The queries of ATTENTION, `[queries, heads * head size]`. */
  pinna_tensor q;
  /** The keys of ATTENTION, `[keys, heads * head size]`. */
  pinna_tensor k;
  /** The values of ATTENTION, `[keys, heads * head size]`. */
  pinna_tensor v;
  /** The weights of LINEAR or CONV1D. They must have `cols` inputs, and be packed for the program's precision. */
  pinna_weights weights;

  /** The result, which every op needs. */
  pinna_tensor out;
  /** An output of LAYER_NORM that receives `x + residual`, `[rows, cols]`. */
  pinna_tensor sum;
  /** An output of LAYER_NORM that receives each row's mean, #PINNA_F32 `[rows, 1]`. */
  pinna_tensor mean;
  /** An output of LAYER_NORM that receives each row's `1 / sqrt(variance + epsilon)`, #PINNA_F32 `[rows, 1]`. */
  pinna_tensor inverse_deviation;

  /** The factor on the scores of SOFTMAX and ATTENTION. Attention usually needs `1 / sqrt(head size)`. Default: 1. */
  float scale;
  /** The value that LAYER_NORM adds to the variance. Default: 1e-5. */
  float epsilon;
  /** The number of rows by which CONV1D advances for each output row. Default: 1. */
  int32_t stride;
  /** The number of rows of zeros that CONV1D assumes before and after `x`. Default: 0. */
  int32_t padding;
  /** The number of heads in ATTENTION. Default: 1. */
  int32_t heads;
  /**
   * If this is nonzero, ATTENTION is causal: query `i` sees only the keys up to `i + keys - queries`, so the last query
   * sees all of them. Default: 0.
   */
  int32_t causal;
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
