// The DepthwiseConv op. A thread computes one pack of one output row. It loads nine taps at a time, which is a whole
// conformer or 3 x 3 kernel, and L1 serves the inputs that neighbouring rows share. Latency bounds it for one clip, and
// memory bandwidth for a batch.
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/conv_window.cuh"

namespace pinna::cuda {
namespace {

constexpr int batch_taps = 9;

// A pack of more than one weight is aligned.
template <int N>
PINNA_INLINE Pack<N> load_weights(const float* weights) {
  Pack<N> pack{};
  if constexpr (N == 1) {
    pack[0] = *weights;
  } else {
#pragma unroll
    for (int i = 0; i < N; i += 4) {
      const float4 four = *reinterpret_cast<const float4*>(weights + i);
      pack[i] = four.x;
      pack[i + 1] = four.y;
      pack[i + 2] = four.z;
      pack[i + 3] = four.w;
    }
  }
  return pack;
}

template <class Kind>
PINNA_INLINE void depthwise_conv(const DepthwiseArguments& op) {
  constexpr int N = Kind::pack;
  pdl_launch_dependents();
  const auto [row, col] = own_pack<N>(op.row_blocks);
  if (row >= op.windows.out_rows || col >= op.channels) return pdl_wait();
  const auto weights_of = [&](int tap) { return op.weights + int64_t{tap} * op.channels + col; };
  // The parameters would otherwise come from DRAM while the chain of kernels waits.
  if (row < op.windows.taps) prefetch_l2(weights_of(row));
  if (row == 0 && op.bias.data != nullptr) prefetch_l2(address_of(op.bias, 0, col));
  const ConvWindow window(op.windows, row);
  pdl_wait();

  Pack<N> sum{};
  for (int first = 0; first < op.windows.taps; first += batch_taps) {
    Fetched<N> x[batch_taps] = {};
#pragma unroll
    for (int i = 0; i < batch_taps; ++i) {
      if (const int from = window.row(op.windows, first + i); from != no_row)
        x[i] = Row<Kind>(op.x, from).template fetch<N>(col);
    }
    if (first == 0 && op.bias.data != nullptr) sum = load_any<N>(op.bias, 0, col);
    // A tap past the last one has an input of 0, and any weight will do.
#pragma unroll
    for (int i = 0; i < batch_taps; ++i)
      sum = sum + unpack(x[i], Kind::type) * load_weights<N>(weights_of(min(first + i, op.windows.taps - 1)));
  }
  activate(op.activation, sum.values);
  store_any(op.out, row, col, sum);
}

}  // namespace

PINNA_COLUMN_KERNELS(depthwise_conv, DepthwiseArguments)

}  // namespace pinna::cuda
