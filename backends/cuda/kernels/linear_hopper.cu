// Linear on wgmma. A block stays on its multiprocessor and takes one tile after another. Its last warp keeps a ring of
// stages filled through the copy engine, and in a cluster loads its share of the weights for both blocks. One or two
// warpgroups multiply 64 rows each. f16 results leave through the copy engine too, while the next tile is under way.
// Bound by the tensor cores; the widths are those with which 1500 rows fill the GPU evenly.
#include "backends/cuda/kernels/fragment_epilogue.cuh"
#include "backends/cuda/kernels/warpgroup.cuh"

namespace pinna::cuda {
namespace {

using Arguments = HopperLinearArguments;

PINNA_INLINE int consumer_warps() { return blockDim.x / warp_size - 1; }
PINNA_INLINE int tile_rows() { return consumer_warps() * 16; }

// Shared memory holds the stages, a kilobyte of barriers, and for each warp a bias and, for f16, 16 padded rows.
template <int Cols>
class Ring {
 public:
  PINNA_INLINE explicit Ring(int stages) : stages_(stages) {}

  PINNA_INLINE static int stage_bytes() { return (tile_rows() + Cols) * tile_row_bytes; }
  PINNA_INLINE char* x() const { return dynamic_shared() + stage_ * stage_bytes(); }
  PINNA_INLINE char* weights() const { return x() + tile_rows() * tile_row_bytes; }
  PINNA_INLINE Barrier& full() const { return barriers()[2 * stage_]; }
  PINNA_INLINE Barrier& free() const { return barriers()[2 * stage_ + 1]; }
  PINNA_INLINE int parity() const { return parity_; }
  PINNA_INLINE char* end() const { return reinterpret_cast<char*>(barriers()) + 1024; }

  PINNA_INLINE void advance() {
    if (++stage_ < stages_) return;
    stage_ = 0;
    parity_ ^= 1;
  }

 private:
  PINNA_INLINE Barrier* barriers() const {
    return reinterpret_cast<Barrier*>(dynamic_shared() + stages_ * stage_bytes());
  }

  int stages_;
  int stage_ = 0;
  int parity_ = 0;
};

// Calls visit(corner) for the block's tiles. Neighbours share the larger operand, so that it is read from memory once.
template <int Cols, class Visit>
PINNA_INLINE void for_each_tile(const Arguments& op, Visit visit) {
  const bool across = op.epilogue.rows > op.epilogue.cols;
  const int rank = blockIdx.x % op.cluster;
  for (int index = blockIdx.x / op.cluster; index < op.row_tiles * op.col_tiles; index += gridDim.x / op.cluster) {
    const int row = across ? index / op.col_tiles : index % op.row_tiles;
    const int col = across ? index % op.col_tiles : index / op.row_tiles;
    visit(Patch{(row * op.cluster + rank) * tile_rows(), col * Cols});
  }
}

template <int Cols>
PINNA_INLINE void produce(const Arguments& op) {
  Ring<Cols> ring(op.stages);
  const int share = blockIdx.x % op.cluster * (Cols / op.cluster);
  bool first = true;
  for_each_tile<Cols>(op, [&](Patch tile) {
    if (first) {
      for (int step = 0; step < min(op.steps, op.stages); ++step)
        prefetch_tile(op.weights, {step * depth_step, tile.col + share});
      await_earlier_kernels();
    }
    for (int step = 0; step < op.steps; ++step, ring.advance()) {
      const Corner weights{step * depth_step, tile.col + share};
      ring.free().await(ring.parity() ^ 1);
      ring.full().arrive_expecting(ring.stage_bytes());
      start_tile_load(ring.x(), op.x, {step * depth_step, tile.row}, ring.full());
      if (op.cluster == 1) {
        start_tile_load(ring.weights(), op.weights, weights, ring.full());
      } else {
        start_tile_broadcast(ring.weights() + share * tile_row_bytes, op.weights, weights, ring.full(), op.cluster);
      }
    }
    first = false;
  });
  prefetch_share(op.next);
}

// `meanwhile` is called once the first products have started.
template <int Cols, class Meanwhile>
PINNA_INLINE void multiply_tile(const Arguments& op, Ring<Cols>& ring, int warp, float (&sums)[Cols / 8][4],
                                Meanwhile meanwhile) {
  const auto start = [&](bool add) {
    ring.full().await(ring.parity());
    start_tile_product(sums, ring.x() + warp / warpgroup_warps * warpgroup_tile_bytes, ring.weights(), add);
    Barrier* used = &ring.free();
    ring.advance();
    return used;
  };
  const auto release = [&](Barrier* used) {
    if (lane_index() < op.cluster) used->arrive_in(lane_index());
  };
  Barrier* used = start(false);
  meanwhile();
  for (int step = 1; step < op.steps; ++step) {
    Barrier* next = start(true);
    await_products<1>();
    release(used);
    used = next;
  }
  await_products();
  pin(sums);
  release(used);
}

template <int Cols>
PINNA_INLINE void stage_bias(const Epilogue& epilogue, int first_col, float* bias) {
  __syncwarp();
  for (int col = lane_index() * 4; col < Cols; col += warp_size * 4) {
    if (epilogue.bias.data != nullptr && first_col + col < epilogue.cols) {
      start_copy(bias + col, row_of<float>(epilogue.bias, 0) + first_col + col);
    } else {
      *reinterpret_cast<float4*>(bias + col) = {};
    }
  }
  close_copy_group();
}

// Lane i sends row i, whose target it has.
template <int Cols>
PINNA_INLINE void send_halves(const float (&sums)[Cols / 8][4], char* rows, const HalfRow& target, int first_col,
                              int cols) {
  char* row = rows + lane_index() % 16 * (Cols + Arguments::row_padding) * sizeof(__half);
  await_bulk_stores();
  __syncwarp();
#pragma unroll
  for (int pair = 0; pair < Cols / 16; ++pair) {
    const uint4 packed = pack_fragments(sums[2 * pair], sums[2 * pair + 1]);
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     shared_address(row + pair * 32 + lane_index() / 16 * 16)),
                 "r"(packed.x), "r"(packed.y), "r"(packed.z), "r"(packed.w)
                 : "memory");
  }
  publish_to_copy_engine();
  __syncwarp();
  const int end = lane_index() < 16 ? min(first_col + Cols, cols) : 0;
  for (int col = first_col; col < end; col = target.run_end(col)) {
    if (__half* to = target.at(col)) {
      start_bulk_store(to, row + (col - first_col) * sizeof(__half),
                       (min(end, target.run_end(col)) - col) * sizeof(__half));
    }
  }
  __syncwarp();
}

// A warp's 16 rows of f32 results in shared memory, where the residual waits for them. Lane i moves row i.
template <int Cols>
class FloatRows {
 public:
  PINNA_INLINE FloatRows(const Epilogue& epilogue, float* rows) : epilogue_(epilogue), rows_(rows) {
    if (lane_index() == 0) arrival().initialise(1), publish_barriers();
    __syncwarp();
  }

  PINNA_INLINE void start_residual(Patch patch) {
    await_bulk_stores();
    if (epilogue_.residual.data == nullptr) return;
    if (lane_index() == 0) arrival().arrive_expecting(max(0, min(16, epilogue_.rows - patch.row)) * row_bytes(patch));
    if (!has_row(patch)) return;
    const float* from = row_of<float>(epilogue_.residual, (patch.row + lane_index()) % epilogue_.residual_rows);
    start_bulk_load(rows_ + lane_index() * pitch, from + patch.col, row_bytes(patch), arrival());
  }

  PINNA_INLINE void send(const float (&sums)[Cols / 8][4], Patch patch) {
    const bool has_residual = epilogue_.residual.data != nullptr;
    if (has_residual) arrival().await(round_++ % 2);
#pragma unroll
    for (int i = 0; i < Cols / 4; ++i) {
      auto& pair = *reinterpret_cast<float2*>(rows_ + (fragment_row() + i % 2 * 8) * pitch + i / 2 * 8 + fragment_col());
      const float2 residual = has_residual ? pair : float2{};
      pair = {sums[i / 2][i % 2 * 2] + residual.x, sums[i / 2][i % 2 * 2 + 1] + residual.y};
    }
    publish_to_copy_engine();
    __syncwarp();
    if (has_row(patch)) {
      start_bulk_store(row_of<float>(epilogue_.out, patch.row + lane_index()) + patch.col, rows_ + lane_index() * pitch, row_bytes(patch));
    }
  }

 private:
  static constexpr int pitch = Cols + Arguments::row_padding;

  // In the padding of the first row.
  PINNA_INLINE Barrier& arrival() const { return *reinterpret_cast<Barrier*>(rows_ + Cols); }
  PINNA_INLINE bool has_row(Patch patch) const { return lane_index() < min(16, epilogue_.rows - patch.row); }
  PINNA_INLINE int row_bytes(Patch patch) const { return min(Cols, epilogue_.cols - patch.col) * sizeof(float); }

  const Epilogue& epilogue_;
  float* rows_;
  int round_ = 0;
};

template <int Cols, Element Result>
PINNA_INLINE void consume(const Arguments& op, int warp) {
  constexpr int warp_bytes = Cols * sizeof(float) + 16 * (Cols + Arguments::row_padding) * (Result == Element::f16 ? 2 : 4);
  const Epilogue& epilogue = op.epilogue;
  Ring<Cols> ring(op.stages);
  auto* bias = reinterpret_cast<float*>(ring.end() + warp * warp_bytes);
  float sums[Cols / 8][4];
  int round = 0;  // TEMPORARY
  const auto compute = [&](Patch tile, auto meanwhile) {
    stage_bias<Cols>(epilogue, tile.col, bias);
    multiply_tile(op, ring, warp, sums, [&] { if (round == 0) stamp(op.next, 3); meanwhile(); });
    stamp(op.next, round++ == 0 ? 4 : 6);
    await_copies();
    __syncwarp();
    add_bias_and_activate(sums, bias, Cols, epilogue.form);
  };
  stamp(op.next, 1);
  await_earlier_kernels();
  stamp(op.next, 2);
  if constexpr (Result == Element::f32) {
    FloatRows<Cols> rows(epilogue, bias + Cols);
    for_each_tile<Cols>(op, [&](Patch tile) {
      const Patch own{tile.row + warp * 16, tile.col};
      compute(tile, [&] { rows.start_residual(own), __syncwarp(); });
      rows.send(sums, own);
      if (round == 1) stamp(op.next, 5);
    });
  } else {
    for_each_tile<Cols>(op, [&](Patch tile) {
      const HalfRow target(epilogue, tile.row + warp * 16 + lane_index() % 16);
      compute(tile, [] {});
      send_halves<Cols>(sums, reinterpret_cast<char*>(bias + Cols), target, tile.col, epilogue.cols);
      if (round == 1) stamp(op.next, 5);
    });
  }
  await_bulk_stores();
  stamp(op.next, 7);
}

template <int Cols, Element Result>
PINNA_INLINE void linear_tiles(const Arguments& op) {
  release_next_kernel();
  stamp(op.next, 0);
  if (threadIdx.x == 0) {
    prefetch_map(op.x);
    prefetch_map(op.weights);
    for (Ring<Cols> ring(op.stages); ring.parity() == 0; ring.advance()) {
      ring.full().initialise(1);
      ring.free().initialise(consumer_warps() * op.cluster);
    }
    publish_barriers();
  }
  __syncthreads();
  if (op.cluster > 1) meet_cluster();
  const int warp = warp_index();
  if (warp < consumer_warps()) {
    consume<Cols, Result>(op, warp);
  } else if (lane_index() == 0) {
    produce<Cols>(op);
  }
  __syncwarp();
  // The other block still arrives at this one's barriers.
  if (op.cluster > 1) meet_cluster();
}

}  // namespace

#define PINNA_LINEAR_HOPPER(result, cols)         \
  PINNA_KERNEL(2 * warpgroup_size + warp_size, 1) \
  linear_hopper_##result##_##cols(const __grid_constant__ Arguments op) { linear_tiles<cols, Element::result>(op); }

PINNA_LINEAR_HOPPER(f32, 48)
PINNA_LINEAR_HOPPER(f32, 80)
PINNA_LINEAR_HOPPER(f32, 128)
PINNA_LINEAR_HOPPER(f16, 64)
PINNA_LINEAR_HOPPER(f16, 144)
PINNA_LINEAR_HOPPER(f16, 160)
PINNA_LINEAR_HOPPER(f16, 176)
PINNA_LINEAR_HOPPER(f16, 192)
PINNA_LINEAR_HOPPER(f16, 240)

}  // namespace pinna::cuda
