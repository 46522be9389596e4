#include "compute/program.h"

#include "compute/checks.h"
#include "compute/cost.h"
#include "compute/lowering.h"
#include "compute/memory_plan.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna {
namespace {

// This limit is beyond any device's memory, and low enough for sums of tensor sizes to fit in 64 bits.
constexpr int64_t max_scratch_elements = int64_t{1} << 42;

void resolve_scratch(Op& op, const MemoryPlan& plan, const std::shared_ptr<Buffer>& buffer) {
  for (Tensor* tensor : tensors_of(op)) {
    if (tensor->buffer) continue;
    tensor->buffer = buffer;
    tensor->offset += plan.offsets[tensor->scratch];
    tensor->scratch = -1;
  }
}

}  // namespace

Tensor Program::scratch(DType type, int64_t rows, int64_t cols) {
  const Tensor tensor{
      .scratch = static_cast<int>(scratch_bytes_.size()), .type = type, .rows = rows, .cols = cols, .stride = cols};
  if (rows < 0 || cols < 0) fail(ErrorCode::invalid_argument, "a tensor cannot be ", describe(tensor));
  if (cols > 0 && rows > max_scratch_elements / cols) fail(ErrorCode::limit, "no device can hold ", describe(tensor));
  scratch_bytes_.push_back(tensor.bytes());
  return tensor;
}

void Program::add(Op op) {
  check(op, scratch_bytes_);
  if (traits_of(op).rows > 0) ops_.push_back(std::move(op));
}

std::shared_ptr<Buffer> ScratchArena::reserve(Device& device, int64_t bytes) {
  if (!buffer_ || buffer_->bytes < bytes) {
    buffer_.reset();  // If no program holds the old buffer, this frees its memory for the larger one.
    buffer_ = device.allocate(bytes);
  }
  return buffer_;
}

CompiledProgram::CompiledProgram(Device& device, const Program& program, ScratchArena& arena, double slice_seconds,
                                 const std::stop_token& stop)
    : device_(&device) {
  const Program lowered = lower(program, device);
  const MemoryPlan plan = plan_memory(lowered);
  ops_ = lowered.ops();
  const std::shared_ptr<Buffer> scratch = arena.reserve(device, plan.bytes);
  for (Op& op : ops_) resolve_scratch(op, plan, scratch);

  const Throughput throughput = device.throughput(program.precision());
  for (size_t first = 0, end = 0; first < ops_.size(); first = end) {
    double seconds = 0;
    for (; end < ops_.size(); ++end) {
      const double op_seconds = pinna::estimated_seconds(cost_of(ops_[end]), throughput);
      if (end > first && seconds + op_seconds > slice_seconds) break;
      seconds += op_seconds;
    }
    slices_.push_back(device.compile(std::span(ops_).subspan(first, end - first), program.precision(), stop));
    estimated_seconds_ += seconds;
  }
}

void CompiledProgram::run_slice(size_t index, const std::atomic<bool>& stop) { device_->run(*slices_.at(index), stop); }

void CompiledProgram::run() {
  static const std::atomic<bool> never = false;
  for (size_t index = 0; index < slices_.size(); ++index) run_slice(index, never);
}

}  // namespace pinna
