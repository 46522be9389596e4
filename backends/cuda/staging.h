// A ring of pinned host memory, through which every transfer goes so that the copy engine can run behind the caller.
#pragma once

#include <array>
#include <cstdint>

#include "backends/cuda/gpu.h"

namespace pinna::cuda {

class Staging {
 public:
  explicit Staging(const Gpu& gpu);

  // `from` is free again on return.
  void upload(const void* from, CUdeviceptr to, int64_t bytes);
  // Waits for all earlier work.
  void download(CUdeviceptr from, void* to, int64_t bytes);

 private:
  static constexpr int64_t segment_bytes = 2 << 20;
  static constexpr int64_t min_piece_bytes = 128 << 10;
  static constexpr int segments = 4;

  // Room for up to a segment, which no pending copy uses.
  char* take(int64_t bytes);

  const Gpu& gpu_;
  Owned<void*> memory_;
  std::array<Owned<CUevent>, segments> emptied_;
  int segment_ = 0;
  int64_t used_ = 0;
};

}  // namespace pinna::cuda
