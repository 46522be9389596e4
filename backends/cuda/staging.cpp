#include "backends/cuda/staging.h"

#include <algorithm>
#include <cstring>

#include "compute/tensor.h"
#include "core/integers.h"

namespace pinna::cuda {

Staging::Staging(const Gpu& gpu) : gpu_(gpu) {
  const Gpu::Scope scope(gpu);
  const Driver& driver = gpu.driver;
  memory_ = gpu.own("pin host memory", driver.cuMemFreeHost, driver.cuMemHostAlloc, segments * segment_bytes, 0);
  for (Owned<CUevent>& event : emptied_) {
    event = gpu.own("make an event", driver.cuEventDestroy, driver.cuEventCreate, CU_EVENT_DISABLE_TIMING);
  }
}

char* Staging::take(int64_t bytes) {
  if (used_ + bytes > segment_bytes) {
    const Driver& driver = gpu_.driver;
    driver.check(driver.cuEventRecord(emptied_.at(segment_).get(), gpu_.stream()), "record an event");
    segment_ = (segment_ + 1) % segments;
    used_ = 0;
    driver.check(driver.cuEventSynchronize(emptied_.at(segment_).get()), "finish a copy");
  }
  char* room = static_cast<char*>(memory_.get()) + segment_ * segment_bytes + used_;
  used_ += round_up(bytes, Buffer::alignment);
  return room;
}

void Staging::upload(const void* from, CUdeviceptr to, int64_t bytes) {
  // In quarters at least, so that the copy engine moves one piece while the next is being staged.
  const int64_t piece = std::clamp(round_up(bytes / 4, Buffer::alignment), min_piece_bytes, segment_bytes);
  for (int64_t done = 0; done < bytes; done += piece) {
    const int64_t count = std::min(piece, bytes - done);
    char* room = take(count);
    std::memcpy(room, static_cast<const char*>(from) + done, count);
    gpu_.driver.check(gpu_.driver.cuMemcpyHtoDAsync(to + done, room, count, gpu_.stream()), "copy to the GPU");
  }
}

void Staging::download(CUdeviceptr from, void* to, int64_t bytes) {
  if (bytes == 0) gpu_.wait();
  for (int64_t done = 0; done < bytes; done += segment_bytes) {
    const int64_t count = std::min(segment_bytes, bytes - done);
    char* room = take(count);
    gpu_.driver.check(gpu_.driver.cuMemcpyDtoHAsync(room, from + done, count, gpu_.stream()), "copy from the GPU");
    gpu_.wait();
    std::memcpy(static_cast<char*>(to) + done, room, count);
  }
}

}  // namespace pinna::cuda
