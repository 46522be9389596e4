// A ring of pinned host memory through which every transfer goes. Copies from pinned memory are asynchronous, so an
// upload continues after the call has returned. Only one thread at a time may use it.
#pragma once

#include <array>
#include <cstdint>

#include "backends/cuda/gpu.h"

namespace pinna::cuda {

class Staging {
 public:
  explicit Staging(const Gpu& gpu);

  // Starts a copy to the GPU. The caller may reuse `from` as soon as this returns.
  void upload(const void* from, CUdeviceptr to, int64_t bytes);
  // Waits for all earlier work on the stream, and copies from the GPU.
  void download(CUdeviceptr from, void* to, int64_t bytes);

 private:
  static constexpr int64_t segment_bytes = 2 << 20;
  static constexpr int64_t min_piece_bytes = 128 << 10;
  static constexpr int segments = 4;

  // Returns up to `segment_bytes` of the ring that no pending copy uses, and waits for such a copy if necessary.
  char* reserve(int64_t bytes);

  const Gpu& gpu_;
  Owned<void*> memory_;
  std::array<Owned<CUevent>, segments> segment_done_;
  int segment_ = 0;
  int64_t used_ = 0;
};

}  // namespace pinna::cuda
