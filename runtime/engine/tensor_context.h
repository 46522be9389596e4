// A context of the public ops, and the things that an app makes in one.
#pragma once

#include <set>

#include "engine/event.h"

namespace pinna {

// A device and a line of jobs. Only the job at the front of the line touches the context or its objects.
class TensorContext {
 public:
  // A job's place in the line, until it is destroyed: so also if the job is cancelled before it has started.
  class Place {
   public:
    explicit Place(std::shared_ptr<TensorContext> context);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    // Waits to be at the front, or fails as `cancelled`.
    TensorContext& wait(const std::stop_token& stop) const;

   private:
    const std::shared_ptr<TensorContext> context_;
    uint64_t number_;
  };

  TensorContext(Handle its_handle, bool its_of_model) : handle(its_handle), of_model(its_of_model) {}

  const Handle handle;
  const bool of_model;
  std::shared_ptr<DeviceQueue> queue;             // null until it has been opened
  std::string failure = "its job was cancelled";  // why not

 private:
  std::mutex mutex_;
  std::condition_variable_any advanced_;
  std::set<uint64_t> line_;
  uint64_t last_number_ = 0;
};

enum class ObjectKind { tensor, weights, program };

struct TensorObject {
  // Fails, with the cause, unless the job that was to make it has done so.
  const TensorObject& checked() const;

  const std::shared_ptr<TensorContext> context;  // first, since its device must outlive the rest
  const ObjectKind kind;
  const Handle handle;

  std::atomic<bool> made = false;
  std::string failure = "its job was cancelled";
  Tensor tensor;
  std::shared_ptr<Weights> weights;
  int64_t kernel = 1;  // of the weights
  std::unique_ptr<CompiledProgram> program;
};

constexpr const char* name_of(ObjectKind kind) {
  if (kind == ObjectKind::tensor) return "tensor";
  return kind == ObjectKind::weights ? "weights" : "program";
}

}  // namespace pinna
