/**
 * \file
 * Pinna's tensor ops for C++17 and later.
 *
 * This header adds no behaviour to ops.h and never throws. Each wrapper names the C function that it calls, whose
 * comment gives the parameters, events, errors and threads. A name dates from version 0.1.0 unless its comment says
 * otherwise.
 */
#pragma once

#include <initializer_list>

#include "pinna/ops.h"
#include "pinna/pinna.hpp"

namespace pinna {
inline namespace api {

/** A pinna_context_options that starts at its defaults. */
using ContextOptions = WithDefaults<pinna_context_options, pinna_context_options_init>;

/** A pinna_weights_options that starts at its defaults. \since 0.2.0 */
using WeightsOptions = WithDefaults<pinna_weights_options, pinna_weights_options_init>;

/**
 * A new object's handle, together with the job that is creating the object. Both are integers of the same type, so this
 * struct converts to neither, and the two cannot be mixed up by accident.
 *
 * \since 0.2.0
 */
struct PendingHandle {
  /** The job that creates the object. */
  pinna_job job = 0;
  /** The object's handle, which can be used before the job has ended. */
  uint64_t handle = 0;
};

/** The name that PendingHandle had in version 0.1.0. */
using Making = PendingHandle;

/** The type of a parameter that accepts either a plain handle or a PendingHandle. */
struct AnyHandle {
  /** Takes a plain handle. */
  AnyHandle(uint64_t handle) : value(handle) {}
  /** Takes the handle of a PendingHandle. */
  AnyHandle(const PendingHandle& pending) : value(pending.handle) {}

  /** The handle. */
  uint64_t value;
};

/** Builds a pinna_op in one expression, such as `TensorOp(PINNA_OP_ADD, x, out).with(&pinna_op::y, y)`. */
struct TensorOp : WithDefaults<pinna_op, pinna_op_init> {
  /** Makes an op of the given kind. `input` becomes its `x`, or the `q` of attention, and `output` its `out`. */
  TensorOp(pinna_op_kind its_kind, AnyHandle input, AnyHandle output) {
    kind = its_kind;
    (kind == PINNA_OP_ATTENTION ? q : x) = input.value;
    out = output.value;
  }

  /** Returns a copy of this op in which `field` is set to `value`. */
  template <class Field, class Value>
  TensorOp with(Field pinna_op::* field, Value value) const {
    TensorOp op = *this;
    op.*field = value;
    return op;
  }
  /** Returns a copy of this op in which `field` is set to the handle of `operand`. */
  TensorOp with(uint64_t pinna_op::* field, PendingHandle operand) const { return with(field, operand.handle); }
};

/**
 * Makes calls on one context. This object owns nothing: the context and its objects belong to the engine until the app
 * releases them or the engine is destroyed.
 */
class Context {
 public:
  /** Uses a model as the context, so that the ops run on the model's device. */
  Context(Engine& engine, pinna_model model) : engine_(engine.get()), context_{0, model} {}

  /** Opens a context that has no model, with pinna_context_open(). The result can be used at once. */
  static Context open(Engine& engine, const pinna_context_options& options = ContextOptions()) {
    Context opened(engine, 0);
    opened.context_ = opened.make(pinna_context_open, &options);
    return opened;
  }

  /** Returns the context's handle. */
  pinna_context get() const { return context_.handle; }
  /** Returns the job that opens the context, or 0 if the context is a model. */
  pinna_job opening() const { return context_.job; }

  /** Creates a tensor from `values`, or of zeros, with pinna_tensor_create(). */
  PendingHandle tensor(pinna_type type, int64_t rows, int64_t cols, const float* values = nullptr) {
    return make(pinna_tensor_create, get(), type, rows, cols, values);
  }
  /** Creates a view of a tensor's memory, with pinna_tensor_view(). */
  PendingHandle view(AnyHandle tensor, int64_t first_row, int64_t rows, int64_t cols = 0) {
    return make(pinna_tensor_view, tensor.value, first_row, rows, cols);
  }
  /** Creates a tensor of a recording's encoder frames, with pinna_encode(). The context must be a model. */
  PendingHandle encode(const pinna_audio& audio) { return make(pinna_encode, get(), &audio); }
  /** Does the same with options, with pinna_encode_with_options(). \since 0.2.0 */
  PendingHandle encode(const pinna_audio& audio, const pinna_encode_options& options) {
    return make(pinna_encode_with_options, get(), &audio, &options);
  }
  /** Returns a tensor's number of rows, or -1 until it has been created, with pinna_tensor_rows(). */
  int64_t rows(AnyHandle tensor) const { return pinna_tensor_rows(engine_, tensor.value); }
  /** Starts a job that replaces a tensor's values, with pinna_tensor_upload(). */
  pinna_job upload(AnyHandle tensor, const float* values, int64_t count) {
    return pinna_tensor_upload(engine_, tensor.value, values, count);
  }
  /** Starts a job that copies a tensor's values to the host, with pinna_tensor_download(). */
  pinna_job download(AnyHandle tensor) { return pinna_tensor_download(engine_, tensor.value); }

  /** Packs the weights of a linear layer or a convolution, with pinna_weights_create(). */
  PendingHandle weights(int64_t outputs, int64_t inputs, int64_t kernel, const float* values,
                        pinna_precision precision = PINNA_PRECISION_BALANCED) {
    return make(pinna_weights_create, get(), precision, outputs, inputs, kernel, values);
  }

  /** Packs weights of any shape, with pinna_weights_create_shaped(). \since 0.2.0 */
  PendingHandle shaped_weights(std::initializer_list<int64_t> shape, const float* values,
                               const pinna_weights_options& options = WeightsOptions()) {
    return make(pinna_weights_create_shaped, get(), shape.begin(), shape.size(), values, &options);
  }

  /** Opens a safetensors file, with pinna_checkpoint_open(). \since 0.2.0 */
  PendingHandle open_checkpoint(const char* path) { return make(pinna_checkpoint_open, get(), path); }
  /** Creates a tensor from a checkpoint, with pinna_tensor_load(). \since 0.2.0 */
  PendingHandle load_tensor(AnyHandle checkpoint, const char* name, pinna_type type = PINNA_F32) {
    return make(pinna_tensor_load, checkpoint.value, name, type);
  }
  /** Packs weights from a checkpoint, with pinna_weights_load(). \since 0.2.0 */
  PendingHandle load_weights(AnyHandle checkpoint, const char* name,
                             const pinna_weights_options& options = WeightsOptions()) {
    return make(pinna_weights_load, checkpoint.value, name, &options);
  }

  /** Compiles an array of ops into a program, with pinna_program_record(). */
  PendingHandle record(const pinna_op* ops, size_t count, pinna_precision precision = PINNA_PRECISION_BALANCED) {
    return make(pinna_program_record, get(), precision, ops, count);
  }
  /** Compiles a braced list of ops into a program, with pinna_program_record(). */
  PendingHandle record(std::initializer_list<pinna_op> ops, pinna_precision precision = PINNA_PRECISION_BALANCED) {
    return record(ops.begin(), ops.size(), precision);
  }
  /** Starts a job that runs a program, with pinna_program_run(). */
  pinna_job run(AnyHandle program) { return pinna_program_run(engine_, program.value); }

  /** Frees the handle of a tensor, weights, a checkpoint, a program or a context, with pinna_release(). */
  void release(AnyHandle handle) { pinna_release(engine_, handle.value); }

 private:
  template <class Function, class... Arguments>
  PendingHandle make(Function function, Arguments... arguments) {
    PendingHandle pending;
    pending.job = function(engine_, arguments..., &pending.handle);
    return pending;
  }

  pinna_engine* engine_;
  PendingHandle context_;
};

}  // namespace api
}  // namespace pinna
