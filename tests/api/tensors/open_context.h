// A context for tests, with helpers that download a tensor, wait for its values and check them.
#pragma once

#include <functional>

#include "api/tensors/waiting_engine.h"

namespace pinna::test {

inline Context open_context(Engine& engine, pinna_backend backend, int32_t device, const char* kernel_set) {
  ContextOptions options;
  options.backend = backend;
  options.device = device;
  options.kernel_set = kernel_set;
  return Context::open(engine, options);
}

inline constexpr pinna_precision exact = PINNA_PRECISION_EXACT;

struct OpenContext : Context {
  explicit OpenContext(WaitingEngine& its_engine, pinna_backend backend = PINNA_BACKEND_CPU, int32_t device = -1,
                       const char* kernel_set = nullptr)
      : Context(open_context(its_engine, backend, device, kernel_set)), engine(its_engine) {}

  PendingHandle of(int64_t rows, const Floats& values, pinna_type type = PINNA_F32) {
    return tensor(type, rows, std::ssize(values) / rows, values.data());
  }
  PendingHandle zeros(int64_t rows, int64_t cols) { return tensor(PINNA_F32, rows, cols); }
  PendingHandle integers(int64_t rows, const Floats& values) { return of(rows, values, PINNA_I32); }
  Floats read(AnyHandle from) { return engine.done(download(from)).values; }

  void check_holds(AnyHandle tensor, const Floats& expected) {
    const Floats values = read(tensor);
    REQUIRE(values.size() == expected.size());
    for (size_t index = 0; index < values.size(); ++index) CHECK(values[index] == doctest::Approx(expected[index]));
  }

  void check_gives(const TensorOp& op, const Floats& expected) {
    INFO("op kind ", op.kind);
    engine.done(run(record({op}, exact)));
    check_holds(op.out, expected);
  }

  void check_refuses(const TensorOp& op, const std::string& phrase) { engine.check_fails(record({op}).job, phrase); }

  WaitingEngine& engine;
};

inline void on_each_device(const std::function<void(OpenContext&)>& check) {
  WaitingEngine engine;
  for (const pinna_device& device : engine.usable_devices()) {
    INFO("back end ", device.backend);
    OpenContext context(engine, device.backend, device.index);
    CHECK(engine.done(context.opening()).devices.at(0).backend == device.backend);
    check(context);
  }
}

}  // namespace pinna::test
