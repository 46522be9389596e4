// The Conv op for few output channels, as an implicit GEMM on mma.sync. With so few, im2col would move far more bytes
// than the GEMM does, and the GEMM's tiles would not fill the GPU. A warp computes 64 rows of one group, and loads its
// fragments straight from global memory, where L1 serves the inputs that the windows share. The warps along y split K.
// L1 bandwidth bounds it.
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/conv_window.cuh"
#include "backends/cuda/kernels/mma.cuh"

namespace pinna::cuda {
namespace {

using Arguments = ConvArguments;
constexpr int row_fragments = Arguments::warp_rows / mma_m;

template <int Cols>
using Accumulators = float[row_fragments][Cols / 8][4];

// Each lane loads 8 consecutive values of K from both operands. That is not the order of mma.sync's fragments, but a
// dot product does not depend on the order.
template <int Cols>
PINNA_INLINE void multiply(const Arguments& op, const ConvWindow (&windows)[2 * row_fragments],
                           Accumulators<Cols>& accumulators) {
  const __half* x = row_of<__half>(op.x, 0) + blockIdx.y * op.channels.value;
  const auto* weights = static_cast<const __half*>(op.weights[blockIdx.y]);
  const int end = min((threadIdx.y + 1) * op.split_k, op.padded_k);
  for (int first = threadIdx.y * op.split_k; first < end; first += Arguments::k_chunk) {
    const int k = first + lane_index() % 4 * 8;
    uint4 b[Cols / 8];
#pragma unroll
    for (int i = 0; i < Cols / 8; ++i)
      b[i] = *reinterpret_cast<const uint4*>(weights + min(i * 8 + fragment_row(), op.cols - 1) * op.padded_k + k);
    const auto [tap, channel] = divide(k, op.channels);
    uint4 a[2 * row_fragments] = {};
#pragma unroll
    for (int i = 0; i < 2 * row_fragments; ++i) {
      if (const int row = windows[i].row(op.windows, tap); row != no_row)
        a[i] = *reinterpret_cast<const uint4*>(x + row * op.x.stride + channel);
    }
#pragma unroll
    for (int i = 0; i < row_fragments * Cols / 8; ++i) {
      const int row = i / (Cols / 8);
      const int col = i % (Cols / 8);
      const uint4& upper = a[2 * row];
      const uint4& lower = a[2 * row + 1];
      mma(accumulators[row][col], {upper.x, lower.x, upper.y, lower.y}, b[col].x, b[col].y);
      mma(accumulators[row][col], {upper.z, lower.z, upper.w, lower.w}, b[col].z, b[col].w);
    }
  }
}

// Applies the epilogue to the sums of four columns of the block's group.
PINNA_INLINE void finish(const Arguments& op, int row, int col_in_group, Pack<4> sums) {
  const int col = blockIdx.y * op.cols + col_in_group;
  if (op.bias.data != nullptr) sums = sums + load_any<4>(op.bias, 0, col);
  activate(op.activation, sums.values);
  if (op.residual.data != nullptr) sums = sums + load_any<4>(op.residual, divide(row, op.residual_rows).remainder, col);
  store_any(op.out, row, col, sums);
}

// The warps pass their accumulators through shared memory, 16 rows at a time, which sums the splits and gives each
// thread consecutive columns.
template <int Cols>
PINNA_INLINE void sum_and_store(const Arguments& op, int first_row, const Accumulators<Cols>& accumulators) {
  // The padding puts a fragment's rows in different banks.
  __shared__ __align__(16) float staged[Arguments::warps][mma_m][Cols + 8];
  const int first_warp = threadIdx.x / warp_size * blockDim.y;
#pragma unroll 1
  for (int round = 0; round < row_fragments; ++round) {
#pragma unroll
    for (int i = 0; i < row_fragments * Cols / 4; ++i) {
      const int half = i % 2;
      const int col = i / 2 % (Cols / 8);
      const float(&fragment)[4] = accumulators[i / (Cols / 4)][col];
      float* to = &staged[first_warp + threadIdx.y][fragment_row() + 8 * half][col * 8 + fragment_col()];
      if (i / (Cols / 4) == round) *reinterpret_cast<float2*>(to) = {fragment[2 * half], fragment[2 * half + 1]};
    }
    __syncthreads();
    for (int i = threadIdx.y * warp_size + lane_index(); i < mma_m * Cols / 4; i += blockDim.y * warp_size) {
      const int row = i / (Cols / 4);
      const int col = i % (Cols / 4) * 4;
      Pack<4> sums{};
      for (int split = 0; split < blockDim.y; ++split) {
        const float4 part = *reinterpret_cast<const float4*>(&staged[first_warp + split][row][col]);
        sums = sums + Pack<4>{part.x, part.y, part.z, part.w};
      }
      const int out_row = first_row + round * mma_m + row;
      if (out_row < op.windows.out_rows && col < op.cols) finish(op, out_row, col, sums);
    }
    __syncthreads();
  }
}

template <int Cols>
PINNA_INLINE void convolve(const Arguments& op) {
  pdl_launch_dependents();
  const int first_row = (blockIdx.x * (blockDim.x / warp_size) + threadIdx.x / warp_size) * Arguments::warp_rows;
  ConvWindow windows[2 * row_fragments];
#pragma unroll
  for (int i = 0; i < 2 * row_fragments; ++i)
    windows[i] = ConvWindow(op.windows, min(first_row + i * 8 + fragment_row(), op.windows.out_rows - 1));
  // The blocks of a group share the work of bringing its weights from DRAM, for which the main loop cannot wait.
  constexpr int line_values = 64;
  constexpr int threads = Arguments::warps * warp_size;
  for (int64_t line = int64_t{blockIdx.x} * threads + threadIdx.y * blockDim.x + threadIdx.x;
       line < op.cols * op.padded_k / line_values; line += int64_t{gridDim.x} * threads) {
    prefetch_l2(static_cast<const __half*>(op.weights[blockIdx.y]) + line * line_values);
  }
  pdl_wait();
  Accumulators<Cols> accumulators = {};
  multiply<Cols>(op, windows, accumulators);
  sum_and_store<Cols>(op, first_row, accumulators);
}

}  // namespace

#define PINNA_CONV_MMA(cols)                                                                        \
  PINNA_KERNEL(Arguments::warps* warp_size) conv_mma_##cols(const __grid_constant__ Arguments op) { \
    convolve<cols>(op);                                                                             \
  }

PINNA_CONV_MMA(32)
PINNA_CONV_MMA(48)
PINNA_CONV_MMA(64)

}  // namespace pinna::cuda
