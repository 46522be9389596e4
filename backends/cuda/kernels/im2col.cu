// im2col copies each input window of a convolution into one row, so that a GEMM can compute the convolution. With a
// single tap it also serves as the copy that converts and pads other tensors. A block writes one output row. Memory
// bandwidth bounds it.
#include "backends/cuda/kernels/pack.cuh"

namespace pinna::cuda {
namespace {

template <int N>
PINNA_INLINE void im2col(const Im2colArguments& op) {
  pdl_launch_and_wait();
  const int64_t sequence = blockIdx.x / op.out_frames;
  const int64_t first_frame = int64_t{blockIdx.x % op.out_frames} * op.stride - op.padding;
  const Row<> out(op.out, blockIdx.x);
  for (int col = threadIdx.x * N; col < op.out_cols; col += blockDim.x * N) {
    const int tap = col / op.channels;
    const int64_t frame = first_frame + tap;
    const bool inside = tap < op.taps && frame >= 0 && frame < op.frames;
    out.store(col, inside ? Row<>(op.x, sequence * op.frames + frame).load<N>(col - tap * op.channels) : Pack<N>{});
  }
}

}  // namespace

PINNA_KERNEL(max_threads) im2col_1(const Im2colArguments op) { im2col<1>(op); }
// This variant moves four elements at a time, and needs `channels` and `out_cols` to be multiples of 4.
PINNA_KERNEL(max_threads) im2col_4(const Im2colArguments op) { im2col<4>(op); }

}  // namespace pinna::cuda
