// Record once, replay: a Program is a checked list of ops, and a CompiledProgram is its slices on a device.
#pragma once

#include <vector>

#include "compute/device.h"

namespace pinna {

class Program {
 public:
  explicit Program(Precision precision) : precision_(precision) {}

  // A dense tensor that has memory only from its first use in the program to its last.
  Tensor scratch(DType type, int64_t rows, int64_t cols);

  // Fails as `invalid_argument`, naming the op and the shapes that disagree. An op without rows is dropped.
  void add(Op op);

  Precision precision() const { return precision_; }
  const std::vector<Op>& ops() const { return ops_; }
  const std::vector<int64_t>& scratch_bytes() const { return scratch_bytes_; }

 private:
  Precision precision_;
  std::vector<Op> ops_;
  std::vector<int64_t> scratch_bytes_;
};

// Scratch memory for programs that never run between one another's slices.
class ScratchArena {
 public:
  // Programs that were compiled before the arena grew keep its old buffer, so compile the largest first.
  std::shared_ptr<Buffer> reserve(Device& device, int64_t bytes);

 private:
  std::shared_ptr<Buffer> buffer_;
};

class CompiledProgram {
 public:
  // Plans the scratch into `arena`, and cuts the ops into slices that are estimated to take `slice_seconds` at most.
  // An op is never cut, and a program without ops has no slices.
  CompiledProgram(Device& device, const Program& program, ScratchArena& arena, double slice_seconds,
                  const std::stop_token& stop = {});

  size_t slice_count() const { return slices_.size(); }
  // Starts a slice, as Device::run does.
  void run_slice(size_t index, const std::atomic<bool>& stop);
  // Starts every slice.
  void run();

  double estimated_seconds() const { return estimated_seconds_; }
  // With their scratch resolved.
  const std::vector<Op>& ops() const { return ops_; }

 private:
  Device* device_;
  std::vector<Op> ops_;
  std::vector<std::unique_ptr<Executable>> slices_;
  double estimated_seconds_ = 0;
};

}  // namespace pinna
