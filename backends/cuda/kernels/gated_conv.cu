// A gated DepthwiseConv along time, as a conformer has it. A thread computes two channels of several consecutive
// frames, which share their weights and most of their gated inputs. Latency bounds it for one clip, and memory
// bandwidth for a batch.
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/sequence_arguments.h"

namespace pinna::cuda {
namespace {

using Arguments = GatedConvArguments;
constexpr int own_inputs = Arguments::own_frames + Arguments::max_taps - 1;

PINNA_INLINE float gated(float gate, float up) { return __fdividef(up, 1 + __expf(-gate)); }

}  // namespace

PINNA_KERNEL(Arguments::threads) gated_conv(const Arguments op) {
  pdl_launch_dependents();
  const auto [sequence, run] = divide(blockIdx.x, op.runs);
  const int col = (blockIdx.y * Arguments::threads + threadIdx.x) * 2;
  if (col >= op.channels) return pdl_wait();
  float2 weights[Arguments::max_taps];
#pragma unroll
  for (int tap = 0; tap < Arguments::max_taps; ++tap) {
    const float* from = op.weights + int64_t{tap} * op.channels + col;
    weights[tap] = tap < op.taps ? float2{from[0], from[1]} : float2{};
  }
  const float2 bias = op.bias.data != nullptr ? float2{load(op.bias, 0, col), load(op.bias, 0, col + 1)} : float2{};
  const int length = length_of(op.lengths, sequence, op.frames);
  pdl_wait();

  const int first = run * Arguments::own_frames;
  const __half* from = row_of<__half>(op.x, int64_t{sequence} * op.frames + first - op.padding) + col;
  __half2 gates[own_inputs];
  __half2 ups[own_inputs];
#pragma unroll
  for (int i = 0; i < own_inputs; ++i, from += op.x.stride) {
    // A negative frame becomes a large unsigned one, so one comparison checks both ends.
    const bool is_real = static_cast<unsigned>(first - op.padding + i) < length;
    gates[i] = is_real ? *reinterpret_cast<const __half2*>(from) : __half2{};
    ups[i] = is_real ? *reinterpret_cast<const __half2*>(from + op.channels) : __half2{};
  }

  float sums[2 * Arguments::own_frames];
#pragma unroll
  for (int i = 0; i < 2 * Arguments::own_frames; ++i) sums[i] = i % 2 == 0 ? bias.x : bias.y;
#pragma unroll
  for (int i = 0; i < own_inputs; ++i) {
    const float2 x{gated(__low2float(gates[i]), __low2float(ups[i])),
                   gated(__high2float(gates[i]), __high2float(ups[i]))};
#pragma unroll
    for (int frame = 0; frame < Arguments::own_frames; ++frame) {
      const int tap = i - frame;
      // An input that is not finite must not reach a frame through a tap that the kernel lacks.
      if (tap < 0 || tap >= Arguments::max_taps || tap >= op.taps) continue;
      sums[2 * frame] += x.x * weights[tap].x;
      sums[2 * frame + 1] += x.y * weights[tap].y;
    }
  }
  activate(op.activation, sums);

  __half* to = row_of<__half>(op.out, int64_t{sequence} * op.out_frames + first) + col;
#pragma unroll
  for (int frame = 0; frame < Arguments::own_frames; ++frame, to += op.out.stride) {
    if (first + frame < op.out_frames)
      *reinterpret_cast<uint32_t*>(to) = pack_halves(sums[2 * frame], sums[2 * frame + 1]);
  }
}

}  // namespace pinna::cuda
