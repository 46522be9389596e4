// Linear for a decoder's step. A block takes up to 8 rows and up to 48 outputs, whose weights it brings to shared
// memory as they are while the kernels before it still run. The weights are mma.sync's left operand; warps split the
// inputs, and both operands take them in the same shuffled order, so each lane reads 16 bytes at a time. Bound by
// memory for the vocabulary, and otherwise by the latency from the last kernel's end to this one's.
#include "backends/cuda/kernels/epilogue.cuh"
#include "backends/cuda/kernels/hopper.cuh"
#include "backends/cuda/kernels/warp_norm.cuh"
#include "backends/cuda/kernels/weights.cuh"

namespace pinna::cuda {
namespace {

using Arguments = FewRowsArguments;
constexpr int tile_cols = Arguments::tile_cols;
constexpr int chunk_bytes = Arguments::chunk * sizeof(__half);

// ---- The formats of weights. Each is one row in shared memory, and gives the lane's eight of a chunk as f16.

class HalfRow {
 public:
  PINNA_INLINE HalfRow(const Arguments&, const char* row, int first_chunk)
      : own_(reinterpret_cast<const uint4*>(row + first_chunk * chunk_bytes) + lane_index() % 4) {}
  PINNA_INLINE uint4 operator[](int chunk) const { return own_[chunk * chunk_bytes / sizeof(uint4)]; }

 private:
  const uint4* own_;
};

class ByteRow {
 public:
  PINNA_INLINE ByteRow(const Arguments& op, const char* row, int first_chunk) : row_(row, op.linear.weights.cols) {
    row_.values += first_chunk * Arguments::chunk + lane_index() % 4 * 8;
    row_.scales += first_chunk;
  }
  PINNA_INLINE uint4 operator[](int chunk) const { return row_.halves(chunk, 0); }

 private:
  QuantisedRow row_;
};

PINNA_INLINE int normed_pitch(const Arguments& op) { return op.depth * sizeof(__half) + Arguments::row_padding; }

// The block's weights, at the start of its shared memory.
class StagedWeights {
 public:
  PINNA_INLINE explicit StagedWeights(const Arguments& op) : op_(op) {
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0) {
      arrival().initialise(1);
      publish_barriers();
    }
    __syncthreads();
#endif
  }

  PINNA_INLINE void start(int first_col) {
    const WeightsView& weights = op_.linear.weights;
    const int count = min(op_.block_cols, weights.rows - first_col);
    const auto source = [&](int row) {
      return static_cast<const char*>(weights.values.data) + int64_t{first_col + row} * op_.row_bytes;
    };
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0) arrival().arrive_expecting(count * op_.row_bytes);
    const int warp = warp_index();
    if (is_chosen_lane()) {
      for (int row = warp; row < count; row += blockDim.x / warp_size) {
        start_bulk_load(dynamic_shared() + row * op_.pitch, source(row), op_.row_bytes, arrival());
      }
    }
    __syncwarp();
#else
#pragma unroll 4
    for (int offset = threadIdx.x * 16; offset < count * op_.row_bytes; offset += blockDim.x * 16) {
      start_copy(dynamic_shared() + offset + offset / op_.row_bytes * (op_.pitch - op_.row_bytes), source(0) + offset);
    }
    close_copy_group();
#endif
  }

  // Also a barrier for the block.
  PINNA_INLINE void await() {
#if __CUDA_ARCH__ >= 900
    arrival().await(round_++ % 2);
#else
    await_copies();
#endif
    __syncthreads();
  }

 private:
#if __CUDA_ARCH__ >= 900
  // In the padding of the first row.
  PINNA_INLINE Barrier& arrival() const { return *reinterpret_cast<Barrier*>(dynamic_shared() + op_.row_bytes); }

  int round_ = 0;
#endif
  const Arguments& op_;
};

// A block's rows, and where they are in shared memory: after the weights come any normed rows, and then scratch for
// the norm and later for the warps' sums.
struct Rows {
  int first;
  int count;
  char* normed;
  float* scratch;

  PINNA_INLINE Rows(const Arguments& op, bool has_norm)
      : first(blockIdx.x * Arguments::rows_per_block),
        count(min(Arguments::rows_per_block, op.linear.epilogue.rows - first)),
        normed(dynamic_shared() + op.block_cols * op.pitch),
        scratch(reinterpret_cast<float*>(normed + (has_norm ? count * normed_pitch(op) : 0))) {}
};

// ---- The ways to come by x. Each is made before the earlier kernels end, and prepare() is called after.

struct PlainInput {
  static constexpr bool has_norm = false;

  PINNA_INLINE PlainInput(const Arguments&, const Rows&) {}
  PINNA_INLINE void prepare(const Arguments&, const Rows&) const {}
};

// A warp takes a row.
struct WarpNorm {
  static constexpr bool has_norm = true;

  PINNA_INLINE WarpNorm(const Arguments& op, const Rows& rows) {
    for (int col = threadIdx.x * 4; col < op.depth; col += blockDim.x * 4) {
      start_copy(rows.scratch + col, row_of<float>(op.norm.weight, 0) + col);
      start_copy(rows.scratch + op.depth + col, row_of<float>(op.norm.bias, 0) + col);
    }
    close_copy_group();
    await_copies();
    __syncthreads();
  }

  PINNA_INLINE void prepare(const Arguments& op, const Rows& rows) const {
    const int row = warp_index();
    if (row >= rows.count) return;
    normalise_in_warp(row_of<float>(op.linear.x, rows.first + row), op.depth, rows.scratch, rows.scratch + op.depth,
                      op.norm.epsilon, reinterpret_cast<__half*>(rows.normed + row * normed_pitch(op)));
  }
};

// The whole block takes the only row.
struct BlockNorm {
  static constexpr bool has_norm = true;
  static constexpr int packs = Arguments::block_norm_packs;

  NormParameters parameters[packs];

  PINNA_INLINE BlockNorm(const Arguments& op, const Rows& rows) {
#pragma unroll
    for (int i = 0; i < packs; ++i) {
      const int col = min((i * blockDim.x + threadIdx.x) * 4, op.depth - 4);
      parameters[i] = {floats_at(row_of<float>(op.norm.weight, 0), col),
                       floats_at(row_of<float>(op.norm.bias, 0), col)};
    }
    if (threadIdx.x < 2 * Arguments::max_warps) rows.scratch[threadIdx.x] = 0;
    __syncthreads();
  }

  PINNA_INLINE void prepare(const Arguments& op, const Rows& rows) const {
    const NormShare<packs> share(row_of<float>(op.linear.x, 0), op.depth, threadIdx.x * 4, blockDim.x * 4);
    const float2 own = share.warp_sums();
    if (lane_index() == 0) reinterpret_cast<float2*>(rows.scratch)[threadIdx.x / warp_size] = own;
    __syncthreads();
    float2 sums{};
#pragma unroll
    for (int i = 0; i < Arguments::max_warps / 2; ++i) {
      const float4 two = floats_at(rows.scratch, 4 * i);
      sums = {sums.x + (two.x + two.z), sums.y + (two.y + two.w)};
    }
    share.store(sums, op.norm.epsilon, reinterpret_cast<__half*>(rows.normed),
                [&](int i, int) { return parameters[i]; });
  }
};

// Odd, against bank conflicts.
PINNA_INLINE int sums_pitch(const Arguments& op) { return op.splits | 1; }

// A warp's share of one tile: a run of chunks of the inputs. Rows past the last repeat it, and are not kept.
template <class WeightsRow>
class WarpShare {
 public:
  PINNA_INLINE WarpShare(const Arguments& op, const Rows& rows, bool has_norm)
      : first_(split(op) * op.chunks / op.splits),
        count_((split(op) + 1) * op.chunks / op.splits - first_),
        upper_(op, weights_row(op, fragment_row()), first_),
        lower_(op, weights_row(op, fragment_row() + 8), first_) {
    const int row = min(fragment_row(), rows.count - 1);
    const char* x = has_norm ? rows.normed + row * normed_pitch(op) : address_of(op.linear.x, rows.first + row, 0);
    x_ = reinterpret_cast<const uint4*>(x + first_ * chunk_bytes) + lane_index() % 4;
    sums_ = rows.scratch + ((fragment_col() * op.tiles + tile(op)) * tile_cols + fragment_row()) * sums_pitch(op) +
            split(op);
  }

  // The sums go to scratch as [row][column][split]. ready() is called once the first `Ahead` inputs are on their way.
  template <int Ahead, class Ready>
  PINNA_INLINE void multiply(const Arguments& op, const Rows& rows, Ready ready) const {
    uint4 inputs[Ahead] = {};
#pragma unroll
    for (int chunk = 0; chunk < Ahead; ++chunk) {
      if (chunk < count_) inputs[chunk] = x_[chunk * pieces];
    }
    ready();
    float sums[2][4] = {};
#pragma unroll
    for (int chunk = 0; chunk < Ahead; ++chunk) {
      if (chunk == Arguments::chunk_batch && chunk >= count_) break;
      add_chunk(sums, chunk, inputs[chunk]);
    }
#pragma unroll 2
    for (int chunk = Ahead; chunk < count_; ++chunk) add_chunk(sums, chunk, x_[chunk * pieces]);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (fragment_col() + i % 2 < rows.count)
        sums_[(i % 2 * op.tiles * tile_cols + i / 2 * 8) * sums_pitch(op)] = sums[0][i] + sums[1][i];
    }
  }

 private:
  static constexpr int pieces = chunk_bytes / sizeof(uint4);

  PINNA_INLINE static int tile(const Arguments& op) { return warp_index() / op.splits; }
  PINNA_INLINE static int split(const Arguments& op) { return warp_index() % op.splits; }
  PINNA_INLINE static const char* weights_row(const Arguments& op, int index) {
    return dynamic_shared() + min(tile(op) * tile_cols + index, op.block_cols - 1) * op.pitch;
  }

  // Adds zeros past the end, which is quicker than a branch.
  PINNA_INLINE void add_chunk(float (&sums)[2][4], int chunk, uint4 input) const {
    const uint4 high = chunk < count_ ? upper_[chunk] : uint4{};
    const uint4 low = chunk < count_ ? lower_[chunk] : uint4{};
    cuda::multiply(sums[0], {high.x, low.x, high.y, low.y}, input.x, input.y);
    cuda::multiply(sums[1], {high.z, low.z, high.w, low.w}, input.z, input.w);
  }

  int first_;
  int count_;
  const uint4* x_;
  WeightsRow upper_;
  WeightsRow lower_;
  float* sums_;
};

// Thread i has the i-th output of [row][column].
PINNA_INLINE float sum_of_splits(const Arguments& op, const Rows& rows) {
  const float* parts = rows.scratch + threadIdx.x * sums_pitch(op);
  float sums[4] = {};
#pragma unroll
  for (int split = 0; split < Arguments::max_warps; ++split) sums[split % 4] += split < op.splits ? parts[split] : 0;
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// The grid is (groups of rows, groups of outputs). There are tiles x splits warps, with 4 splits at least.
template <class Input, class WeightsRow>
PINNA_INLINE void few_rows(const Arguments& op) {
  release_next_kernel();
  const Epilogue& epilogue = op.linear.epilogue;
  int first_col = blockIdx.y * op.block_cols;
  StagedWeights weights(op);
  weights.start(first_col);
  const Rows rows(op, Input::has_norm);
  const WarpShare<WeightsRow> share(op, rows, Input::has_norm);
  const auto own_outcome = [&] {
    const int row = threadIdx.x / (op.tiles * tile_cols);
    const int col = threadIdx.x % (op.tiles * tile_cols);
    return Outcome(epilogue, rows.first + row, first_col + col,
                   row < rows.count && col < min(op.block_cols, epilogue.cols - first_col));
  };
  Outcome outcome = own_outcome();
  const Input input(op, rows);
  await_earlier_kernels();

  input.prepare(op, rows);
  for (;; outcome = own_outcome()) {
    const float residual = outcome.fetch_residual(epilogue);
    if constexpr (Input::has_norm) {
      weights.await();
      share.template multiply<Arguments::chunk_batch>(op, rows, [] {});
    } else {
      share.template multiply<2 * Arguments::chunk_batch>(op, rows, [&] { weights.await(); });
    }
    __syncthreads();
    first_col += gridDim.y * op.block_cols;
    if (first_col < epilogue.cols) weights.start(first_col);
    if (outcome.is_wanted()) outcome.finish(epilogue.form, sum_of_splits(op, rows), residual);
    if (first_col >= epilogue.cols) break;
  }
}

}  // namespace

#define PINNA_FEW_ROWS(name, Input, registers)                                                          \
  extern "C" __global__ void __maxnreg__(registers) name##_f16(const __grid_constant__ Arguments op) {  \
    few_rows<Input, HalfRow>(op);                                                                       \
  }                                                                                                     \
  extern "C" __global__ void __maxnreg__(registers) name##_int8(const __grid_constant__ Arguments op) { \
    few_rows<Input, ByteRow>(op);                                                                       \
  }

PINNA_FEW_ROWS(linear_few_rows, PlainInput, Arguments::registers)
PINNA_FEW_ROWS(norm_linear_few_rows, WarpNorm, Arguments::norm_registers)
PINNA_FEW_ROWS(norm_linear_one_row, BlockNorm, Arguments::one_row_registers)

}  // namespace pinna::cuda
