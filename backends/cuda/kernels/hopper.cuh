// The copy engine (TMA), its barriers and clusters, from Hopper on.
#pragma once

#include "backends/cuda/kernels/tensor_core.cuh"

#if __CUDA_ARCH__ >= 900

namespace pinna::cuda {

// Always the same one of a whole warp. Unlike a test of the lane's index, it tells the compiler that there is only one,
// which halves the cost of an instruction to the copy engine.
PINNA_INLINE bool is_chosen_lane() {
  uint32_t chosen = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(chosen));
  return chosen != 0;
}

// An mbarrier in shared memory. A phase ends when its arrivals and its announced bytes are all in.
class Barrier {
 public:
  PINNA_INLINE void initialise(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }

  PINNA_INLINE void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory"); }

  PINNA_INLINE void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }

  // At this barrier's twin in a block of the cluster.
  PINNA_INLINE void arrive_in(int rank) {
    asm volatile(
        "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::
            "r"(address()),
        "r"(rank)
        : "memory");
  }

  // Waits for the end of the latest phase whose number has this parity. Phase -1 has always ended.
  PINNA_INLINE void await(int parity) {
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

// Makes this thread's writes to shared memory visible to the copy engine.
PINNA_INLINE void publish_to_copy_engine() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

PINNA_INLINE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  publish_to_copy_engine();
}

// For a meeting that orders no memory, and so need not wait for this thread's stores.
PINNA_INLINE void meet_cluster() { asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory"); }

// Stores at the twin of `to` in the cluster's first block, and counts the bytes at the barrier's twin.
PINNA_INLINE void send_to_first_block(const float* to, float2 values, const Barrier& barrier) {
  asm volatile(
      "{ .reg .b32 to, twin; mapa.shared::cluster.u32 to, %0, 0; mapa.shared::cluster.u32 twin, %1, 0;"
      " st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [to], {%2, %3}, [twin]; }" ::"r"(
          shared_address(to)),
      "r"(barrier.address()), "f"(values.x), "f"(values.y)
      : "memory");
}

PINNA_INLINE void start_bulk_load(void* to, const void* from, int bytes, const Barrier& barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   shared_address(to)),
               "l"(from), "r"(bytes), "r"(barrier.address())
               : "memory");
}

// Waits until this thread's bulk stores have read their shared memory.
PINNA_INLINE void await_bulk_stores() {
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

struct Corner {
  int col;
  int row;
  int sequence;
};

PINNA_INLINE void prefetch_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" ::"l"(&map)); }

// The tile arrives swizzled, with zeros where it reaches past the tensor.
PINNA_INLINE void start_tile_load(void* to, const TensorMap& map, Corner at, const Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];" ::
          "r"(shared_address(to)),
      "l"(&map), "r"(at.col), "r"(at.row), "r"(at.sequence), "r"(barrier.address())
      : "memory");
}

// The same, to that address and barrier in each of the cluster's blocks that has a bit in `receivers`.
PINNA_INLINE void start_tile_broadcast(void* to, const TensorMap& map, Corner at, const Barrier& barrier,
                                       uint16_t receivers) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(at.col), "r"(at.row), "r"(at.sequence), "r"(barrier.address()), "h"(receivers)
      : "memory");
}

// What reaches past the tensor is left out.
PINNA_INLINE void start_tile_store(const TensorMap& map, Corner at, const void* from) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
               "r"(at.col), "r"(at.row), "r"(at.sequence), "r"(shared_address(from))
               : "memory");
}

// The reverse of load_matrices.
PINNA_INLINE void store_matrices(char* row, uint4 matrices) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
               "r"(matrices.x), "r"(matrices.y), "r"(matrices.z), "r"(matrices.w)
               : "memory");
}

}  // namespace pinna::cuda

#endif
