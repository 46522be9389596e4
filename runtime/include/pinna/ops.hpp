// ops.h for C++17 and later. It adds no behaviour and never throws, so ops.h documents each call.
#pragma once

#include <initializer_list>

#include "pinna/ops.h"
#include "pinna/pinna.hpp"

namespace pinna {
inline namespace api {

// A handle that can be used at once, and the job that is making what it stands for.
struct Making {
  pinna_job job = 0;
  uint64_t handle = 0;

  operator uint64_t() const { return handle; }
};

// TensorOp(PINNA_OP_GELU, x, out).with(&pinna_op::gelu, PINNA_GELU_ERF)
struct TensorOp : WithDefaults<pinna_op, pinna_op_init> {
  // `input` is x, or attention's q.
  TensorOp(pinna_op_kind its_kind, pinna_tensor input, pinna_tensor output) {
    kind = its_kind;
    (kind == PINNA_OP_ATTENTION ? q : x) = input;
    out = output;
  }

  template <class Field, class Value>
  TensorOp with(Field pinna_op::* field, Value value) const {
    TensorOp op = *this;
    op.*field = value;
    return op;
  }
};

// The calls on one context. The engine owns all that they make, until it is released.
class Context {
 public:
  // On a model's device.
  Context(Engine& engine, pinna_model model) : engine_(engine.get()), context_{0, model} {}

  static Context open(Engine& engine, pinna_backend backend = PINNA_BACKEND_AUTO, int32_t device = -1) {
    Context opened(engine, 0);
    opened.context_ = opened.make(pinna_context_open, backend, device);
    return opened;
  }

  pinna_context get() const { return context_; }
  pinna_job opening() const { return context_.job; }

  Making tensor(pinna_type type, int64_t rows, int64_t cols, const float* values = nullptr) {
    return make(pinna_tensor_create, get(), type, rows, cols, values);
  }
  Making view(pinna_tensor tensor, int64_t first_row, int64_t rows, int64_t cols = 0) {
    return make(pinna_tensor_view, tensor, first_row, rows, cols);
  }
  // The context must be a model.
  Making encode(const pinna_audio& audio) { return make(pinna_encode, get(), &audio); }
  int64_t rows(pinna_tensor tensor) const { return pinna_tensor_rows(engine_, tensor); }
  pinna_job upload(pinna_tensor tensor, const float* values, int64_t count) {
    return pinna_tensor_upload(engine_, tensor, values, count);
  }
  pinna_job download(pinna_tensor tensor) { return pinna_tensor_download(engine_, tensor); }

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
  pinna_job run(pinna_program program) { return pinna_program_run(engine_, program); }

  void release(uint64_t handle) { pinna_release(engine_, handle); }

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
