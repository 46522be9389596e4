#include "engine/tensor_jobs.h"

#include "compute/operands.h"
#include "compute/transfer.h"

namespace pinna {
namespace {

// Notes why `work` failed, for the later jobs that needed it.
Event noting_failure(std::string& failure, const std::function<Event()>& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    failure = error.what();
    throw;
  }
}

// The length of the audio is known only at its end.
Tensor join_rows(const std::vector<Tensor>& parts, int64_t width, DeviceQueue& queue, const Caller& caller) {
  if (parts.size() == 1) return parts.front();
  int64_t rows = 0;
  for (const Tensor& part : parts) rows += part.rows;
  Tensor all;  // outlives the turn, and so the copies
  DeviceQueue::Turn turn(queue, caller);
  all = turn.device().tensor(DType::f32, rows, width);
  int64_t first = 0;
  for (const Tensor& part : parts) {
    turn.device().copy(part, all.row_range(first, part.rows));
    first += part.rows;
    turn.yield();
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

Handle TensorJobs::start(const std::shared_ptr<TensorContext>& context, Work work) {
  const std::lock_guard lock(mutex_);
  auto in_turn = [place = std::make_shared<TensorContext::Place>(context), then = std::move(work)](SpeechModel* model,
                                                                                                   Job& job) {
    TensorContext& front = place->wait(job.caller().stop);
    if (model != nullptr) front.queue = model->queue();
    if (!front.queue) fail(ErrorCode::unavailable, "context ", front.handle, " could not be opened: ", front.failure);
    return then({*front.queue, job, model});
  };
  if (context->of_model) {
    return engine_.start_on_model(
        context->handle, JobKind::queued,
        [run = std::move(in_turn)](SpeechModel& model, Job& job) { return run(&model, job); });
  }
  return engine_.jobs().start(
      {JobKind::queued, context->handle, [run = std::move(in_turn)](Job& job) { return run(nullptr, job); }});
}

Handle TensorJobs::start_making(Handle made, ObjectKind kind, const std::shared_ptr<TensorContext>& context,
                                Make make) {
  const std::lock_guard lock(mutex_);
  const auto object = std::make_shared<TensorObject>(context, kind, made);
  objects_.emplace(made, object);
  try {
    return start(context, [object, then = std::move(make)](const Front& front) {
      Event done = noting_failure(object->failure, [&] { return then(*object, front); });
      object->made = true;
      return done;
    });
  } catch (...) {
    objects_.erase(made);
    throw;
  }
}

Handle TensorJobs::open_context(Handle made, DeviceChoice choice) {
  const std::lock_guard lock(mutex_);
  const auto context = std::make_shared<TensorContext>(made, false);
  auto open = [&devices = engine_.devices(), place = std::make_shared<TensorContext::Place>(context),
               wanted = std::move(choice)](Job& job) {
    TensorContext& front = place->wait(job.caller().stop);
    return noting_failure(front.failure, [&] {
      devices.use_device(
          wanted, [&](const std::shared_ptr<DeviceQueue>& queue) { front.queue = queue; }, job, job.caller());
      return Event{.devices = {{front.queue->device().info()}}};
    });
  };
  contexts_.emplace(made, context);
  return engine_.jobs().start({JobKind::immediate, made, std::move(open)});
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
    DeviceQueue::Turn turn(front.queue, front.job.caller());
    object.tensor = turn.device().tensor(shape.type, shape.rows, shape.cols);
    upload_floats(turn, first_values, object.tensor);
    return Event{};
  };
  return start_making(made, ObjectKind::tensor, find_context(context), std::move(make));
}

Handle TensorJobs::view(Handle made, Handle tensor, int64_t first_row, int64_t rows, int64_t cols) {
  const std::shared_ptr<const TensorObject> source = find_object(tensor, ObjectKind::tensor);
  return start_making(made, ObjectKind::tensor, source->context, [=](TensorObject& object, const Front& /*front*/) {
    const Tensor& whole = source->checked().tensor;
    object.tensor = cols == 0 ? whole.row_range(first_row, rows)
                              : reshaped(whole.row_range(first_row, whole.rows - first_row), rows, cols);
    return Event{};
  });
}

Handle TensorJobs::encode(Handle made, Handle model, AudioOpener audio) {
  const std::shared_ptr<TensorContext> context = find_context(model);
  if (!context->of_model) fail(ErrorCode::invalid_argument, "the handle ", model, " is a context without a model");
  return start_making(
      made, ObjectKind::tensor, context, [open = std::move(audio)](TensorObject& object, const Front& front) {
        const Caller& caller = front.job.caller();
        std::vector<Tensor> windows;
        const auto keep = [&](const Tensor& frames, DeviceQueue::Turn& turn) {
          turn.device().copy(frames, windows.emplace_back(turn.device().tensor(frames.type, frames.rows, frames.cols)));
        };
        const AudioSummary summary = front.model->encode(*open(caller.stop), keep, front.job, caller);
        object.tensor = join_rows(windows, front.model->info().width, front.queue, caller);
        return done_event(summary);
      });
}

std::optional<int64_t> TensorJobs::rows_of(Handle tensor) {
  const std::shared_ptr<const TensorObject> object = find_object(tensor, ObjectKind::tensor);
  return object->made ? std::optional(object->tensor.rows) : std::nullopt;
}

Handle TensorJobs::upload(Handle tensor, std::vector<float> values) {
  const std::shared_ptr<const TensorObject> object = find_object(tensor, ObjectKind::tensor);
  return start(object->context, [object, new_values = std::move(values)](const Front& front) {
    const Tensor& target = object->checked().tensor;
    if (std::ssize(new_values) != target.rows * target.cols) {
      fail(ErrorCode::invalid_argument, new_values.size(), " values do not fill a tensor that is ", describe(target));
    }
    DeviceQueue::Turn turn(front.queue, front.job.caller());
    upload_floats(turn, new_values, target);
    return Event{};
  });
}

Handle TensorJobs::download(Handle tensor) {
  const std::shared_ptr<const TensorObject> object = find_object(tensor, ObjectKind::tensor);
  return start(object->context, [object](const Front& front) {
    const Tensor& source = object->checked().tensor;
    DeviceQueue::Turn turn(front.queue, front.job.caller());
    return Event{.frames = download_floats(turn, source), .frame_width = source.cols};
  });
}

Handle TensorJobs::create_weights(Handle made, Handle context, WeightsRequest request) {
  auto make = [wanted = std::move(request)](TensorObject& object, const Front& front) mutable {
    if (wanted.kernel > 1) wanted.matrix = taps_outermost(wanted.matrix, wanted.kernel);
    const DeviceQueue::Turn turn(front.queue, front.job.caller());
    object.weights = turn.device().pack(wanted.matrix, wanted.precision, WeightUse::many_rows);
    object.kernel = wanted.kernel;
    return Event{};
  };
  return start_making(made, ObjectKind::weights, find_context(context), std::move(make));
}

Handle TensorJobs::record(Handle made, Handle context, ProgramRequest request) {
  const std::lock_guard lock(mutex_);
  OperandObjects operands;
  for (const Handle handle : request.operands) {
    if (const auto found = objects_.find(handle); found != objects_.end()) operands.insert(*found);
  }
  auto make = [objects = std::move(operands), wanted = std::move(request)](TensorObject& object, const Front& front) {
    Program program(wanted.precision);
    wanted.record(program, objects);
    ScratchArena arena;
    const DeviceQueue::Turn turn(front.queue, front.job.caller());
    object.program = std::make_unique<CompiledProgram>(turn.compile(program, arena));
    return Event{};
  };
  return start_making(made, ObjectKind::program, find_context(context), std::move(make));
}

Handle TensorJobs::run(Handle program) {
  const std::shared_ptr<const TensorObject> object = find_object(program, ObjectKind::program);
  return start(object->context, [object](const Front& front) {
    CompiledProgram& compiled = *object->checked().program;
    DeviceQueue::Turn(front.queue, front.job.caller()).run(compiled);
    return Event{};
  });
}

}  // namespace pinna
