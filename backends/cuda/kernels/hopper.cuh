// Wrappers for the Tensor Memory Accelerator (TMA), mbarriers and thread-block clusters, for Hopper and later GPUs.
#pragma once

#include "backends/cuda/kernels/mma.cuh"

#if __CUDA_ARCH__ >= 900

namespace pinna::cuda {

// Returns true in exactly one lane of a converged warp, always the same one. Unlike a test of the lane index, this
// tells the compiler that a single lane runs the code, which halves the cost of issuing a TMA instruction.
PINNA_INLINE bool elect_one() {
  uint32_t chosen = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(chosen));
  return chosen != 0;
}

// An mbarrier in shared memory. A phase completes when all expected threads have arrived and all the bytes that were
// announced with arrive_expect_tx have been written.
class Mbarrier {
 public:
  PINNA_INLINE void initialise(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }

  PINNA_INLINE void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory"); }

  PINNA_INLINE void arrive_expect_tx(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }

  // Arrives at the mbarrier that has this one's address in the cluster's block number `rank`.
  PINNA_INLINE void arrive_remote(int rank) {
    asm volatile(
        "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::
            "r"(address()),
        "r"(rank)
        : "memory");
  }

  // Waits until the latest phase with this parity has completed. On a fresh mbarrier, parity 1 returns at once.
  PINNA_INLINE void wait(int parity) {
    uint32_t ended = 0;
    while (ended == 0) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                   : "=r"(ended)
                   : "r"(address()), "r"(parity)
                   : "memory");
    }
  }

  PINNA_INLINE uint32_t address() const { return shared_address(&state_); }

 private:
  uint64_t state_;
};

// Makes this thread's writes to shared memory visible to TMA.
PINNA_INLINE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Makes newly initialised mbarriers visible to TMA and to the other blocks of the cluster.
PINNA_INLINE void fence_barrier_init() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  fence_async_proxy();
}

// Synchronises the cluster's threads without ordering memory, so it need not wait for this thread's stores.
PINNA_INLINE void cluster_sync_relaxed() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// Stores to the address `to` in the shared memory of the cluster's first block, and counts the bytes towards that
// block's copy of `barrier`.
PINNA_INLINE void send_to_first_block(const float* to, float2 values, const Mbarrier& barrier) {
  asm volatile(
      "{ .reg .b32 to, twin; mapa.shared::cluster.u32 to, %0, 0; mapa.shared::cluster.u32 twin, %1, 0;"
      " st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [to], {%2, %3}, [twin]; }" ::"r"(
          shared_address(to)),
      "r"(barrier.address()), "f"(values.x), "f"(values.y)
      : "memory");
}

PINNA_INLINE void send_to_first_block(const float4* to, float4 values, const Mbarrier& barrier) {
  asm volatile(
      "{ .reg .b32 to, twin; mapa.shared::cluster.u32 to, %0, 0; mapa.shared::cluster.u32 twin, %1, 0;"
      " st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [to], {%2, %3, %4, %5}, [twin]; }" ::"r"(
          shared_address(to)),
      "r"(barrier.address()), "f"(values.x), "f"(values.y), "f"(values.z), "f"(values.w)
      : "memory");
}

// GeForce 50 implements a copy to `shared::cluster` as a call into the driver, which then reserves gigabytes of video
// memory for that call's stacks. `shared::cta` needs CUDA 12.8, as compiling for that GPU does.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define PINNA_OWN_SHARED "shared::cta"
#else
#define PINNA_OWN_SHARED "shared::cluster"
#endif

// Starts a TMA load of contiguous bytes into this block's shared memory.
PINNA_INLINE void tma_load_bytes(void* to, const void* from, int bytes, const Mbarrier& barrier) {
  asm volatile("cp.async.bulk." PINNA_OWN_SHARED
               ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(shared_address(to)),
               "l"(from), "r"(bytes), "r"(barrier.address())
               : "memory");
}

// Commits this thread's TMA stores and waits until they have read their shared memory, which may then be reused.
PINNA_INLINE void tma_store_wait() {
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

struct TmaCoordinates {
  int col;
  int row;
  int sequence;
};

PINNA_INLINE void prefetch_tensor_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// Tells L2 how long to keep what a load brings in.
struct L2Policy {
  uint64_t bits;

  // A load without a hint has this policy. Despite its name, evict_normal differs from it, and can slow a GEMM down.
  PINNA_INLINE static L2Policy unchanged() {
    L2Policy policy;
    asm("createpolicy.fractional.L2::evict_unchanged.b64 %0;" : "=l"(policy.bits));
    return policy;
  }

  PINNA_INLINE static L2Policy evict_first() {
    L2Policy policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy.bits));
    return policy;
  }
};

// Starts a TMA load of one box of a tensor. Elements outside the tensor arrive as zeros.
PINNA_INLINE void tma_load(void* to, const TensorMap& map, TmaCoordinates at, const Mbarrier& barrier,
                           L2Policy policy = L2Policy::unchanged()) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(at.col), "r"(at.row), "r"(at.sequence), "r"(barrier.address()), "l"(policy.bits)
      : "memory");
}

// Starts a TMA load that delivers the box to the same address and mbarrier in each block of the cluster whose bit is
// set in `receivers`.
PINNA_INLINE void tma_load_multicast(void* to, const TensorMap& map, TmaCoordinates at, const Mbarrier& barrier,
                                     L2Policy policy, uint16_t receivers) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(shared_address(to)),
      "l"(&map), "r"(at.col), "r"(at.row), "r"(at.sequence), "r"(barrier.address()), "h"(receivers), "l"(policy.bits)
      : "memory");
}

// Starts a TMA store of one box. Elements outside the tensor are not written.
PINNA_INLINE void tma_store(const TensorMap& map, TmaCoordinates at, const void* from) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
               "r"(at.col), "r"(at.row), "r"(at.sequence), "r"(shared_address(from))
               : "memory");
}

// The same, but adds the box to the tensor. L2 does the additions, so the old values never travel to the SM.
PINNA_INLINE void tma_add(const TensorMap& map, TmaCoordinates at, const void* from) {
  asm volatile(
      "cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.tile.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
      "r"(at.col), "r"(at.row), "r"(at.sequence), "r"(shared_address(from))
      : "memory");
}

// Stores four 8 x 8 f16 matrices to shared memory, with the addressing of ldmatrix.
PINNA_INLINE void stmatrix(char* row, uint4 matrices) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
               "r"(matrices.x), "r"(matrices.y), "r"(matrices.z), "r"(matrices.w)
               : "memory");
}

}  // namespace pinna::cuda

#endif
