// Helpers for every kernel: programmatic dependent launch, loads and stores of any element type, and reductions.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "backends/cuda/kernels/arguments.h"
#include "backends/cuda/kernels/shared_memory.h"

#define PINNA_INLINE __device__ __forceinline__
#define PINNA_KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

namespace pinna::cuda {

inline constexpr unsigned whole_warp = 0xffffffffU;
inline constexpr float log2_e = 1.4426950408889634F;

PINNA_INLINE int lane_index() { return threadIdx.x % warp_size; }
// The shuffle tells the compiler that the index is the same in all lanes, so it can use uniform registers and branches.
PINNA_INLINE int warp_index() { return __shfl_sync(whole_warp, threadIdx.x / warp_size, 0); }

PINNA_INLINE char* dynamic_shared() {
  extern __shared__ __align__(1024) char memory[];
  return memory;
}

// ---- Programmatic dependent launch (PDL). From Hopper on, a kernel may start while earlier ones still run. It must
// call pdl_wait() before it writes global memory, and before it reads anything but weights and the tensors that the
// host has passed to Plan::read_before_wait. On older GPUs these functions do nothing.

// Allows the next kernel to start once every block of this one has called this function or exited.
PINNA_INLINE void pdl_launch_dependents() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Waits until the earlier kernels have finished and their writes are visible.
PINNA_INLINE void pdl_wait() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// A kernel that has nothing to prefetch calls this first.
PINNA_INLINE void pdl_launch_and_wait() {
  pdl_launch_dependents();
  pdl_wait();
}

PINNA_INLINE void prefetch_l2(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// ---- Indices

struct Quotient {
  int whole;
  int remainder;
};

// `number` must not be negative.
PINNA_INLINE Quotient divide(int number, const Divisor& divisor) {
  const int whole = (__umulhi(number, divisor.multiplier) + number) >> divisor.shift;
  return {whole, number - whole * divisor.value};
}

// Returns a sequence's count less `offset`, clamped to between 0 and `frames`, or `absent` if there are no counts. A
// kernel may call this before pdl_wait().
PINNA_INLINE int count_of(const FrameCounts& counts, int64_t sequence, int frames, int absent, int offset = 0) {
  if (counts.counts.data == nullptr) return absent;
  if (!counts.are_constant) pdl_wait();
  return min(max(*counts.counts[sequence], offset) - offset, frames);
}

PINNA_INLINE int length_of(const FrameCounts& lengths, int64_t sequence, int frames) {
  return count_of(lengths, sequence, frames, frames);
}

// ---- Elements

PINNA_INLINE int size_of(Element type) { return type == Element::f32 ? 4 : 2; }

template <class T>
PINNA_INLINE T* row_of(const View& view, int64_t row) {
  return static_cast<T*>(view.data) + row * view.stride;
}

PINNA_INLINE char* address_of(const View& view, int64_t row, int col) {
  return static_cast<char*>(view.data) + (row * view.stride + col) * size_of(view.type);
}

PINNA_INLINE float half_to_float(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }

PINNA_INLINE uint32_t pack_halves(float low, float high) {
  const __half2 pair = __floats2half2_rn(low, high);
  return reinterpret_cast<const uint32_t&>(pair);
}

PINNA_INLINE float load(const void* data, Element type, int64_t index) {
  if (type == Element::f32) return static_cast<const float*>(data)[index];
  const uint16_t bits = static_cast<const uint16_t*>(data)[index];
  return type == Element::f16 ? half_to_float(bits) : __uint_as_float(uint32_t{bits} << 16);
}

PINNA_INLINE void store(void* data, Element type, int64_t index, float value) {
  if (type == Element::f32) {
    static_cast<float*>(data)[index] = value;
  } else {
    static_cast<uint16_t*>(data)[index] =
        type == Element::f16 ? __half_as_ushort(__float2half_rn(value)) : __bfloat16_as_ushort(__float2bfloat16(value));
  }
}

PINNA_INLINE float load(const View& view, int64_t row, int col) {
  return load(view.data, view.type, row * view.stride + col);
}

PINNA_INLINE void store(const View& view, int64_t row, int col, float value) {
  store(view.data, view.type, row * view.stride + col, value);
}

// ---- Reductions. Every thread receives the result. The order of operations is fixed, so results repeat exactly.

struct Sum {
  template <class T>
  PINNA_INLINE T operator()(T a, T b) const {
    return a + b;
  }
};

// Unlike fmaxf, this maximum is NaN if either operand is.
struct Max {
  PINNA_INLINE float operator()(float a, float b) const {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a > b || a != a ? a : b;
#endif
  }
  PINNA_INLINE uint64_t operator()(uint64_t a, uint64_t b) const { return a > b ? a : b; }
};

template <int Lanes = warp_size, class T, class Combine>
PINNA_INLINE T reduce_lanes(T value, Combine combine, unsigned members = whole_warp) {
#pragma unroll
  for (int step = Lanes / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(members, value, step));
  return value;
}

// Reduces over a one-dimensional thread block that consists of whole warps.
template <class T, class Combine>
PINNA_INLINE T reduce_block(T value, Combine combine, T neutral) {
  __shared__ T of_warp[warp_size];
  value = reduce_lanes(value, combine);
  __syncthreads();
  if (lane_index() == 0) of_warp[threadIdx.x / warp_size] = value;
  __syncthreads();
  return reduce_lanes(lane_index() < blockDim.x / warp_size ? of_warp[lane_index()] : neutral, combine);
}

// Computes 2^x with one instruction, which flushes subnormal results to zero.
PINNA_INLINE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Returns what a softmax subtracts before exp. That is the maximum, or 0 in a fully masked row, where subtracting minus
// infinity would give NaNs.
PINNA_INLINE float softmax_shift(float max) { return max == -INFINITY ? 0 : max; }

// Returns the partial softmax sum, rescaled from its own maximum to `max`.
PINNA_INLINE float rescale_sum(LogSum part, float max) { return part.sum * expf(part.max - softmax_shift(max)); }

PINNA_INLINE LogSum reduce_block(LogSum part) {
  const float max = reduce_block(part.max, Max{}, -INFINITY);
  return {max, reduce_block(rescale_sum(part, max), Sum{}, 0.0F)};
}

PINNA_INLINE float log_softmax(float logit, LogSum total) { return (logit - total.max) - logf(total.sum); }

}  // namespace pinna::cuda
