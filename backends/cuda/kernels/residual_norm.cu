// The ResidualNorm op. A block takes one row, and each thread four of its values. Latency bounds it, so the parameters
// are loaded before pdl_wait(), and all of a thread's other loads are in flight together.
#include "backends/cuda/kernels/pack.cuh"

namespace pinna::cuda {
namespace {

using Arguments = ResidualNormArguments;
using Quad = Pack<Arguments::cols_per_thread>;

// The threads past the end of the row hold zeros.
class OwnColumns {
 public:
  PINNA_INLINE explicit OwnColumns(int cols) : cols_(cols) {}

  PINNA_INLINE bool exist() const { return first() < cols_; }
  PINNA_INLINE static int first() { return threadIdx.x * Arguments::cols_per_thread; }

  // Returns zeros for a tensor that was left out.
  PINNA_INLINE Quad load(const View& view, int row, int offset = 0) const {
    if (!exist() || view.data == nullptr) return {};
    const float4 four = *reinterpret_cast<const float4*>(row_of<float>(view, row) + offset + first());
    return {four.x, four.y, four.z, four.w};
  }

  // Each call has shared memory of its own, which `Call` numbers, so that one barrier is enough.
  template <int Call>
  PINNA_INLINE float row_mean(const Quad& quad) const {
    __shared__ float of_warp[Arguments::max_block_threads / warp_size];
    const float sum = reduce_lanes(exist() ? (quad[0] + quad[1]) + (quad[2] + quad[3]) : 0, Sum{});
    if (lane_index() == 0) of_warp[threadIdx.x / warp_size] = sum;
    __syncthreads();
    float total = 0;
#pragma unroll
    for (int warp = 0; warp < Arguments::max_block_threads / warp_size; ++warp)
      total += warp * warp_size < blockDim.x ? of_warp[warp] : 0;
    return __fdividef(total, cols_);
  }

 private:
  int cols_;
};

template <int Number>
class QuadNorm {
 public:
  PINNA_INLINE QuadNorm(const NormView& norm, OwnColumns own)
      : own_(own), weight_(own.load(norm.weight, 0)), bias_(own.load(norm.bias, 0)), epsilon_(norm.epsilon) {}

  PINNA_INLINE Quad operator()(Quad x) const {
    const float mean = own_.row_mean<2 * Number>(x);
#pragma unroll
    for (float& value : x.values) value -= mean;
    return x * rsqrtf(own_.row_mean<2 * Number + 1>(x * x) + epsilon_) * weight_ + bias_;
  }

 private:
  OwnColumns own_;
  Quad weight_;
  Quad bias_;
  float epsilon_;
};

template <int Splits>
PINNA_INLINE void residual_norm(const Arguments& op) {
  pdl_launch_dependents();
  const OwnColumns own(op.cols);
  const QuadNorm<0> x_norm(op.x_norm, own);
  const QuadNorm<1> out_norm(op.out_norm, own);
  Quad x = Splits > 0 ? own.load(op.bias, 0) : Quad{};
  pdl_wait();

  const int row = blockIdx.x;
  const Quad residual = own.load(op.x, row);
#pragma unroll
  for (int split = 0; split < Splits; ++split) x = x + own.load(op.partials, row, split * op.cols);
  x = x + residual;
  if (op.x_norm.weight.data != nullptr) x = x_norm(x);
  if (own.exist()) *reinterpret_cast<float4*>(row_of<float>(op.x, row) + own.first()) = {x[0], x[1], x[2], x[3]};
  if (op.out.data == nullptr) return;
  x = out_norm(x);
  if (own.exist()) {
    *reinterpret_cast<uint2*>(row_of<__half>(op.out, row) + own.first()) = {pack_halves(x[0], x[1]),
                                                                            pack_halves(x[2], x[3])};
  }
}

}  // namespace

#define PINNA_RESIDUAL_NORM(splits) \
  PINNA_KERNEL(Arguments::max_block_threads) residual_norm_##splits(const Arguments op) { residual_norm<splits>(op); }

PINNA_RESIDUAL_NORM(0)
PINNA_RESIDUAL_NORM(2)
PINNA_RESIDUAL_NORM(4)
PINNA_RESIDUAL_NORM(8)

}  // namespace pinna::cuda
