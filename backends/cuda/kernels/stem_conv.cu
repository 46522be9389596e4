// A DepthwiseConv together with its source, which widens one input channel to many, as at the start of a FastConformer.
// The source's result would be the network's largest tensor, so it is never stored. A block gathers the source's
// input window for each of its output rows and depthwise taps. A warp then takes 16 rows and 64 channels, and computes
// the source's rows under each tap with mma.sync. Instruction issue bounds it.
//
// Along K lie the source's taps, and then two ones that meet the high and the low half of its bias. A row of zeros thus
// gives zeros, which is what the depthwise convolution must read in its padding.
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/conv_window.cuh"
#include "backends/cuda/kernels/mma.cuh"

namespace pinna::cuda {
namespace {

using Arguments = StemConvArguments;
constexpr int max_taps = Arguments::max_taps;
constexpr int row_warps = Arguments::block_rows / mma_m;
constexpr int warp_channels = 64;
static_assert(Arguments::block_rows == warp_size, "a warp gathers one tap's windows");
static_assert(max_taps / row_warps * warp_channels == Arguments::block_channels);
static_assert(max_taps == 9, "the last tap and the bias are the second half of K");

// The parameters of the block's channels.
struct Parameters {
  // A channel's B fragment, for each of the four lanes that share it.
  uint2 source[Arguments::block_channels][4];
  float weights[max_taps][Arguments::block_channels];
  float bias[Arguments::block_channels];

  PINNA_INLINE void load_channel(const Arguments& op, int index, int channel) {
    const auto bias_of = [&](const float* values) { return values != nullptr ? values[channel] : 0; };
    const __half* taps = row_of<__half>(op.source_weights, channel);
    const uint4 first_taps = *reinterpret_cast<const uint4*>(taps);
    const float last_tap = __half2float(taps[max_taps - 1]);
    const float source_bias = bias_of(op.source_bias);
#pragma unroll
    for (int tap = 0; tap < max_taps; ++tap)
      weights[tap][index] = tap < op.windows.taps ? op.weights[int64_t{tap} * op.channels + channel] : 0;
    bias[index] = bias_of(op.bias);
    source[index][0] = {first_taps.x, pack_halves(last_tap, source_bias)};
    source[index][1] = {first_taps.y, pack_halves(source_bias - round_to_half(source_bias), 0)};
    source[index][2] = {first_taps.z, 0};
    source[index][3] = {first_taps.w, 0};
  }
};

// The A operand of one output row and depthwise tap. The padding puts neighbouring rows in different banks.
struct InputWindow {
  uint4 halves[2];
  uint4 padding;
};

// `source_row` is a row of the source's result, or no_row.
PINNA_INLINE InputWindow gather_window(const Arguments& op, int source_row) {
  if (source_row == no_row) return {};
  const ConvWindow window(op.source_windows, source_row);
  float x[max_taps];
#pragma unroll
  for (int tap = 0; tap < max_taps; ++tap) {
    const int row = window.row(op.source_windows, tap);
    x[tap] = row != no_row ? *row_of<float>(op.source_x, row) : 0;
  }
  return {{{pack_halves(x[0], x[1]), pack_halves(x[2], x[3]), pack_halves(x[4], x[5]), pack_halves(x[6], x[7])},
           {pack_halves(x[8], 1), pack_halves(1, 0)}}};
}

// Computes the accumulator fragment of the eight channels from `first` on.
PINNA_INLINE void convolve(const uint4 (&windows)[max_taps], const Parameters& parameters, int first,
                           float (&sums)[4]) {
  const auto own_pair = [&](const float* row) {
    return *reinterpret_cast<const float2*>(row + first + fragment_col());
  };
  const uint2 b = parameters.source[first + fragment_row()][lane_index() % 4];
  const float2 bias = own_pair(parameters.bias);
#pragma unroll
  for (int i = 0; i < 4; ++i) sums[i] = i % 2 == 0 ? bias.x : bias.y;
#pragma unroll
  for (int tap = 0; tap < max_taps; ++tap) {
    float x[4] = {};
    mma(x, windows[tap], b.x, b.y);
    const float2 weight = own_pair(parameters.weights[tap]);
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] += activated<KernelActivation::relu>(x[i]) * (i % 2 == 0 ? weight.x : weight.y);
  }
}

}  // namespace

PINNA_KERNEL(Arguments::threads, 3) stem_conv(const __grid_constant__ Arguments op) {
  __shared__ Parameters parameters;
  __shared__ InputWindow gathered[max_taps][Arguments::block_rows];
  pdl_launch_dependents();
  const int first_row = blockIdx.x * Arguments::block_rows;
  const int first_channel = blockIdx.y * Arguments::block_channels;
  const int channels = min(op.channels - first_channel, Arguments::block_channels);
  const int warp = warp_index();
  const ConvWindow window(op.windows, min(first_row + lane_index(), op.windows.out_rows - 1));
  if (threadIdx.x < channels) parameters.load_channel(op, threadIdx.x, first_channel + threadIdx.x);
  pdl_wait();
  gathered[warp][lane_index()] = gather_window(op, window.row(op.windows, warp));
  __syncthreads();

  const int own_row = warp % row_warps * mma_m;
  const int own_channel = warp / row_warps * warp_channels;
  uint4 windows[max_taps];
#pragma unroll
  for (int tap = 0; tap < max_taps; ++tap) {
    const InputWindow& row = gathered[tap][own_row + lane_index() % mma_m];
    windows[tap] = ldmatrix(reinterpret_cast<const char*>(&row.halves[lane_index() / mma_m]));
  }
  const int upper_row = first_row + own_row + fragment_row();
#pragma unroll 1
  for (int first = own_channel; first < min(own_channel + warp_channels, channels); first += 16) {
    float sums[2][4];
    convolve(windows, parameters, first, sums[0]);
    convolve(windows, parameters, first + 8, sums[1]);
    const auto target = [&](int row) {
      return row < op.windows.out_rows ? row_of<__half>(op.out, row) + first_channel + first : nullptr;
    };
    store_halves(pack_fragments(sums[0], sums[1]), target(upper_row), target(upper_row + 8));
  }
}

}  // namespace pinna::cuda
