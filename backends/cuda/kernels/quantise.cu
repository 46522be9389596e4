// Prepares an operand of the int8 GEMM, as compute/matmul_support.h describes. A block takes one row. Eight
// neighbouring threads share each 128 values, and hold every eighth quad of them, so four of the Hadamard transform's
// seven stages stay in registers and three take shuffles. L2 bandwidth and the instruction rate bound it together.
#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {
namespace {

constexpr int count = QuantiseArguments::values_per_thread;
constexpr int quads = count / 4;
constexpr int team = QuantiseArguments::rotation_block / count;

PINNA_INLINE int col_of(int quad) {
  return threadIdx.x / team * QuantiseArguments::rotation_block + (quad * team + threadIdx.x % team) * 4;
}

// Loads this thread's values of a row, with zeros past its end. All the loads are issued before any is converted.
PINNA_INLINE void load_values(const View& view, int64_t row, int cols, float (&values)[count]) {
  if (view.type == Element::f32) {
#pragma unroll
    for (int quad = 0; quad < quads; ++quad) {
      const int col = col_of(quad);
      const float4 four = col < cols ? *reinterpret_cast<const float4*>(row_of<float>(view, row) + col) : float4{};
      memcpy(&values[4 * quad], &four, sizeof four);
    }
    return;
  }
  uint2 words[quads];
#pragma unroll
  for (int quad = 0; quad < quads; ++quad) {
    const int col = col_of(quad);
    words[quad] = col < cols ? *reinterpret_cast<const uint2*>(row_of<__half>(view, row) + col) : uint2{};
  }
  const auto unpack = [&](auto convert) {
#pragma unroll
    for (int i = 0; i < count; ++i) values[i] = convert((i % 4 < 2 ? words[i / 4].x : words[i / 4].y) >> i % 2 * 16);
  };
  if (view.type == Element::f16) return unpack([](uint32_t bits) { return half_to_float(bits); });
  unpack([](uint32_t bits) { return __uint_as_float(bits << 16); });
}

PINNA_INLINE void normalise(const QuantiseArguments& op, float (&values)[count]) {
  float weight[count];
  float bias[count];
  load_values(op.norm.weight, 0, op.cols, weight);
  load_values(op.norm.bias, 0, op.cols, bias);
  float sum = 0;
#pragma unroll
  for (const float value : values) sum += value;
  const float mean = reduce_block(sum, Sum{}, 0.0F) / op.cols;
  float squares = 0;
#pragma unroll
  for (int i = 0; i < count; ++i) {
    values[i] = col_of(i / 4) < op.cols ? values[i] - mean : 0;
    squares += values[i] * values[i];
  }
  const float inverse = rsqrtf(reduce_block(squares, Sum{}, 0.0F) / op.cols + op.norm.epsilon);
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = values[i] * inverse * weight[i] + bias[i];
}

// The transform is left unnormalised, so it makes the values sqrt(128) times as large.
PINNA_INLINE void rotate(float (&values)[count]) {
  constexpr uint32_t random_signs[quads] = {0x243f6a88, 0xbb67ae85, 0x13198a2e, 0xa54ff53a};
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const uint32_t signs = random_signs[i / 4] >> threadIdx.x % team * 4;
    values[i] = __uint_as_float(__float_as_uint(values[i]) ^ (signs << (31 - i % 4) & 0x80000000U));
  }
#pragma unroll
  for (int distance = 1; distance < count; distance *= 2) {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if ((i & distance) != 0) continue;
      const float other = values[i + distance];
      values[i + distance] = values[i] - other;
      values[i] += other;
    }
  }
#pragma unroll
  for (int distance = 1; distance < team; distance *= 2) {
    const float sign = (threadIdx.x & distance) != 0 ? -1.0F : 1.0F;
#pragma unroll
    for (float& value : values) value = sign * value + __shfl_xor_sync(whole_warp, value, distance);
  }
}

PINNA_INLINE void quantise(const QuantiseArguments& op, const float (&values)[count]) {
  constexpr float most = 127;
  constexpr float rotation_gain = 11.3137085F;
  // Adding this leaves the nearest integer in the low bits, and is faster than a conversion.
  constexpr float rounder = 0x1.8p23F;
  float largest = 1e-30F;
#pragma unroll
  for (const float value : values) largest = Max{}(largest, fabsf(value));
  largest = reduce_block(largest, Max{}, 0.0F);
  if (threadIdx.x == 0) op.scales[blockIdx.x] = largest * (1 / (most * rotation_gain));
  const float inverse = __fdividef(most, largest);
  const auto pair = [&](int i) {
    return __byte_perm(__float_as_uint(values[i] * inverse + rounder),
                       __float_as_uint(values[i + 1] * inverse + rounder), 0x40);
  };
  if (col_of(0) >= op.padded_cols) return;
#pragma unroll
  for (int quad = 0; quad < quads; ++quad) {
    *reinterpret_cast<uint32_t*>(op.out + int64_t{blockIdx.x} * op.padded_cols + col_of(quad)) =
        __byte_perm(pair(4 * quad), pair(4 * quad + 2), 0x5410);
  }
}

template <bool HasNorm>
PINNA_INLINE void quantise_row(const QuantiseArguments& op) {
  pdl_launch_and_wait();
  float values[count];
  load_values(op.x, blockIdx.x, op.cols, values);
  if constexpr (HasNorm) normalise(op, values);
  rotate(values);
  quantise(op, values);
}

}  // namespace

PINNA_KERNEL(QuantiseArguments::max_block_threads) quantise_rows(const QuantiseArguments op) {
  quantise_row<false>(op);
}

PINNA_KERNEL(QuantiseArguments::max_block_threads) norm_and_quantise_rows(const QuantiseArguments op) {
  quantise_row<true>(op);
}

}  // namespace pinna::cuda
