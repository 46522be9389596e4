// Ops are recorded once and replayed many times. A Program is a checked list of ops. A CompiledProgram holds those ops
// ready to run on a device, cut into time slices so that other work can use the device in between.
#pragma once

#include <vector>

#include "compute/device.h"

namespace pinna {

class Program {
 public:
  explicit Program(Precision precision) : precision_(precision) {}

  // Returns a dense temporary tensor, which has memory only from the first op that uses it to the last.
  Tensor scratch(DType type, int64_t rows, int64_t cols);

  // Appends an op, or fails as `invalid_argument` with the shapes that disagree. An op without rows is dropped.
  void add(Op op);

  // Replaces all ops without checking the new ones. This is for lowering, whose ops follow from checked ones.
  void replace_ops(std::vector<Op> ops) { ops_ = std::move(ops); }

  Precision precision() const { return precision_; }
  const std::vector<Op>& ops() const { return ops_; }
  const std::vector<int64_t>& scratch_bytes() const { return scratch_bytes_; }

 private:
  Precision precision_;
  std::vector<Op> ops_;
  std::vector<int64_t> scratch_bytes_;
};

// Memory for the scratch tensors of several programs. They overwrite one another's scratch, so one of these programs
// must finish before another starts.
class ScratchArena {
 public:
  // Returns a buffer of at least `bytes`. Programs that were compiled before the arena grew keep its old buffer alive,
  // so compiling the largest program first saves memory.
  std::shared_ptr<Buffer> reserve(Device& device, int64_t bytes);

 private:
  std::shared_ptr<Buffer> buffer_;
};

class CompiledProgram {
 public:
  // Lowers the ops for the device, places the scratch tensors in `arena`, and groups the ops into slices that are
  // estimated to take `slice_seconds` at most. A longer op gets a slice to itself, and a program without ops has no
  // slices. The caller needs no DeviceLock, but must have the arena to itself.
  CompiledProgram(Device& device, const Program& program, ScratchArena& arena, double slice_seconds,
                  const std::stop_token& stop = {});

  size_t slice_count() const { return slices_.size(); }
  // Starts one slice with Device::run. On a GPU the call returns before the slice has finished.
  void run_slice(size_t index, const std::atomic<bool>& stop);
  // Starts all slices in order, with no way to stop them.
  void run();

  double estimated_seconds() const { return estimated_seconds_; }
  // Returns the ops as the device runs them: lowered, and with views of the arena as their scratch tensors.
  const std::vector<Op>& ops() const { return ops_; }

 private:
  Device* device_;
  std::vector<Op> ops_;
  std::vector<std::unique_ptr<Executable>> slices_;
  double estimated_seconds_ = 0;
};

}  // namespace pinna
