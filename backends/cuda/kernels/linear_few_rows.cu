// Linear for a decoder's step. A block takes up to 8 rows and up to 48 outputs, whose weights it brings to shared
// memory as f16 while the kernels before it still run. The weights are mma.sync's left operand; warps split the inputs,
// and both operands take them in the same shuffled order, so each lane reads 16 bytes at a time. Bound by memory for
// the vocabulary, and otherwise by the latency from the last kernel's end to this one's.
#include "backends/cuda/kernels/epilogue.cuh"
#include "backends/cuda/kernels/hopper.cuh"
#include "backends/cuda/kernels/warp_norm.cuh"
#include "backends/cuda/kernels/weights.cuh"

namespace pinna::cuda {
namespace {

using Arguments = FewRowsArguments;
constexpr int tile_cols = Arguments::tile_cols;
constexpr int chunk_bytes = Arguments::chunk * sizeof(__half);

PINNA_INLINE int pitch_of(const Arguments& op) { return op.depth * sizeof(__half) + Arguments::row_padding; }

// The block's weights, at the start of its shared memory.
class StagedWeights {
 public:
  PINNA_INLINE explicit StagedWeights(const Arguments& op) : op_(op) {
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0) {
      arrival().initialise(1);
      publish_barriers();
      prefetch_share(op.next);
    }
    __syncthreads();
#endif
  }

  PINNA_INLINE void start(int first_col) {
    const WeightsView& weights = op_.linear.weights;
    const int count = min(op_.block_cols, weights.rows - first_col);
    if (weights.values.type == Element::int8) {
      return for_each_piece(count, [&](char* to, int row, int input) {
        *reinterpret_cast<uint4*>(to) = expand_weights(weights, first_col + row, input);
      });
    }
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x == 0) arrival().arrive_expecting(count * op_.depth * sizeof(__half));
    const int row = lane_index() * (blockDim.x / warp_size) + threadIdx.x / warp_size;
    if (row < count) {
      start_bulk_load(dynamic_shared() + row * pitch_of(op_), row_of<__half>(weights.values, first_col + row),
                      op_.depth * sizeof(__half), arrival());
    }
#else
    for_each_piece(count, [&](char* to, int row, int input) {
      start_copy(to, row_of<__half>(weights.values, first_col + row) + input);
    });
    close_copy_group();
#endif
  }

  // Also a barrier for the block.
  PINNA_INLINE void await() {
#if __CUDA_ARCH__ >= 900
    if (op_.linear.weights.values.type != Element::int8) arrival().await(round_++ % 2);
#else
    await_copies();
#endif
    __syncthreads();
  }

 private:
  template <class Visit>
  PINNA_INLINE void for_each_piece(int count, Visit visit) const {
    const int pieces = op_.depth / 8;
#pragma unroll 4
    for (int index = threadIdx.x; index < count * pieces; index += blockDim.x) {
      const int row = index / pieces;
      visit(dynamic_shared() + row * pitch_of(op_) + (index - row * pieces) * 16, row, (index - row * pieces) * 8);
    }
  }

#if __CUDA_ARCH__ >= 900
  // In the padding of the first row.
  PINNA_INLINE Barrier& arrival() const {
    return *reinterpret_cast<Barrier*>(dynamic_shared() + op_.depth * sizeof(__half));
  }

  int round_ = 0;
#endif
  const Arguments& op_;
};

PINNA_INLINE void stage_norm(const Arguments& op, float* parameters) {
  for (int col = threadIdx.x * 4; col < op.depth; col += blockDim.x * 4) {
    start_copy(parameters + col, row_of<float>(op.norm.weight, 0) + col);
    start_copy(parameters + op.depth + col, row_of<float>(op.norm.bias, 0) + col);
  }
  close_copy_group();
}

// A warp's share of one tile. `x` is the lane's row, and the sums go to [row][tile_cols].
PINNA_INLINE void multiply_share(const Arguments& op, int tile, int split, const char* x, int rows, int cols,
                                 float* sums) {
  const int lane_offset = split * chunk_bytes + lane_index() % 4 * 16;
  const auto weights_row = [&](int row) {
    return dynamic_shared() + min(tile * tile_cols + row, cols - 1) * pitch_of(op) + lane_offset;
  };
  const char* upper = weights_row(fragment_row());
  const char* lower = weights_row(fragment_row() + 8);
  const int step = op.splits * chunk_bytes;
  const int end = op.depth * sizeof(__half) - split * chunk_bytes;
  float even[4] = {};
  float odd[4] = {};
  for (int first = 0; first < end; first += Arguments::chunks_in_flight * step) {
    uint4 inputs[Arguments::chunks_in_flight];
#pragma unroll
    for (int i = 0; i < Arguments::chunks_in_flight; ++i) {
      const int offset = first + i * step;
      inputs[i] =
          offset < end && fragment_row() < rows ? *reinterpret_cast<const uint4*>(x + lane_offset + offset) : uint4{};
    }
#pragma unroll
    for (int i = 0; i < Arguments::chunks_in_flight; ++i) {
      const int offset = first + i * step;
      if (offset >= end) break;
      const uint4 high = *reinterpret_cast<const uint4*>(upper + offset);
      const uint4 low = *reinterpret_cast<const uint4*>(lower + offset);
      multiply(even, {high.x, low.x, high.y, low.y}, inputs[i].x, inputs[i].y);
      multiply(odd, {high.z, low.z, high.w, low.w}, inputs[i].z, inputs[i].w);
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int row = fragment_col() + i % 2;
    if (row < rows) sums[row * tile_cols + fragment_row() + i / 2 * 8] = even[i] + odd[i];
  }
}

}  // namespace

// The grid is (groups of rows, groups of outputs), and there are tiles x splits warps, with 4 splits at least.
// Shared memory: the weights, then with a norm the normed rows, then its parameters and later the warps' sums.
PINNA_INLINE void few_rows(const Arguments& op) {
  release_next_kernel();
  const Epilogue& epilogue = op.linear.epilogue;
  const int first_row = blockIdx.x * Arguments::rows_per_block;
  const int rows = min(Arguments::rows_per_block, epilogue.rows - first_row);
  const bool has_norm = op.norm.weight.data != nullptr;
  char* normed = dynamic_shared() + op.block_cols * pitch_of(op);
  auto* scratch = reinterpret_cast<float*>(normed + (has_norm ? rows * pitch_of(op) : 0));
  const char* x = has_norm ? normed + fragment_row() * pitch_of(op)
                           : reinterpret_cast<const char*>(row_of<__half>(op.linear.x, first_row + fragment_row()));
  const int warp = warp_index();
  const int tile = warp / op.splits;
  const int out_row = threadIdx.x / (op.tiles * tile_cols);
  const int out_col = threadIdx.x % (op.tiles * tile_cols);

  StagedWeights weights(op);
  if (has_norm) stage_norm(op, scratch);
  const int own_first_col = blockIdx.y * op.block_cols;
  const int col_step = gridDim.y * op.block_cols;
  weights.start(own_first_col);
  for (int first_col = own_first_col; first_col < epilogue.cols; first_col += col_step) {
    const int cols = min(op.block_cols, epilogue.cols - first_col);
    Outcome outcome(epilogue, first_row + min(out_row, rows - 1), first_col + min(out_col, cols - 1));
    if (first_col == own_first_col && has_norm) {
      await_copies();
      __syncthreads();
      await_earlier_kernels();
      for (int row = warp; row < rows; row += blockDim.x / warp_size) {
        normalise_to_halves(row_of<float>(op.linear.x, first_row + row), op.depth, scratch, scratch + op.depth,
                            op.norm.epsilon, reinterpret_cast<__half*>(normed + row * pitch_of(op)));
      }
    }
    weights.await();
    await_earlier_kernels();
    const bool has_output = out_row < rows && out_col < cols;
    if (has_output) outcome.fetch_residual();
    multiply_share(op, tile, warp - tile * op.splits, x, rows, cols, scratch + warp * rows * tile_cols);
    __syncthreads();
    if (first_col + col_step < epilogue.cols) weights.start(first_col + col_step);
    if (!has_output) continue;
    const float* sums = scratch + (out_col / tile_cols * op.splits * rows + out_row) * tile_cols + out_col % tile_cols;
    float sum = 0;
#pragma unroll
    for (int split = 0; split < Arguments::max_warps; ++split)
      sum += split < op.splits ? sums[split * rows * tile_cols] : 0;
    outcome.finish(sum);
  }
}

extern "C" __global__ void __maxnreg__(64) linear_few_rows_64(const __grid_constant__ Arguments op) { few_rows(op); }
extern "C" __global__ void __maxnreg__(96) linear_few_rows_96(const __grid_constant__ Arguments op) { few_rows(op); }

}  // namespace pinna::cuda
