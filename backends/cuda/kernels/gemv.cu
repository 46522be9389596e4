// The GEMV of a decoder step, batched over a few rows of x, with an optional fused layer norm. A block takes up to 8
// rows and up to 48 output columns, and copies their weights to shared memory while earlier kernels still run. The
// weights are mma.sync's A operand and x is its B. The warps split K among them. Both operands use the same permutation
// of K, chosen so that each lane reads eight consecutive values. DRAM bandwidth bounds the vocabulary projection; the
// smaller matrices are bound by the latency from the previous kernel's end to this one's.
#include "backends/cuda/kernels/epilogue.cuh"
#include "backends/cuda/kernels/hopper.cuh"
#include "backends/cuda/kernels/warp_norm.cuh"
#include "backends/cuda/kernels/weights.cuh"

namespace pinna::cuda {
namespace {

using Arguments = GemvArguments;
constexpr int tile_cols = Arguments::tile_cols;
constexpr int chunk_bytes = Arguments::k_chunk * sizeof(__half);

// ---- Weight formats. Each class reads one weight row in shared memory, and returns as f16 this lane's eight values
// of one chunk of the reduction dimension.

class F16Row {
 public:
  PINNA_INLINE F16Row(const Arguments&, const char* row, int first_chunk)
      : own_(reinterpret_cast<const uint4*>(row + first_chunk * chunk_bytes) + lane_index() % 4) {}
  PINNA_INLINE uint4 operator[](int chunk) const { return own_[chunk * chunk_bytes / sizeof(uint4)]; }

 private:
  const uint4* own_;
};

class Int8Row {
 public:
  PINNA_INLINE Int8Row(const Arguments& op, const char* row, int first_chunk) : row_(row, op.gemm.weights.cols) {
    row_.values += first_chunk * Arguments::k_chunk + lane_index() % 4 * 8;
    row_.scales += first_chunk;
  }
  PINNA_INLINE uint4 operator[](int chunk) const { return row_.halves(chunk, 0); }

 private:
  QuantisedRow row_;
};

PINNA_INLINE int normed_pitch(const Arguments& op) { return gemv_normed_pitch(op.padded_k); }

// Copies the block's weight rows to the start of shared memory: by TMA from Hopper on, and otherwise by cp_async.
class StagedWeights {
 public:
  PINNA_INLINE explicit StagedWeights(const Arguments& op) : op_(op) {
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0) {
      arrival().initialise(1);
      fence_barrier_init();
    }
    __syncthreads();
#endif
  }

  PINNA_INLINE void start(int first_col) {
    const WeightsView& weights = op_.gemm.weights;
    const int count = min(op_.block_cols, weights.rows - first_col);
    const auto source = [&](int row) {
      return static_cast<const char*>(weights.values.data) + int64_t{first_col + row} * op_.row_bytes;
    };
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0) arrival().arrive_expect_tx(count * op_.row_bytes);
    const int warp = warp_index();
    if (elect_one()) {
      for (int row = warp; row < count; row += blockDim.x / warp_size) {
        tma_load_bytes(dynamic_shared() + row * op_.weights_pitch, source(row), op_.row_bytes, arrival());
      }
    }
    __syncwarp();
#else
#pragma unroll 4
    for (int offset = threadIdx.x * 16; offset < count * op_.row_bytes; offset += blockDim.x * 16) {
      cp_async(dynamic_shared() + offset + offset / op_.row_bytes * (op_.weights_pitch - op_.row_bytes),
               source(0) + offset);
    }
    cp_async_commit();
#endif
  }

  // Waits for the copy that start() began, and synchronises the block.
  PINNA_INLINE void wait() {
#if __CUDA_ARCH__ >= 900
    arrival().wait(round_++ % 2);
#else
    cp_async_wait();
#endif
    __syncthreads();
  }

 private:
#if __CUDA_ARCH__ >= 900
  // The mbarrier lives in the padding after the first weight row.
  PINNA_INLINE Mbarrier& arrival() const { return *reinterpret_cast<Mbarrier*>(dynamic_shared() + op_.row_bytes); }

  int round_ = 0;
#endif
  const Arguments& op_;
};

// The rows of x that this block takes, and the parts of GemvMemory that belong to them.
struct BlockRows {
  int first;
  int count;
  char* normed;
  float* scratch;

  PINNA_INLINE BlockRows(const Arguments& op, bool has_norm)
      : first(blockIdx.x * Arguments::rows_per_block),
        count(min(Arguments::rows_per_block, op.gemm.epilogue.rows - first)) {
    const GemvMemory<char*> memory{dynamic_shared(), op.block_cols, op.weights_pitch, count, op.padded_k, has_norm};
    normed = memory.normed();
    scratch = reinterpret_cast<float*>(memory.scratch());
  }
};

// ---- Input policies. The constructor runs before pdl_wait() and fetches the norm's parameters. prepare() runs after
// it, and writes the normalised x to shared memory.

struct PlainInput {
  static constexpr bool has_norm = false;

  PINNA_INLINE PlainInput(const Arguments&, const BlockRows&) {}
  PINNA_INLINE void prepare(const Arguments&, const BlockRows&) const {}
};

// Normalises several rows, with one warp for each.
struct WarpNorm {
  static constexpr bool has_norm = true;

  PINNA_INLINE WarpNorm(const Arguments& op, const BlockRows& rows) {
    for (int col = threadIdx.x * 4; col < op.padded_k; col += blockDim.x * 4) {
      cp_async(rows.scratch + col, row_of<float>(op.norm.weight, 0) + col);
      cp_async(rows.scratch + op.padded_k + col, row_of<float>(op.norm.bias, 0) + col);
    }
    cp_async_commit();
    cp_async_wait();
    __syncthreads();
  }

  PINNA_INLINE void prepare(const Arguments& op, const BlockRows& rows) const {
    const int row = warp_index();
    if (row >= rows.count) return;
    normalise_in_warp(row_of<float>(op.gemm.x, rows.first + row), op.padded_k, rows.scratch, rows.scratch + op.padded_k,
                      op.norm.epsilon, reinterpret_cast<__half*>(rows.normed + row * normed_pitch(op)));
  }
};

// Normalises a single row with all the threads of the block.
struct BlockNorm {
  static constexpr bool has_norm = true;
  static constexpr int packs = Arguments::block_norm_packs;

  NormParameters parameters[packs];

  PINNA_INLINE BlockNorm(const Arguments& op, const BlockRows& rows) {
#pragma unroll
    for (int i = 0; i < packs; ++i) {
      const int col = min((i * blockDim.x + threadIdx.x) * 4, op.padded_k - 4);
      parameters[i] = {floats_at(row_of<float>(op.norm.weight, 0), col),
                       floats_at(row_of<float>(op.norm.bias, 0), col)};
    }
    if (threadIdx.x < 2 * Arguments::max_warps) rows.scratch[threadIdx.x] = 0;
    __syncthreads();
  }

  PINNA_INLINE void prepare(const Arguments& op, const BlockRows& rows) const {
    const NormSlice<packs> slice(row_of<float>(op.gemm.x, 0), op.padded_k, threadIdx.x * 4, blockDim.x * 4);
    const float2 own = slice.warp_sums();
    if (lane_index() == 0) reinterpret_cast<float2*>(rows.scratch)[threadIdx.x / warp_size] = own;
    __syncthreads();
    float2 sums{};
#pragma unroll
    for (int i = 0; i < Arguments::max_warps / 2; ++i) {
      const float4 two = floats_at(rows.scratch, 4 * i);
      sums = {sums.x + (two.x + two.z), sums.y + (two.y + two.w)};
    }
    slice.store(sums, op.norm.epsilon, reinterpret_cast<__half*>(rows.normed),
                [&](int i, int) { return parameters[i]; });
  }
};

PINNA_INLINE int partials_pitch(const Arguments& op) { return gemv_partials_pitch(op.splits); }

// One warp's split-K part of a tile of 16 output columns, which is a range of K chunks. Where the tile extends past the
// block's rows or columns, the last one is repeated and the results are discarded.
template <class WeightsRow>
class WarpTile {
 public:
  PINNA_INLINE WarpTile(const Arguments& op, const BlockRows& rows, bool has_norm)
      : first_(split(op) * op.k_chunks / op.splits),
        count_((split(op) + 1) * op.k_chunks / op.splits - first_),
        upper_(op, weights_row(op, fragment_row()), first_),
        lower_(op, weights_row(op, fragment_row() + 8), first_) {
    const int row = min(fragment_row(), rows.count - 1);
    const char* x = has_norm ? rows.normed + row * normed_pitch(op) : address_of(op.gemm.x, rows.first + row, 0);
    x_ = reinterpret_cast<const uint4*>(x + first_ * chunk_bytes) + lane_index() % 4;
    partials_ = rows.scratch +
                ((fragment_col() * op.tiles + tile(op)) * tile_cols + fragment_row()) * partials_pitch(op) + split(op);
  }

  // Multiplies, and writes the partial sums to the scratch area as [row][column][split]. ready() is called after the
  // loads of the first `Ahead` chunks of x have been issued, and before any weight is read.
  template <int Ahead, class Ready>
  PINNA_INLINE void multiply(const Arguments& op, const BlockRows& rows, Ready ready) const {
    uint4 inputs[Ahead] = {};
#pragma unroll
    for (int chunk = 0; chunk < Ahead; ++chunk) {
      if (chunk < count_) inputs[chunk] = x_[chunk * pieces];
    }
    ready();
    float accumulators[2][4] = {};
#pragma unroll
    for (int chunk = 0; chunk < Ahead; ++chunk) {
      if (chunk == Arguments::chunk_batch && chunk >= count_) break;
      add_chunk(accumulators, chunk, inputs[chunk]);
    }
#pragma unroll 2
    for (int chunk = Ahead; chunk < count_; ++chunk) add_chunk(accumulators, chunk, x_[chunk * pieces]);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (fragment_col() + i % 2 < rows.count)
        partials_[(i % 2 * op.tiles * tile_cols + i / 2 * 8) * partials_pitch(op)] =
            accumulators[0][i] + accumulators[1][i];
    }
  }

 private:
  static constexpr int pieces = chunk_bytes / sizeof(uint4);

  PINNA_INLINE static int tile(const Arguments& op) { return warp_index() / op.splits; }
  PINNA_INLINE static int split(const Arguments& op) { return warp_index() % op.splits; }
  PINNA_INLINE static const char* weights_row(const Arguments& op, int index) {
    return dynamic_shared() + min(tile(op) * tile_cols + index, op.block_cols - 1) * op.weights_pitch;
  }

  // For a chunk past the end of the warp's range this multiplies zeros, which is faster than a branch.
  PINNA_INLINE void add_chunk(float (&accumulators)[2][4], int chunk, uint4 input) const {
    const uint4 high = chunk < count_ ? upper_[chunk] : uint4{};
    const uint4 low = chunk < count_ ? lower_[chunk] : uint4{};
    mma(accumulators[0], {high.x, low.x, high.y, low.y}, input.x, input.y);
    mma(accumulators[1], {high.z, low.z, high.w, low.w}, input.z, input.w);
  }

  int first_;
  int count_;
  const uint4* x_;
  WeightsRow upper_;
  WeightsRow lower_;
  float* partials_;
};

// Adds up the split-K partial sums of this thread's output. Thread i owns element i of the block's [row][column]
// outputs.
PINNA_INLINE float sum_of_splits(const Arguments& op, const BlockRows& rows) {
  const float* partials = rows.scratch + threadIdx.x * partials_pitch(op);
  float sums[4] = {};
#pragma unroll
  for (int split = 0; split < Arguments::max_warps; ++split) sums[split % 4] += split < op.splits ? partials[split] : 0;
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// The grid is (groups of rows, groups of output columns), and a block has tiles x splits warps. With at least 4 splits,
// there is a thread for each output. If the grid does not cover all the columns, each block loops over several groups.
template <class Input, class WeightsRow>
PINNA_INLINE void gemv(const Arguments& op) {
  pdl_launch_dependents();
  const Epilogue& epilogue = op.gemm.epilogue;
  int first_col = blockIdx.y * op.block_cols;
  StagedWeights weights(op);
  weights.start(first_col);
  const BlockRows rows(op, Input::has_norm);
  const WarpTile<WeightsRow> warp_tile(op, rows, Input::has_norm);
  const auto own_element = [&] {
    const int row = threadIdx.x / (op.tiles * tile_cols);
    const int col = threadIdx.x % (op.tiles * tile_cols);
    return OutputElement(epilogue, rows.first + row, first_col + col,
                         row < rows.count && col < min(op.block_cols, epilogue.cols - first_col));
  };
  OutputElement element = own_element();
  const Input input(op, rows);
  pdl_wait();

  input.prepare(op, rows);
  for (;; element = own_element()) {
    const float residual = element.fetch_residual(epilogue);
    if constexpr (Input::has_norm) {
      weights.wait();
      warp_tile.template multiply<Arguments::chunk_batch>(op, rows, [] {});
    } else {
      warp_tile.template multiply<2 * Arguments::chunk_batch>(op, rows, [&] { weights.wait(); });
    }
    __syncthreads();
    first_col += gridDim.y * op.block_cols;
    if (first_col < epilogue.cols) weights.start(first_col);
    if (element.is_wanted()) element.finish(epilogue.activation, sum_of_splits(op, rows), residual);
    if (first_col >= epilogue.cols) break;
  }
}

}  // namespace

#define PINNA_GEMV(name, Input, registers)                                                              \
  extern "C" __global__ void __maxnreg__(registers) name##_f16(const __grid_constant__ Arguments op) {  \
    gemv<Input, F16Row>(op);                                                                            \
  }                                                                                                     \
  extern "C" __global__ void __maxnreg__(registers) name##_int8(const __grid_constant__ Arguments op) { \
    gemv<Input, Int8Row>(op);                                                                           \
  }

PINNA_GEMV(gemv, PlainInput, Arguments::registers)
PINNA_GEMV(norm_gemv, WarpNorm, Arguments::norm_registers)
PINNA_GEMV(norm_gemv_one_row, BlockNorm, Arguments::one_row_registers)

}  // namespace pinna::cuda
