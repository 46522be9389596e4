// The jobs behind the functions of ops.h. Any thread may call these methods. Like Engine's, a method that starts a job
// either returns the job's handle or throws at once.
#pragma once

#include "engine/engine.h"
#include "engine/tensors/context.h"

namespace pinna {

// Maps the handles in a program's ops to the objects that they named when the app recorded the program.
using OperandObjects = std::map<Handle, std::shared_ptr<const TensorObject>>;

struct ProgramRequest {
  struct Operand {
    Handle handle = 0;
    bool written = false;
  };
  // The operands are listed op by op, with each op's inputs before its outputs.
  std::vector<Operand> operands;
  // This function builds the program. A stale handle among the operands is missing from the map that it is given.
  std::function<Program(const OperandObjects&)> record;
};

// In the methods that create an object, `made` is the object's handle, fresh from JobRunner::new_handle.
class TensorJobs {
 public:
  explicit TensorJobs(Engine& engine) : engine_(engine) {}

  Handle open_context(Handle made, DeviceChoice choice);
  // Accepts a handle of any kind. For a model, this releases the objects of the model's context, and the context itself
  // only if the model has been unloaded.
  void release(Handle handle);

  // `shape` gives only the type and the size. If `values` is empty, the tensor is filled with zeros.
  Handle create_tensor(Handle made, Handle context, const Tensor& shape, std::vector<float> values);
  Handle view(Handle made, Handle tensor, int64_t first_row, int64_t rows, int64_t cols);
  Handle encode(Handle made, Handle model, AudioOpener audio, const EncodeOptions& options);
  std::optional<int64_t> rows_of(Handle tensor);
  // Calls `copy_values` before it returns. If that throws, the upload counts as failed and poisons the tensor.
  Handle upload(Handle tensor, const std::function<std::vector<float>()>& copy_values);
  Handle download(Handle tensor);

  Handle create_weights(Handle made, Handle context, WeightsRequest request);
  Handle open_checkpoint(Handle made, Handle context, const std::string& path);
  Handle load_tensor(Handle made, Handle checkpoint, const std::string& name, DType type);
  Handle load_weights(Handle made, Handle checkpoint, const std::string& name, const WeightsLayout& layout);

  Handle record(Handle made, Handle context, ProgramRequest request);
  Handle run(Handle program);

 private:
  // What a job is given when it reaches the front of its context's in-order queue.
  struct Front {
    DeviceQueue& queue;
    Job& job;
    SpeechModel* model;  // This is null unless the context is a model.
  };
  using Work = std::function<Event(const Front&)>;
  using Make = std::function<Event(TensorObject&, const Front&)>;

  Handle start(const std::shared_ptr<TensorContext>& context, std::shared_ptr<const Accesses> accesses, Work work);
  Handle start_creating(const std::shared_ptr<TensorObject>& object, Make make);
  std::shared_ptr<TensorContext> find_context(Handle context);
  std::shared_ptr<TensorObject> find_object(Handle handle, ObjectKind kind);

  Engine& engine_;
  // This mutex is held while a job is logged and queued, so that the dependency log and the queue have the same order.
  std::recursive_mutex mutex_;
  std::map<Handle, std::shared_ptr<TensorContext>> contexts_;
  std::map<Handle, std::shared_ptr<TensorObject>> objects_;
};

}  // namespace pinna
