// The jobs of the public ops. Any thread may call; a call fails at once or returns a job, as Engine's do.
#pragma once

#include "engine/engine.h"
#include "engine/tensors/context.h"

namespace pinna {

// What the handles of a program's ops stood for when it was recorded.
using OperandObjects = std::map<Handle, std::shared_ptr<const TensorObject>>;

struct ProgramRequest {
  struct Operand {
    Handle handle = 0;
    bool written = false;
  };
  std::vector<Operand> operands;  // op by op, inputs first
  // Those of `operands` that are stale are left out of the objects.
  std::function<Program(const OperandObjects&)> record;
};

struct WeightsRequest {
  HostMatrix matrix;  // [outputs, inputs * kernel]
  int64_t kernel = 1;
  Precision precision = Precision::balanced;
};

// `made` is always a new handle from the engine's jobs().
class TensorJobs {
 public:
  explicit TensorJobs(Engine& engine) : engine_(engine) {}

  Handle open_context(Handle made, DeviceChoice choice);
  // Any handle will do. A model's gives up the objects of its context, and once it is unloaded the context too.
  void release(Handle handle);

  // `shape` has no buffer yet. With no `values`, the tensor is zeros.
  Handle create_tensor(Handle made, Handle context, const Tensor& shape, std::vector<float> values);
  Handle view(Handle made, Handle tensor, int64_t first_row, int64_t rows, int64_t cols);
  Handle encode(Handle made, Handle model, AudioOpener audio);
  std::optional<int64_t> rows_of(Handle tensor);
  // `copy_values` is called at once. If it fails, so does the upload, which spoils the tensor.
  Handle upload(Handle tensor, const std::function<std::vector<float>()>& copy_values);
  Handle download(Handle tensor);

  Handle create_weights(Handle made, Handle context, WeightsRequest request);
  Handle record(Handle made, Handle context, ProgramRequest request);
  Handle run(Handle program);

 private:
  // What a job has once it is at the front of its context's line.
  struct Front {
    DeviceQueue& queue;
    Job& job;
    SpeechModel* model;  // null unless the context is a model
  };
  using Work = std::function<Event(const Front&)>;
  using Make = std::function<Event(TensorObject&, const Front&)>;

  Handle start(const std::shared_ptr<TensorContext>& context, std::shared_ptr<const Accesses> accesses, Work work);
  Handle start_making(const std::shared_ptr<TensorObject>& object, Make make);
  std::shared_ptr<TensorContext> find_context(Handle context);
  std::shared_ptr<TensorObject> find_object(Handle handle, ObjectKind kind);

  Engine& engine_;
  // Held while a job enters the ledger and starts, so that the ledger's order is the line's.
  std::recursive_mutex mutex_;
  std::map<Handle, std::shared_ptr<TensorContext>> contexts_;
  std::map<Handle, std::shared_ptr<TensorObject>> objects_;
};

}  // namespace pinna
