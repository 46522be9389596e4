// The f32 GEMM of the `exact` precision, without tensor cores. A block computes 64 x 64 outputs and a thread 4 x 4 of
// them, summing along K in a fixed order. It is bound by shared-memory bandwidth.
//
// This file also has the small kernels that run before and after a tensor-core GEMM, which are bound by L2 bandwidth.
#include "backends/cuda/kernels/epilogue.cuh"
#include "backends/cuda/kernels/warp_norm.cuh"
#include "backends/cuda/kernels/weights.cuh"

namespace pinna::cuda {
namespace {

constexpr int threads = GemmArguments::f32_threads;
constexpr int tile = GemmArguments::f32_tile;
constexpr int f32_tile_k = warp_size;
constexpr int thread_tile = 4;
constexpr int warps = threads / warp_size;
constexpr int staged = tile / warps;  // the rows of each operand that one warp copies to shared memory

__device__ __noinline__ void finish_element(const Epilogue& epilogue, int row, int col, float accumulator) {
  const OutputElement element(epilogue, row, col, row < epilogue.rows && col < epilogue.cols);
  if (element.is_wanted()) element.finish(epilogue.activation, accumulator, element.fetch_residual(epilogue));
}

template <Element type>
PINNA_INLINE void fetch_weights(const WeightsView& weights, int first_row, int col, float (&values)[staged]) {
#pragma unroll
  for (int i = 0; i < staged; ++i) values[i] = load_weight(weights, type, min(first_row + i, weights.rows - 1), col);
}

// One lane's part of the next K tile of both operands, which waits in registers while the block works on the current
// tile.
struct PrefetchedTile {
  float x[staged];
  float weights[staged];

  PINNA_INLINE void fetch(const GemmArguments& op, int first_k) {
    const int k = first_k + lane_index();
    const int row = blockIdx.x * tile + threadIdx.x / warp_size * staged;
    const int col = blockIdx.y * tile + threadIdx.x / warp_size * staged;
    *this = {};
    if (k >= op.weights.cols) return;
#pragma unroll
    for (int i = 0; i < staged; ++i) x[i] = row_of<float>(op.x, min(row + i, op.epilogue.rows - 1))[k];
    switch (op.weights.values.type) {
      case Element::f32: return fetch_weights<Element::f32>(op.weights, col, k, weights);
      case Element::f16: return fetch_weights<Element::f16>(op.weights, col, k, weights);
      case Element::bf16: return fetch_weights<Element::bf16>(op.weights, col, k, weights);
      case Element::int8: return fetch_weights<Element::int8>(op.weights, col, k, weights);
    }
  }
};

}  // namespace

PINNA_KERNEL(threads) gemm_f32(const __grid_constant__ GemmArguments op) {
  __shared__ __align__(16) float x[f32_tile_k][tile + thread_tile];
  __shared__ __align__(16) float weights[f32_tile_k][tile + thread_tile];
  pdl_launch_and_wait();
  const int row = threadIdx.x / (tile / thread_tile) * thread_tile;
  const int col = threadIdx.x % (tile / thread_tile) * thread_tile;
  float accumulators[thread_tile][thread_tile] = {};
  PrefetchedTile next;
  next.fetch(op, 0);
  for (int first_k = 0; first_k < op.weights.cols; first_k += f32_tile_k) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < staged; ++i) {
      x[lane_index()][threadIdx.x / warp_size * staged + i] = next.x[i];
      weights[lane_index()][threadIdx.x / warp_size * staged + i] = next.weights[i];
    }
    __syncthreads();
    next.fetch(op, first_k + f32_tile_k);
    // Each K tile is summed separately and then added to the total, which reduces the rounding error for large K.
    float tile_accumulators[thread_tile][thread_tile] = {};
#pragma unroll 8
    for (int k = 0; k < f32_tile_k; ++k) {
#pragma unroll
      for (int i = 0; i < thread_tile * thread_tile; ++i) {
        tile_accumulators[i / thread_tile][i % thread_tile] +=
            x[k][row + i / thread_tile] * weights[k][col + i % thread_tile];
      }
    }
#pragma unroll
    for (int i = 0; i < thread_tile * thread_tile; ++i)
      accumulators[i / thread_tile][i % thread_tile] += tile_accumulators[i / thread_tile][i % thread_tile];
  }
#pragma unroll
  for (int i = 0; i < thread_tile * thread_tile; ++i) {
    finish_element(op.epilogue, blockIdx.x * tile + row + i / thread_tile, blockIdx.y * tile + col + i % thread_tile,
                   accumulators[i / thread_tile][i % thread_tile]);
  }
}

// Applies the general epilogue to stored f32 accumulators, for the cases that fragment_epilogue.cuh cannot handle.
PINNA_KERNEL(threads) apply_epilogue(const __grid_constant__ EpilogueArguments op) {
  pdl_launch_and_wait();
  for (int col = blockIdx.y * threads + threadIdx.x; col < op.epilogue.cols; col += gridDim.y * threads) {
    finish_element(op.epilogue, blockIdx.x, col, row_of<float>(op.accumulators, blockIdx.x)[col]);
  }
}

// Dequantises int8 weights to zero-padded f16 rows for a tensor-core GEMM. A block takes one row.
PINNA_KERNEL(threads) dequantise_int8(const DequantiseArguments op) {
  pdl_launch_and_wait();
  for (int col = threadIdx.x * 8; col < op.out.stride; col += blockDim.x * 8) {
    *reinterpret_cast<uint4*>(row_of<__half>(op.out, blockIdx.x) + col) =
        col < op.weights.cols
            ? quantised_row(op.weights, blockIdx.x).halves(col / quant_block_size, col % quant_block_size / 8)
            : uint4{};
  }
}

// Normalises x to f16 for a tensor-core GEMM, one row for each warp. It uses no shared memory, so it can share an SM
// with the GEMMs before and after it.
PINNA_KERNEL(threads) norm_gemm_input(const InputNormArguments op) {
  pdl_launch_dependents();
  const float* weight = row_of<float>(op.norm.weight, 0);
  const float* bias = row_of<float>(op.norm.bias, 0);
  constexpr int cache_line_floats = 32;
  for (int col = threadIdx.x * cache_line_floats; col < op.cols; col += blockDim.x * cache_line_floats) {
    prefetch_l2(weight + col);
    prefetch_l2(bias + col);
  }
  pdl_wait();
  const int row = blockIdx.x * (blockDim.x / warp_size) + warp_index();
  if (row >= op.rows) return;
  normalise_in_warp(row_of<float>(op.x, row), op.cols, weight, bias, op.norm.epsilon, row_of<__half>(op.out, row));
}

}  // namespace pinna::cuda
