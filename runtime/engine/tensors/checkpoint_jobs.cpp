// The jobs that load an app's tensors and weights by name from a safetensors file.
#include <iterator>

#include "engine/tensors/jobs.h"
#include "formats/safetensors.h"
#include "scheduling/transfer.h"

namespace pinna {
namespace {

// The message for a missing name shows its neighbour in sorted order, which reveals a typing error or a prefix such as
// "module.".
const StoredTensor& find_stored(const TensorObject& checkpoint, const std::string& name) {
  const TensorIndex& stored = checkpoint.checked().stored;
  const auto next = stored.lower_bound(name);
  if (next != stored.end() && next->first == name) return next->second;
  const std::string example = stored.empty() ? ""
                                             : concat("; it has names such as \"",
                                                      (next == stored.end() ? std::prev(next) : next)->first, "\"");
  fail(ErrorCode::invalid_argument, checkpoint.asked_for, " has no tensor of floats named \"", name, "\"", example);
}

}  // namespace

Handle TensorJobs::open_checkpoint(Handle made, Handle context, const std::string& path) {
  const auto checkpoint = std::make_shared<TensorObject>(find_context(context), ObjectKind::checkpoint, made, path);
  return start_creating(checkpoint, [path](TensorObject& object, const Front& /*front*/) {
    object.stored = open_safetensors(std::make_shared<const File>(path));
    return Event{};
  });
}

Handle TensorJobs::load_tensor(Handle made, Handle checkpoint, const std::string& name, DType type) {
  const std::shared_ptr<const TensorObject> source = find_object(checkpoint, ObjectKind::checkpoint);
  const auto tensor = std::make_shared<TensorObject>(source->context, ObjectKind::tensor, made, name);
  return start_creating(tensor, [=](TensorObject& object, const Front& front) {
    const StoredTensor& stored = find_stored(*source, name);
    const std::vector<float> values = stored.read(front.job.context().stop).to_floats();
    const int64_t cols = stored.shape.empty() ? 1 : stored.shape.back();
    DeviceLock device_lock(front.queue, front.job.context());
    object.tensor = device_lock.device().tensor(type, std::ssize(values) / cols, cols);
    upload_floats(device_lock, values, object.tensor);
    return Event{};
  });
}

Handle TensorJobs::load_weights(Handle made, Handle checkpoint, const std::string& name, const WeightsLayout& layout) {
  const std::shared_ptr<const TensorObject> source = find_object(checkpoint, ObjectKind::checkpoint);
  const auto weights = std::make_shared<TensorObject>(source->context, ObjectKind::weights, made, name);
  return start_creating(weights, [=](TensorObject& object, const Front& front) {
    const StoredTensor& stored = find_stored(*source, name);
    const JobContext& job_context = front.job.context();
    try {
      object.weights = pack_layer({stored.read(job_context.stop), stored.shape, layout}, front.queue, job_context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
      fail(error.code(), name, " is ", shape_text(stored.shape), ": ", error.what());
    }
    return Event{};
  });
}

}  // namespace pinna
