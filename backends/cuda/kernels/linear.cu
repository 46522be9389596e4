// Linear in f32, for `exact`: a block takes 64 x 64 outputs and a thread 4 x 4, each summed in the order of its inputs.
// Bound by shared memory. Also the small passes around the tensor-core kernels, which are bound by L2.
#include "backends/cuda/kernels/epilogue.cuh"
#include "backends/cuda/kernels/warp_norm.cuh"
#include "backends/cuda/kernels/weights.cuh"

namespace pinna::cuda {
namespace {

constexpr int threads = LinearArguments::general_threads;
constexpr int tile = LinearArguments::general_tile;
constexpr int depth = warp_size;
constexpr int patch = 4;
constexpr int warps = threads / warp_size;
constexpr int staged = tile / warps;  // rows of each operand that a warp brings to shared memory

__device__ __noinline__ void finish_element(const Epilogue& epilogue, int row, int col, float sum) {
  const Outcome outcome(epilogue, row, col, row < epilogue.rows && col < epilogue.cols);
  if (outcome.is_wanted()) outcome.finish(epilogue.form, sum, outcome.fetch_residual(epilogue));
}

template <Element type>
PINNA_INLINE void fetch_weights(const WeightsView& weights, int first_row, int col, float (&values)[staged]) {
#pragma unroll
  for (int i = 0; i < staged; ++i) values[i] = load_weight(weights, type, min(first_row + i, weights.rows - 1), col);
}

// A lane's column of the next step.
struct Slab {
  float x[staged];
  float weights[staged];

  PINNA_INLINE void fetch(const LinearArguments& op, int first_input) {
    const int input = first_input + lane_index();
    const int row = blockIdx.x * tile + threadIdx.x / warp_size * staged;
    const int col = blockIdx.y * tile + threadIdx.x / warp_size * staged;
    *this = {};
    if (input >= op.weights.cols) return;
#pragma unroll
    for (int i = 0; i < staged; ++i) x[i] = row_of<float>(op.x, min(row + i, op.epilogue.rows - 1))[input];
    switch (op.weights.values.type) {
      case Element::f32: return fetch_weights<Element::f32>(op.weights, col, input, weights);
      case Element::f16: return fetch_weights<Element::f16>(op.weights, col, input, weights);
      case Element::bf16: return fetch_weights<Element::bf16>(op.weights, col, input, weights);
      case Element::int8: return fetch_weights<Element::int8>(op.weights, col, input, weights);
    }
  }
};

}  // namespace

PINNA_KERNEL(threads) linear(const __grid_constant__ LinearArguments op) {
  __shared__ __align__(16) float x[depth][tile + patch];
  __shared__ __align__(16) float weights[depth][tile + patch];
  take_turn();
  const int row = threadIdx.x / (tile / patch) * patch;
  const int col = threadIdx.x % (tile / patch) * patch;
  float sums[patch][patch] = {};
  Slab next;
  next.fetch(op, 0);
  for (int first_input = 0; first_input < op.weights.cols; first_input += depth) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < staged; ++i) {
      x[lane_index()][threadIdx.x / warp_size * staged + i] = next.x[i];
      weights[lane_index()][threadIdx.x / warp_size * staged + i] = next.weights[i];
    }
    __syncthreads();
    next.fetch(op, first_input + depth);
    float step_sums[patch][patch] = {};  // short runs keep the rounding error of long rows down
#pragma unroll 8
    for (int input = 0; input < depth; ++input) {
#pragma unroll
      for (int i = 0; i < patch * patch; ++i) {
        step_sums[i / patch][i % patch] += x[input][row + i / patch] * weights[input][col + i % patch];
      }
    }
#pragma unroll
    for (int i = 0; i < patch * patch; ++i) sums[i / patch][i % patch] += step_sums[i / patch][i % patch];
  }
#pragma unroll
  for (int i = 0; i < patch * patch; ++i) {
    finish_element(op.epilogue, blockIdx.x * tile + row + i / patch, blockIdx.y * tile + col + i % patch,
                   sums[i / patch][i % patch]);
  }
}

// For the epilogues that the tensor-core kernels do not have.
PINNA_KERNEL(threads) finish_sums(const __grid_constant__ FinishArguments op) {
  take_turn();
  for (int col = blockIdx.y * threads + threadIdx.x; col < op.epilogue.cols; col += gridDim.y * threads) {
    finish_element(op.epilogue, blockIdx.x, col, row_of<float>(op.sums, blockIdx.x)[col]);
  }
}

PINNA_KERNEL(threads) expand_int8(const ExpandArguments op) {
  take_turn();
  for (int col = threadIdx.x * 8; col < op.out.stride; col += blockDim.x * 8) {
    *reinterpret_cast<uint4*>(row_of<__half>(op.out, blockIdx.x) + col) =
        col < op.weights.cols ? quantised_row(op.weights, blockIdx.x).halves(col / scale_block, col % scale_block / 8)
                              : uint4{};
  }
}

// Without shared memory, so that it fits beside the products before and after it.
PINNA_KERNEL(threads) narrow_norm(const NarrowNormArguments op) {
  release_next_kernel();
  const float* weight = row_of<float>(op.norm.weight, 0);
  const float* bias = row_of<float>(op.norm.bias, 0);
  for (int col = threadIdx.x * 32; col < op.cols; col += blockDim.x * 32)
    prefetch_line(weight + col), prefetch_line(bias + col);
  await_earlier_kernels();
  const int row = blockIdx.x * (blockDim.x / warp_size) + warp_index();
  if (row >= op.rows) return;
  normalise_in_warp(row_of<float>(op.x, row), op.cols, weight, bias, op.norm.epsilon, row_of<__half>(op.out, row));
}

}  // namespace pinna::cuda
