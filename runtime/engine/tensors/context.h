// A context of the public ops, and the things that an app makes in one.
#pragma once

#include "engine/event.h"
#include "engine/tensors/poison.h"

namespace pinna {

// A device and a line of jobs. Only the job at the front of the line touches the context or its objects.
struct TensorContext {
  const Handle handle;
  const bool of_model;
  std::shared_ptr<DeviceQueue> queue;     // null until it has been opened
  std::string failure = cancelled_cause;  // why not
  Ledger ledger;
};

enum class ObjectKind { tensor, weights, program };

struct TensorObject {
  // Fails, with the cause, unless the job that was to make it has done so.
  const TensorObject& checked() const;
  // Such as "f32 [2, 3]". For any thread.
  std::string description() const;

  const std::shared_ptr<TensorContext> context;  // first, since its device must outlive the rest
  const ObjectKind kind;
  const Handle handle;
  const std::string asked_for;  // as much of the description as the call tells

  std::atomic<bool> made = false;
  std::string failure = cancelled_cause;
  Tensor tensor;
  const std::shared_ptr<Region> region = std::make_shared<Region>();  // of the tensor
  std::shared_ptr<Weights> weights;
  int64_t kernel = 1;  // of the weights
  std::unique_ptr<CompiledProgram> program;
  std::shared_ptr<const Accesses> accesses;  // of the program, even if it could not be made
};

constexpr const char* name_of(ObjectKind kind) {
  if (kind == ObjectKind::tensor) return "tensor";
  return kind == ObjectKind::weights ? "weights" : "program";
}

}  // namespace pinna
