// im2col copies each input window of a convolution into one row, so that a GEMM can compute the convolution. With a
// single tap it also serves as the copy that converts and pads other tensors. A thread writes one pack. Memory
// bandwidth bounds it.
#include "backends/cuda/kernels/conv_window.cuh"

namespace pinna::cuda {
namespace {

// A thread reads its N columns in pieces of `Piece`, each of which lies under one tap.
template <int N, int Piece>
PINNA_INLINE void im2col(const Im2colArguments& op) {
  pdl_launch_dependents();
  const auto [row, col] = own_pack<N>(op.row_blocks);
  if (row >= op.windows.out_rows || col >= op.out_cols) return pdl_wait();
  const ConvWindow window(op.windows, row);
  pdl_wait();
  Pack<N> pack{};
  if (col < op.windows.taps * op.channels.value) {
#pragma unroll
    for (int first = 0; first < N; first += Piece) {
      const auto [tap, channel] = divide(col + first, op.channels);
      const int from = window.row(op.windows, tap);
      const Pack<Piece> piece = from != no_row ? load_any<Piece>(op.x, from, channel) : Pack<Piece>{};
#pragma unroll
      for (int i = 0; i < Piece; ++i) pack[first + i] = piece[i];
    }
  }
  store_any(op.out, row, col, pack);
}

}  // namespace

// In im2col_N_by_P, `out_cols` is a multiple of N and `channels` is a multiple of P.
#define PINNA_IM2COL(n, piece)                                                                         \
  PINNA_KERNEL(Im2colArguments::max_block_threads) im2col_##n##_by_##piece(const Im2colArguments op) { \
    im2col<n, piece>(op);                                                                              \
  }

PINNA_IM2COL(1, 1)
PINNA_IM2COL(8, 1)
PINNA_IM2COL(8, 8)

}  // namespace pinna::cuda
