// Conv1d is a Linear over its input's windows, which this lays out as rows. With one tap it is the copy that converts
// and pads the other operands of products. A block takes a row. Bound by memory.
#include "backends/cuda/kernels/pack.cuh"

namespace pinna::cuda {
namespace {

template <int N>
PINNA_INLINE void unfold(const UnfoldArguments& op) {
  take_turn();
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

PINNA_KERNEL(max_threads) unfold_1(const UnfoldArguments op) { unfold<1>(op); }
// For channels and columns in fours.
PINNA_KERNEL(max_threads) unfold_4(const UnfoldArguments op) { unfold<4>(op); }

}  // namespace pinna::cuda
