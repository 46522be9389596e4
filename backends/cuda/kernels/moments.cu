// The Moments and GroupNorm ops. A block of chunk_moments finds the moments of some columns over a chunk of frames. If
// a sequence has several chunks, or a group several columns, merge_moments then merges them with a team of threads (see
// row_team.cuh) for each group. The order of summation depends only on a sequence's length. Memory bandwidth bounds
// them.
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/moments.cuh"
#include "backends/cuda/kernels/row_team.cuh"
#include "backends/cuda/kernels/sequence_arguments.h"

namespace pinna::cuda {
namespace {

constexpr int block_rows = ChunkGrid::block_rows;
constexpr int batch_rows = ChunkGrid::batch_rows;
static_assert(sizeof(Moments) == MomentsArguments::partial_floats * sizeof(float));

// The part of x that a block takes.
struct Chunk {
  int sequence;
  int index;
  int first_col;
  int length;  // of the sequence

  PINNA_INLINE Chunk(const ChunkGrid& grid, int pack) {
    const Quotient block = divide(blockIdx.x, grid.row_blocks);
    const Quotient chunk = divide(block.whole, grid.chunks);
    sequence = chunk.whole;
    index = chunk.remainder;
    first_col = block.remainder * blockDim.x * pack;
    length = length_of(grid.lengths, sequence, grid.frames);
  }
};

// One pack in every 16th frame from `first` on. Frames from the sequence's length on are not read, and are zeros.
template <class Kind, int Rows = batch_rows>
class FrameBatch {
 public:
  static constexpr int N = Kind::pack;

  PINNA_INLINE FrameBatch(const View& x, const ChunkGrid& grid, const Chunk& chunk, int first, int col)
      : count(min(max(chunk.length - first + block_rows - 1, 0) / block_rows, Rows)) {
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
      const int row = chunk.sequence * grid.frames + first + i * block_rows;
      fetched_[i] = i < count ? Row<Kind>(x, row).template fetch<N>(col) : Fetched<N>{};
    }
  }

  PINNA_INLINE Pack<N> operator[](int index) const { return unpack(fetched_[index], Kind::type); }

  const int count;  // the real frames

 private:
  Fetched<N> fetched_[Rows];
};

template <class Kind>
PINNA_INLINE Moments moments_of(const FrameBatch<Kind>& batch, int col) {
  Moments moments{static_cast<float>(batch.count)};
#pragma unroll
  for (int i = 0; i < batch_rows; ++i) moments.mean += batch[i][col];
  moments.mean *= 1 / moments.count;
#pragma unroll
  for (int i = 0; i < batch_rows; ++i) {
    const float step = batch[i][col] - moments.mean;
    if (i < batch.count) moments.squares += step * step;
  }
  return moments;
}

PINNA_INLINE void store_result(const MomentsArguments& op, int sequence, int group, const Moments& moments) {
  row_of<float>(op.mean, sequence)[group] = moments.mean;
  if (op.deviation.data == nullptr) return;
  const float variance = moments.squares / fmaxf(moments.count - op.correction, 1);
  row_of<float>(op.deviation, sequence)[group] = sqrtf(variance + op.epsilon);
}

PINNA_INLINE Moments* partials_of(const MomentsArguments& op, int sequence, int col) {
  return reinterpret_cast<Moments*>(op.partials) + (int64_t{sequence} * op.grid.cols + col) * op.grid.chunks.value;
}

template <class Kind>
PINNA_INLINE void chunk_moments(const MomentsArguments& op) {
  constexpr int N = Kind::pack;
  constexpr int max_block_cols = ChunkGrid::max_block_packs * N;
  __shared__ float counts[block_rows];
  __shared__ __align__(16) float2 means_and_squares[block_rows][max_block_cols];
  pdl_launch_dependents();
  const Chunk chunk(op.grid, N);
  pdl_wait();

  const int col = chunk.first_col + threadIdx.x * N;
  const int end = col < op.grid.cols ? min(chunk.length, (chunk.index + 1) * op.chunk_frames) : 0;
  Moments own[N];
  for (int first = chunk.index * op.chunk_frames + threadIdx.y; first < end; first += block_rows * batch_rows) {
    const FrameBatch<Kind> batch(op.x, op.grid, chunk, first, col);
#pragma unroll
    for (int i = 0; i < N; ++i) own[i].add(moments_of(batch, i));
  }
  if (threadIdx.x == 0) counts[threadIdx.y] = own[0].count;
#pragma unroll
  for (int i = 0; i < N; ++i) means_and_squares[threadIdx.y][threadIdx.x * N + i] = {own[i].mean, own[i].squares};
  __syncthreads();

  const int merged = threadIdx.y * blockDim.x + threadIdx.x;
  if (merged >= blockDim.x * N || chunk.first_col + merged >= op.grid.cols) return;
  Moments total;
#pragma unroll
  for (int row = 0; row < block_rows; ++row)
    total.add({counts[row], means_and_squares[row][merged].x, means_and_squares[row][merged].y});
  if (op.partials == nullptr) return store_result(op, chunk.sequence, chunk.first_col + merged, total);
  partials_of(op, chunk.sequence, chunk.first_col + merged)[chunk.index] = total;
}

template <class Kind>
PINNA_INLINE void group_norm(const GroupNormArguments& op) {
  constexpr int N = Kind::pack;
  pdl_launch_dependents();
  const Chunk chunk(op.grid, N);
  pdl_wait();
  const int col = chunk.first_col + threadIdx.x * N;
  if (col >= op.grid.cols) return;
  Pack<N> negated_mean;
  Pack<N> factor = load_any<N>(op.norm.weight, 0, col);
  const Pack<N> bias = load_any<N>(op.norm.bias, 0, col);
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const int group = divide(col + i, op.group_cols).whole;
    negated_mean[i] = -row_of<float>(op.mean, chunk.sequence)[group];
    factor[i] /= row_of<float>(op.deviation, chunk.sequence)[group];
  }
  // The activations make the loop's body long, so it takes few rows at a time.
  constexpr int rows = 2;
  const int end = min(op.grid.frames, (chunk.index + 1) * op.chunk_frames);
#pragma unroll 1
  for (int first = chunk.index * op.chunk_frames + threadIdx.y; first < end; first += rows * block_rows) {
    const FrameBatch<Kind, rows> batch(op.x, op.grid, chunk, first, col);
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      Pack<N> result = (batch[row] + negated_mean) * factor + bias;
      activate(op.activation, result.values);
      if (row >= batch.count) result = {};
      const int frame = first + row * block_rows;
      if (frame < end) store_any(op.out, chunk.sequence * op.grid.frames + frame, col, result);
    }
  }
}

}  // namespace

PINNA_COLUMN_KERNELS(chunk_moments, MomentsArguments)
PINNA_COLUMN_KERNELS(group_norm, GroupNormArguments)

PINNA_KERNEL(max_threads) merge_moments(const MomentsArguments op) {
  pdl_launch_and_wait();
  const int64_t team = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  if (team >= op.groups) return;
  const int groups = op.grid.cols / op.group_cols;
  const int sequence = team / groups;
  const int group = team % groups;
  const int chunks = (length_of(op.grid.lengths, sequence, op.grid.frames) + op.chunk_frames - 1) / op.chunk_frames;
  // Each warp takes whole columns, and its lanes take a column's chunks.
  const Moments* partials = partials_of(op, sequence, group * op.group_cols);
  Moments own;
  for (int col = threadIdx.x / warp_size; col < op.group_cols; col += blockDim.x / warp_size) {
    for (int chunk = lane_index(); chunk < chunks; chunk += warp_size)
      own.add(partials[int64_t{col} * op.grid.chunks.value + chunk]);
  }
  // The means are taken relative to the first one. A single chunk thus keeps its bits, as it does without this kernel.
  Moments total{reduce_team(own.count, Sum{}, 0), partials[0].mean};
  total.mean += reduce_team(own.count * (own.mean - total.mean), Sum{}, 0) / fmaxf(total.count, 1);
  const float step = own.mean - total.mean;
  total.squares = reduce_team(own.squares + own.count * step * step, Sum{}, 0);
  if (threadIdx.x == 0) store_result(op, sequence, group, total);
}

}  // namespace pinna::cuda
