#include "engine/tensors/jobs.h"

#include "compute/long_ops.h"
#include "compute/operands.h"
#include "pipelines/long_form.h"
#include "scheduling/transfer.h"

namespace pinna {
namespace {

// Runs `work`. If it throws, the message is stored in `failure`, so that jobs which depend on the work can repeat it.
template <class Work>
auto noting_failure(std::string& failure, Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    failure = error.what();
    throw;
  }
}

std::shared_ptr<const Accesses> access_to(const TensorObject& object, bool written) {
  return std::make_shared<Accesses>(Accesses{{object.region, written}});
}

// Concatenates the windows' encoder frames. They cannot be written to one tensor from the start, because the length of
// the audio is known only at its end.
Tensor join_rows(const std::vector<Tensor>& parts, int64_t width, DeviceQueue& queue, const JobContext& job_context) {
  if (parts.size() == 1) return parts.front();
  int64_t rows = 0;
  for (const Tensor& part : parts) rows += part.rows;
  // The result is declared before the device lock, so that it outlives the queued copies if the job is cancelled.
  Tensor all;
  DeviceLock device_lock(queue, job_context);
  all = device_lock.device().tensor(DType::f32, rows, width);
  int64_t first = 0;
  for (const Tensor& part : parts) {
    device_lock.device().copy(part, all.row_range(first, part.rows));
    first += part.rows;
    device_lock.yield();
  }
  return all;
}

}  // namespace

std::shared_ptr<TensorContext> TensorJobs::find_context(Handle context) {
  const std::lock_guard lock(mutex_);
  if (const auto found = contexts_.find(context); found != contexts_.end()) return found->second;
  if (!engine_.has_model(context)) {
    fail(ErrorCode::invalid_argument, "there is no context or model with the handle ", context, ", or it was released");
  }
  return contexts_.emplace(context, std::make_shared<TensorContext>(context, true)).first->second;
}

std::shared_ptr<TensorObject> TensorJobs::find_object(Handle handle, ObjectKind kind) {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(handle);
  if (found == objects_.end() || found->second->kind != kind) {
    fail(ErrorCode::invalid_argument, "there is no ", name_of(kind), " with the handle ", handle,
         ", or it was released");
  }
  return found->second;
}

Handle TensorJobs::start(const std::shared_ptr<TensorContext>& context, std::shared_ptr<const Accesses> accesses,
                         Work work) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<DependencyLog::Entry> entry = context->dependencies.append({std::move(accesses)});
  auto when_first = [context, entry, then = std::move(work)](SpeechModel* model, Job& job) {
    if (model != nullptr) context->queue = model->queue();
    Event done = noting_failure(entry->failure, [&] {
      context->dependencies.begin(*entry);
      if (!context->queue) {
        fail(ErrorCode::unavailable, "context ", context->handle, " could not be opened: ", context->failure);
      }
      check_cancelled(job.context().stop);
      return then({*context->queue, job, model});
    });
    entry->accesses = nullptr;
    return done;
  };
  return noting_failure(entry->failure, [&] {
    if (context->of_model) {
      return engine_.start_on_model(
          context->handle, JobKind::ordered,
          [run = std::move(when_first)](SpeechModel& model, Job& job) { return run(&model, job); });
    }
    return engine_.jobs().start(
        {JobKind::ordered, context->handle, [run = std::move(when_first)](Job& job) { return run(nullptr, job); }});
  });
}

// An object whose job fails stays in the table until it is released, so that later jobs can be told the cause.
Handle TensorJobs::start_creating(const std::shared_ptr<TensorObject>& object, Make make) {
  const std::lock_guard lock(mutex_);
  objects_.emplace(object->handle, object);
  auto work = [object, then = std::move(make)](const Front& front) {
    Event done = noting_failure(object->failure, [&] { return then(*object, front); });
    object->region->cover(object->tensor);
    object->made = true;
    return done;
  };
  return noting_failure(object->failure, [&] { return start(object->context, nullptr, std::move(work)); });
}

Handle TensorJobs::open_context(Handle made, DeviceChoice choice) {
  const std::lock_guard lock(mutex_);
  const auto context = std::make_shared<TensorContext>(made, false);
  auto open = [&devices = engine_.devices(), context, wanted = std::move(choice)](Job& job) {
    return noting_failure(context->failure, [&] {
      devices.use_device(
          wanted, [&](const std::shared_ptr<DeviceQueue>& queue) { context->queue = queue; }, job, job.context());
      return Event{.devices = {{context->queue->device().info()}}};
    });
  };
  contexts_.emplace(made, context);
  return noting_failure(context->failure,
                        [&] { return engine_.jobs().start({JobKind::ordered, made, std::move(open)}); });
}

void TensorJobs::release(Handle handle) {
  auto released = std::make_shared<std::vector<std::shared_ptr<void>>>();
  std::unique_lock lock(mutex_);
  if (auto object = objects_.extract(handle)) released->push_back(std::move(object.mapped()));
  const auto context = contexts_.find(handle);
  const bool closes = context != contexts_.end() && !engine_.has_model(handle);
  if (context != contexts_.end()) {
    std::erase_if(objects_, [&](const auto& entry) {
      if (entry.second->context == context->second) released->push_back(entry.second);
      return entry.second->context == context->second;
    });
  }
  if (closes) released->push_back(std::move(contexts_.extract(context).mapped()));
  lock.unlock();
  if (closes) engine_.jobs().cancel_owned_by(handle);
  if (!released->empty()) engine_.jobs().dispose(std::move(released));
}

Handle TensorJobs::create_tensor(Handle made, Handle context, const Tensor& shape, std::vector<float> values) {
  auto make = [shape, first_values = std::move(values)](TensorObject& object, const Front& front) {
    DeviceLock device_lock(front.queue, front.job.context());
    object.tensor = device_lock.device().tensor(shape.type, shape.rows, shape.cols);
    upload_floats(device_lock, first_values, object.tensor);
    return Event{};
  };
  return start_creating(
      std::make_shared<TensorObject>(find_context(context), ObjectKind::tensor, made, describe(shape)),
      std::move(make));
}

Handle TensorJobs::view(Handle made, Handle tensor, int64_t first_row, int64_t rows, int64_t cols) {
  const std::shared_ptr<const TensorObject> source = find_object(tensor, ObjectKind::tensor);
  const auto view =
      std::make_shared<TensorObject>(source->context, ObjectKind::tensor, made, concat("a view of ", rows, " rows"));
  return start_creating(view, [=](TensorObject& object, const Front& /*front*/) {
    const Tensor& whole = source->checked().tensor;
    object.tensor = cols == 0 ? whole.row_range(first_row, rows)
                              : reshaped(whole.row_range(first_row, whole.rows - first_row), rows, cols);
    object.region->share_memory_of(*source->region);
    return Event{};
  });
}

Handle TensorJobs::encode(Handle made, Handle model, AudioOpener audio, const EncodeOptions& options) {
  const std::shared_ptr<TensorContext> context = find_context(model);
  if (!context->of_model) fail(ErrorCode::invalid_argument, "the handle ", model, " is a context without a model");
  const auto encoded = std::make_shared<TensorObject>(context, ObjectKind::tensor, made, "an encoder's frames");
  return start_creating(encoded, [open = std::move(audio), options](TensorObject& object, const Front& front) {
    const JobContext& job_context = front.job.context();
    std::vector<Tensor> windows;
    const auto keep = [&](const Tensor& frames, DeviceLock& device_lock) {
      device_lock.device().copy(
          frames, windows.emplace_back(device_lock.device().tensor(frames.type, frames.rows, frames.cols)));
    };
    Event done = encode_recording(*front.model, *open(job_context.stop), keep, front.job, job_context, options);
    object.tensor = join_rows(windows, front.model->info().width, front.queue, job_context);
    return done;
  });
}

std::optional<int64_t> TensorJobs::rows_of(Handle tensor) {
  const std::shared_ptr<const TensorObject> object = find_object(tensor, ObjectKind::tensor);
  return object->made ? std::optional(object->tensor.rows) : std::nullopt;
}

Handle TensorJobs::upload(Handle tensor, const std::function<std::vector<float>()>& copy_values) {
  const std::shared_ptr<const TensorObject> object = find_object(tensor, ObjectKind::tensor);
  const auto write = access_to(*object, true);
  std::vector<float> values;
  try {
    values = copy_values();
  } catch (const std::exception& error) {
    object->context->dependencies.append({write, error.what()});
    throw;
  }
  return start(object->context, write, [object, new_values = std::move(values)](const Front& front) {
    const Tensor& target = object->checked().tensor;
    if (std::ssize(new_values) != target.rows * target.cols) {
      fail(ErrorCode::invalid_argument, new_values.size(), " values do not fill a tensor that is ", describe(target));
    }
    DeviceLock device_lock(front.queue, front.job.context());
    upload_floats(device_lock, new_values, target);
    return Event{};
  });
}

Handle TensorJobs::download(Handle tensor) {
  const std::shared_ptr<const TensorObject> object = find_object(tensor, ObjectKind::tensor);
  return start(object->context, access_to(*object, false), [object](const Front& front) {
    const Tensor& source = object->checked().tensor;
    DeviceLock device_lock(front.queue, front.job.context());
    return Event{.frames = download_floats(device_lock, source), .frame_width = source.cols};
  });
}

Handle TensorJobs::create_weights(Handle made, Handle context, WeightsRequest request) {
  const auto weights = std::make_shared<TensorObject>(find_context(context), ObjectKind::weights, made,
                                                      concat("[", request.matrix.rows, ", ", request.matrix.cols, "]"));
  auto make = [wanted = std::move(request)](TensorObject& object, const Front& front) mutable {
    object.weights = pack_layer(std::move(wanted), front.queue, front.job.context());
    return Event{};
  };
  return start_creating(weights, std::move(make));
}

Handle TensorJobs::record(Handle made, Handle context, ProgramRequest request) {
  const std::lock_guard lock(mutex_);
  const auto recorded = std::make_shared<TensorObject>(find_context(context), ObjectKind::program, made);
  OperandObjects operands;
  Accesses accesses;
  for (const auto& [handle, written] : request.operands) {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) continue;
    operands.insert(*found);
    if (found->second->context == recorded->context) accesses.push_back({found->second->region, written});
  }
  recorded->accesses = std::make_shared<Accesses>(std::move(accesses));
  auto make = [objects = std::move(operands), read = std::move(request.record)](TensorObject& object,
                                                                                const Front& front) {
    const Program whole = read(objects);
    const Program program =
        cut_long_ops(whole, front.queue.device().throughput(whole.precision()), front.queue.slice_seconds());
    ScratchArena arena;
    object.program = std::make_unique<CompiledProgram>(front.queue.compile(program, arena, front.job.context()));
    return Event{};
  };
  return start_creating(recorded, std::move(make));
}

Handle TensorJobs::run(Handle program) {
  const std::shared_ptr<const TensorObject> object = find_object(program, ObjectKind::program);
  return start(object->context, object->accesses, [object](const Front& front) {
    CompiledProgram& compiled = *object->checked().program;
    DeviceLock(front.queue, front.job.context()).run(compiled);
    return Event{};
  });
}

}  // namespace pinna
