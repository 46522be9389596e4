// The state behind the handles of ops.h: a context, and the objects that an app creates in it.
#pragma once

#include "engine/event_queue.h"
#include "engine/tensors/layer_weights.h"
#include "engine/tensors/poison.h"
#include "formats/stored_tensor.h"

namespace pinna {

// A device together with an in-order queue of jobs. Only the running job changes the context and its objects, so they
// need no lock.
struct TensorContext {
  const Handle handle;
  const bool of_model;
  std::shared_ptr<DeviceQueue> queue;     // This is null until the device has been opened.
  std::string failure = cancelled_cause;  // If the device was not opened, this says why.
  DependencyLog dependencies;
};

enum class ObjectKind { tensor, weights, checkpoint, program };

struct TensorObject {
  // Returns this object if its job has created it, and otherwise fails with the cause.
  const TensorObject& checked() const;
  // Returns text for an error message, such as "f32 [2, 3]". Any thread may call this.
  std::string description() const;

  const std::shared_ptr<TensorContext> context;  // This member comes first, because its device must outlive the rest.
  const ObjectKind kind;
  const Handle handle;
  const std::string asked_for;  // This stands in for the description until the object exists.

  std::atomic<bool> made = false;
  std::string failure = cancelled_cause;

  // A tensor uses these members.
  Tensor tensor;
  const std::shared_ptr<Region> region = std::make_shared<Region>();

  // Weights use this member.
  LayerWeights weights;

  // A checkpoint uses this member. Its `asked_for` is its path.
  TensorIndex stored;

  // A program uses these members. `accesses` is set even if compiling fails, so that a run still poisons the outputs.
  std::unique_ptr<CompiledProgram> program;
  std::shared_ptr<const Accesses> accesses;
};

constexpr const char* name_of(ObjectKind kind) {
  if (kind == ObjectKind::tensor) return "tensor";
  if (kind == ObjectKind::checkpoint) return "checkpoint";
  return kind == ObjectKind::weights ? "weights" : "program";
}

}  // namespace pinna
