#include "backends/cuda/staging.h"

#include <algorithm>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "compute/tensor.h"
#include "core/integers.h"

namespace pinna::cuda {

namespace {

// Copies with non-temporal stores where the CPU has them. Only the GPU reads the result, and ordinary stores, which
// fetch each cache line first, are a third slower.
void copy_to_pinned(char* to, const char* from, int64_t bytes) {
  int64_t done = 0;
#ifdef __SSE2__
  constexpr int64_t vector = sizeof(__m128i);
  for (; done + vector <= bytes; done += vector) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

Staging::Staging(const Gpu& gpu) : gpu_(gpu) {
  const Gpu::Scope scope(gpu);
  const Driver& driver = gpu.driver;
  memory_ = gpu.own("pin host memory", driver.cuMemFreeHost, driver.cuMemHostAlloc, segments * segment_bytes, 0);
  for (Owned<CUevent>& event : segment_done_) {
    event = gpu.make_event();
  }
}

char* Staging::reserve(int64_t bytes) {
  if (used_ + bytes > segment_bytes) {
    const Driver& driver = gpu_.driver;
    driver.check(driver.cuEventRecord(segment_done_.at(segment_).get(), gpu_.stream()), "record an event");
    segment_ = (segment_ + 1) % segments;
    used_ = 0;
    gpu_.wait_for(segment_done_.at(segment_).get(), GpuWait::for_earlier);
  }
  char* room = static_cast<char*>(memory_.get()) + segment_ * segment_bytes + used_;
  used_ += round_up(bytes, Buffer::alignment);
  return room;
}

void Staging::upload(const void* from, CUdeviceptr to, int64_t bytes) {
  // A large upload goes in about four pieces or more, so that the GPU's DMA engine moves one piece while the CPU stages
  // the next.
  const int64_t piece = std::clamp(round_up(bytes / 4, Buffer::alignment), min_piece_bytes, segment_bytes);
  for (int64_t done = 0; done < bytes; done += piece) {
    const int64_t count = std::min(piece, bytes - done);
    char* room = reserve(count);
    copy_to_pinned(room, static_cast<const char*>(from) + done, count);
    gpu_.driver.check(gpu_.driver.cuMemcpyHtoDAsync(to + done, room, count, gpu_.stream()), "copy to the GPU");
  }
}

void Staging::download(CUdeviceptr from, void* to, int64_t bytes) {
  if (bytes == 0) gpu_.wait();
  for (int64_t done = 0; done < bytes; done += segment_bytes) {
    const int64_t count = std::min(segment_bytes, bytes - done);
    char* room = reserve(count);
    gpu_.driver.check(gpu_.driver.cuMemcpyDtoHAsync(room, from + done, count, gpu_.stream()), "copy from the GPU");
    gpu_.wait();
    std::memcpy(static_cast<char*>(to) + done, room, count);
  }
}

}  // namespace pinna::cuda
