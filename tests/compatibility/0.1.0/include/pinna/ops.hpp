// ops.h for C++17 and later. It adds no behaviour and never throws, so ops.h documents each call.
#pragma once

#include <initializer_list>

#include "pinna/ops.h"
#include "pinna/pinna.hpp"

namespace pinna {
inline namespace api {

using ContextOptions = WithDefaults<pinna_context_options, pinna_context_options_init>;

// A handle that can be used at once, and the job that is making what it stands for. Both are integers of one type, so
// it converts to neither.
struct Making {
  pinna_job job = 0;
  uint64_t handle = 0;
};

// A parameter that takes a handle, or a Making for its handle.
struct AnyHandle {
  AnyHandle(uint64_t handle) : value(handle) {}
  AnyHandle(const Making& making) : value(making.handle) {}

  uint64_t value;
};

// TensorOp(PINNA_OP_GELU, x, out).with(&pinna_op::gelu, PINNA_GELU_ERF)
struct TensorOp : WithDefaults<pinna_op, pinna_op_init> {
  // `input` is x, or attention's q.
  TensorOp(pinna_op_kind its_kind, AnyHandle input, AnyHandle output) {
    kind = its_kind;
    (kind == PINNA_OP_ATTENTION ? q : x) = input.value;
    out = output.value;
  }

  template <class Field, class Value>
  TensorOp with(Field pinna_op::* field, Value value) const {
    TensorOp op = *this;
    op.*field = value;
    return op;
  }
  TensorOp with(uint64_t pinna_op::* field, Making operand) const { return with(field, operand.handle); }
};

// The calls on one context. The engine owns all that they make, until it is released.
class Context {
 public:
  // On a model's device.
  Context(Engine& engine, pinna_model model) : engine_(engine.get()), context_{0, model} {}

  static Context open(Engine& engine, const pinna_context_options& options = ContextOptions()) {
    Context opened(engine, 0);
    opened.context_ = opened.make(pinna_context_open, &options);
    return opened;
  }

  pinna_context get() const { return context_.handle; }
  pinna_job opening() const { return context_.job; }

  Making tensor(pinna_type type, int64_t rows, int64_t cols, const float* values = nullptr) {
    return make(pinna_tensor_create, get(), type, rows, cols, values);
  }
  Making view(AnyHandle tensor, int64_t first_row, int64_t rows, int64_t cols = 0) {
    return make(pinna_tensor_view, tensor.value, first_row, rows, cols);
  }
  // The context must be a model.
  Making encode(const pinna_audio& audio) { return make(pinna_encode, get(), &audio); }
  int64_t rows(AnyHandle tensor) const { return pinna_tensor_rows(engine_, tensor.value); }
  pinna_job upload(AnyHandle tensor, const float* values, int64_t count) {
    return pinna_tensor_upload(engine_, tensor.value, values, count);
  }
  pinna_job download(AnyHandle tensor) { return pinna_tensor_download(engine_, tensor.value); }

  Making weights(int64_t outputs, int64_t inputs, int64_t kernel, const float* values,
                 pinna_precision precision = PINNA_PRECISION_BALANCED) {
    return make(pinna_weights_create, get(), precision, outputs, inputs, kernel, values);
  }

  Making record(const pinna_op* ops, size_t count, pinna_precision precision = PINNA_PRECISION_BALANCED) {
    return make(pinna_program_record, get(), precision, ops, count);
  }
  Making record(std::initializer_list<pinna_op> ops, pinna_precision precision = PINNA_PRECISION_BALANCED) {
    return record(ops.begin(), ops.size(), precision);
  }
  pinna_job run(AnyHandle program) { return pinna_program_run(engine_, program.value); }

  void release(AnyHandle handle) { pinna_release(engine_, handle.value); }

 private:
  template <class Function, class... Arguments>
  Making make(Function function, Arguments... arguments) {
    Making making;
    making.job = function(engine_, arguments..., &making.handle);
    return making;
  }

  pinna_engine* engine_;
  Making context_;
};

}  // namespace api
}  // namespace pinna
