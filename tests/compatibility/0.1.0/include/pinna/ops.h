/* Pinna's tensor ops, for an app that runs a small network of its own, on the encoder's frames or on anything else.
 *
 * The conventions are those of pinna.h: each call that returns a job reports through its events, and a bad argument
 * is a FAILED event that names it.
 *
 * Tensors, weights and programs belong to a context, which is a device and a line of jobs. Its jobs run one at a time
 * in the order of the calls, so a handle can be used as soon as its call has returned. They end in that order too,
 * but that a job which is refused, or cancelled while it waits, ends at once. A job that fails or is cancelled does not
 * stop the later ones, but those that use what it was to make, or read what it was to write, fail too. */
#ifndef PINNA_OPS_H
#define PINNA_OPS_H

#include "pinna/pinna.h"

#ifdef __cplusplus
extern "C" {
#endif

/* 0 is none. A pinna_model is a context too, on the model's device, and pinna_encode leaves its tensor there. */
typedef uint64_t pinna_context;
typedef uint64_t pinna_tensor;
typedef uint64_t pinna_weights;
typedef uint64_t pinna_program;

/* The fields are those of pinna_model_options. */
typedef struct pinna_context_options {
  size_t size;
  pinna_backend backend;
  int32_t device;
  const char* kernel_set;
} pinna_context_options;

PINNA_API void pinna_context_options_init(pinna_context_options* options, size_t size);

/* A job that opens a device, chosen as for a model. Its DONE event has that one in `devices`. `options` may be null. */
PINNA_API pinna_job pinna_context_open(pinna_engine* engine, const pinna_context_options* options,
                                       pinna_context* context);

/* Gives up a tensor, weights or a program; the memory is freed once no view, program or job uses it. For a context,
 * gives up all that it has and, unless it is a model, cancels its jobs and closes it. */
PINNA_API void pinna_release(pinna_engine* engine, uint64_t handle);

/* ---- Tensors: row-major matrices. The host's side of each is floats, whatever type the device keeps it in. */

typedef int32_t pinna_type;
enum { PINNA_F32 = 0, PINNA_F16 = 1, PINNA_BF16 = 2 };

/* A job that makes a tensor of `rows` * `cols` values, or of zeros if `values` is null. */
PINNA_API pinna_job pinna_tensor_create(pinna_engine* engine, pinna_context context, pinna_type type, int64_t rows,
                                        int64_t cols, const float* values, pinna_tensor* tensor);

/* A job that makes a view of `tensor`'s memory from `first_row` on. `cols` is 0 to keep the tensor's width. */
PINNA_API pinna_job pinna_tensor_view(pinna_engine* engine, pinna_tensor tensor, int64_t first_row, int64_t rows,
                                      int64_t cols, pinna_tensor* view);

/* -1 unless the job that makes the tensor is done. */
PINNA_API int64_t pinna_tensor_rows(pinna_engine* engine, pinna_tensor tensor);

/* A job that replaces all of the tensor's `count` values. */
PINNA_API pinna_job pinna_tensor_upload(pinna_engine* engine, pinna_tensor tensor, const float* values, int64_t count);

/* A job whose DONE event has the tensor's rows in `frames`. */
PINNA_API pinna_job pinna_tensor_download(pinna_engine* engine, pinna_tensor tensor);

/* A job that packs [outputs, inputs, kernel] values for the programs of one precision. LINEAR's kernel is 1. */
PINNA_API pinna_job pinna_weights_create(pinna_engine* engine, pinna_context context, pinna_precision precision,
                                         int64_t outputs, int64_t inputs, int64_t kernel, const float* values,
                                         pinna_weights* weights);

/* ---- Programs. Operands in [brackets] are optional. docs/ops.md has the shapes, and where `out` may be an input. */

typedef int32_t pinna_op_kind;
enum {
  PINNA_OP_ADD = 1,            /* out = x + y, where y has x's shape or is one row */
  PINNA_OP_GELU = 2,           /* out = gelu(x + [bias]) */
  PINNA_OP_GEGLU = 3,          /* out = gelu(gate) * up, where a row of x is a gate half and then an up half */
  PINNA_OP_GEGLU_BACKWARD = 4, /* out = the gradient of x, from x and d_out */
  PINNA_OP_LAYER_NORM = 5,  /* out = norm(x + [residual]) * norm_weight + norm_bias; [sum, mean, inverse_deviation] */
  PINNA_OP_SOFTMAX = 6,     /* out = softmax(scale x) along each row */
  PINNA_OP_ROW_MAX = 7,     /* out = each row's maximum */
  PINNA_OP_LOG_SUM_EXP = 8, /* out = log(sum(exp(x))) of each row, whose [max] may be known */
  PINNA_OP_LINEAR = 9,      /* out = [gelu](x weights^T + [bias]) + [residual] */
  PINNA_OP_CONV1D = 10,     /* out = [gelu](x convolved with weights along its rows + [bias]) */
  PINNA_OP_ATTENTION = 11   /* out = softmax(scale q k^T) v, for each head */
};

typedef int32_t pinna_gelu;
enum { PINNA_GELU_NONE = 0, PINNA_GELU_ERF = 1, PINNA_GELU_TANH = 2, PINNA_GELU_QUICK = 3, PINNA_GELU_GGML = 4 };

/* A field that the op's kind does not take must keep its default, and so must one that the library is too old to
 * know. */
typedef struct pinna_op {
  size_t size;
  pinna_op_kind kind;
  pinna_gelu gelu;

  pinna_tensor x;
  pinna_tensor y;
  pinna_tensor bias;
  pinna_tensor residual;
  pinna_tensor d_out;
  pinna_tensor norm_weight;
  pinna_tensor norm_bias;
  pinna_tensor max;
  pinna_tensor q;
  pinna_tensor k;
  pinna_tensor v;
  pinna_weights weights;

  pinna_tensor out;
  pinna_tensor sum; /* x + residual */
  pinna_tensor mean;
  pinna_tensor inverse_deviation;

  float scale;     /* SOFTMAX, ATTENTION (1) */
  float epsilon;   /* LAYER_NORM (1e-5) */
  int32_t stride;  /* CONV1D (1) */
  int32_t padding; /* CONV1D: rows of zeros at each end (0) */
  int32_t heads;   /* ATTENTION (1) */
  int32_t causal;  /* ATTENTION; nonzero: a query sees the keys up to its own, and the last sees all (0) */
} pinna_op;

PINNA_API void pinna_op_init(pinna_op* op, size_t size);

/* A job that checks the ops and compiles them for the device. It fails, naming the op and the shapes, if an operand
 * has the wrong shape or type, or is of another context. */
PINNA_API pinna_job pinna_program_record(pinna_engine* engine, pinna_context context, pinna_precision precision,
                                         const pinna_op* ops, size_t count, pinna_program* program);

/* A job that runs the ops in their order. If it fails or is cancelled, their outputs cannot be read until they have
 * been written again. */
PINNA_API pinna_job pinna_program_run(pinna_engine* engine, pinna_program program);

#ifdef __cplusplus
}
#endif

#endif /* PINNA_OPS_H */
