// The number formats of the GEMM: how one K block of floats is quantised to packed lanes and a scale, and back.
//
// A dot product does not depend on the order of K, as long as A and B use the same order. So lane i of a packed vector
// takes element i from each of 2 or 4 consecutive vectors of floats, which needs no shuffle.
//
// Each format has the same two functions:
//  - quantise<operand>(values, count, packed, footer) writes the packed lanes of `count` values and returns their
//    scale. For operand A it may also fill the footer, from the second lane on.
//  - dequantise(packed, scale, count, values) reverses that for operand B.
#pragma once

#include "backends/cpu/simd/row_loops.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

enum class GemmOperand { a, b };

// A K block whose largest magnitude is below this is quantised to zeros, so that the inverse of its scale stays finite.
inline constexpr float min_absmax = 1e-33F;

PINNA_INLINE float inverse_of(float absmax) { return absmax > min_absmax ? 1 / absmax : 0; }

// Multiplies `count` vectors of floats by `factor`, rounds them to integers, and packs them into one vector.
template <int count>
PINNA_INLINE U32 round_and_pack(const float* values, float factor) {
  constexpr int bits = 32 / count;
  U32 packed{};
  PINNA_UNROLL
  for (int i = 0; i < count; ++i) {
    const U32 rounded = as<U32>(multiply_add(load<F32>(values + i * lanes), splat(factor), splat(rounding_magic)));
    packed |= (rounded & ((1U << bits) - 1)) << (i * bits);
  }
  return packed;
}

// Sign-extends the `count` integers in each lane, and stores them times `scale` as `count` vectors of floats.
template <int count>
PINNA_INLINE void unpack_and_scale(U32 packed, float scale, float* values) {
  constexpr int bits = 32 / count;
  PINNA_UNROLL
  for (int i = 0; i < count; ++i) {
    store(values + i * lanes, to_float(as<I32>(packed << (32 - bits - i * bits)) >> (32 - bits)) * scale);
  }
}

struct F32Format {
  static constexpr int values_per_lane = 1;
  static constexpr int k_multiple = Quad::size;

  template <GemmOperand>
  static float quantise(const float* values, int64_t count, PackedLane* packed, PackedLane* /*footer*/) {
    for (int64_t i = 0; i < count; i += lanes) store(packed + i, load<F32>(values + i));
    return 1;
  }

  static void dequantise(const PackedLane* packed, float /*scale*/, int64_t count, float* values) {
    __builtin_memcpy(values, packed, count * sizeof(float));
  }
};

// One int16 dot-product instruction does twice the work of an f32 multiply-add. Each K block is scaled to an L2 norm
// just under 2^15.5, so by the Cauchy-Schwarz inequality no dot product of two blocks overflows int32. A typical value
// then keeps about 12.5 bits, where f16 keeps 11.
struct Int16Format {
  static constexpr int values_per_lane = 2;
  static constexpr int k_multiple = Quad::size;

  template <GemmOperand>
  static float quantise(const float* values, int64_t count, PackedLane* packed, PackedLane* /*footer*/) {
    // 2^15.5 is 46340.95, and rounding 256 values can add up to sqrt(256) / 2 = 8 to their norm.
    constexpr float max_norm = 46300;
    const float absmax = absmax_of(values, count);
    const float inverse = inverse_of(absmax);
    Quad squares = 0;
    for (int64_t i = 0; i < count; i += Quad::size) {
      const Quad value = FullQuad{i}.read(floats(values)) * inverse;
      squares = multiply_add(value, value, squares);
    }
    const float quantised_absmax = smaller(max_norm / __builtin_sqrtf(sum_of(squares)), float{INT16_MAX});
    round_all(values, count, inverse * quantised_absmax, packed);
    return absmax / quantised_absmax;
  }

  // Saves quantise's first two passes when the L2 norm is known, and is far from both underflow and overflow.
  static float quantise_with_norm(const float* values, int64_t count, float norm, PackedLane* packed) {
    // The largest value is unknown and may equal the norm, so the norm itself must fit in int16.
    constexpr float max_norm = 32760;
    round_all(values, count, max_norm / norm, packed);
    return norm / max_norm;
  }

  PINNA_INLINE static void round_all(const float* values, int64_t count, float factor, PackedLane* packed) {
    for (int64_t i = 0; i < count; i += 2 * lanes) store(packed + i / 2, round_and_pack<2>(values + i, factor));
  }

  static void dequantise(const PackedLane* packed, float scale, int64_t count, float* values) {
    for (int64_t i = 0; i < count; i += 2 * lanes) unpack_and_scale<2>(load<U32>(packed + i / 2), scale, values + i);
  }
};

// ---- 8 bits

// Both operands of an int8 GEMM are rotated by a randomised Hadamard transform, in groups of this many values along K.
// The rotation leaves dot products unchanged. It spreads a transformer's few outlier channels over their whole group,
// so that one scale suits a whole K block.
inline constexpr int rotation_size = 64;
inline constexpr int rotation_vectors = rotation_size / lanes;

// Returns one vector of the rotation's fixed pseudo-random signs, times the factor that makes the transform
// orthonormal.
PINNA_INLINE F32 rotation_signs(int vector) {
  constexpr uint64_t sign_bits = 0x9e3779b97f4a7c15;  // These are the golden ratio's first 64 fractional bits.
  constexpr float factor = 0.125F;                    // This is 1 / sqrt(rotation_size).
  return generate<F32>([&](int lane) { return (sign_bits >> (vector * lanes + lane) & 1) != 0 ? -factor : factor; });
}

// Applies the butterflies of the fast Walsh-Hadamard transform that stay within one vector.
template <int distance = lanes / 2>
PINNA_INLINE F32 hadamard_of_lanes(F32 values) {
  const F32 signs = generate<F32>([](int lane) { return (lane & distance) != 0 ? -1.0F : 1.0F; });
  values = multiply_add(values, signs, shuffle_xor<distance>(values));
  if constexpr (distance > 1) return hadamard_of_lanes<distance / 2>(values);
  return values;
}

// Rotates `rotation_size` values, or undoes that rotation if `inverse` is set.
template <bool inverse>
PINNA_INLINE void rotate(const float* values, float* out) {
  F32 parts[rotation_vectors];
  PINNA_UNROLL
  for (int i = 0; i < rotation_vectors; ++i) {
    const F32 part = load<F32>(values + i * lanes);
    parts[i] = hadamard_of_lanes(inverse ? part : part * rotation_signs(i));
  }
  PINNA_UNROLL
  for (int stage = 0; stage < __builtin_ctz(rotation_vectors); ++stage) {
    PINNA_UNROLL
    for (int i = 0; i < rotation_vectors; ++i) {
      const int partner = i | 1 << stage;
      if (partner == i) continue;
      const F32 difference = parts[i] - parts[partner];
      parts[i] += parts[partner];
      parts[partner] = difference;
    }
  }
  PINNA_UNROLL
  for (int i = 0; i < rotation_vectors; ++i) {
    store(out + i * lanes, inverse ? parts[i] * rotation_signs(i) : parts[i]);
  }
}

// The int8 dot product that an instruction set offers, named as the types of A, of B and of the accumulators.
enum class Int8Dot {
  // AMX and Arm's sdot multiply signed bytes by signed bytes.
  s8_s8_s32,
  // VNNI needs one unsigned operand, so B is stored with a zero point of 128. To compensate, the accumulators start at
  // -128 times the sum of A's K block, which is kept in A's footer.
  s8_u8_s32,
  // vpmaddubsw has the same zero point, but accumulates in int16, with one accumulator for each half of a lane. The
  // microkernel widens these to int32 after each group of `lanes` k-rows, and the footer has a compensation for each
  // group. An accumulator may wrap around within a group, but the scales ensure that its final value fits in int16.
  s8_u8_s16,
};

template <Int8Dot dot>
struct Int8Format {
  static constexpr int values_per_lane = 4;
  static constexpr int k_multiple = rotation_size;
  // XOR with this mask adds the zero point to each of a lane's four bytes, or removes it again.
  static constexpr PackedLane b_zero_points = dot == Int8Dot::s8_s8_s32 ? 0 : 0x80808080;

  template <GemmOperand operand>
  static float quantise(const float* values, int64_t count, PackedLane* packed, PackedLane* footer) {
    alignas(F32) float rotated[k_block];
    for (int64_t i = 0; i < count; i += rotation_size) rotate<false>(values + i, rotated + i);
    const float absmax = absmax_of(rotated, count);
    const float inverse = inverse_of(absmax);
    float quantised_absmax = INT8_MAX;
    if constexpr (dot == Int8Dot::s8_u8_s16) quantised_absmax = safe_absmax<operand>(rotated, count, inverse);
    for (int64_t i = 0; i < count; i += 4 * lanes) {
      const U32 bytes = round_and_pack<4>(rotated + i, inverse * quantised_absmax);
      store(packed + i / 4, operand == GemmOperand::b ? bytes ^ b_zero_points : bytes);
    }
    if constexpr (operand == GemmOperand::a && b_zero_points != 0) write_compensation(packed, count / 4, footer + 1);
    return absmax / quantised_absmax;
  }

  static void dequantise(const PackedLane* packed, float scale, int64_t count, float* values) {
    for (int64_t i = 0; i < count; i += 4 * lanes) {
      unpack_and_scale<4>(load<U32>(packed + i / 4) ^ b_zero_points, scale, values + i);
    }
    for (int64_t i = 0; i < count; i += rotation_size) rotate<true>(values + i, values + i);
  }

 private:
  static constexpr int zero_point_shift = 7;
  static constexpr int zero_point = 1 << zero_point_shift;

  // One int16 accumulator sums 2 * lanes products. Those values of A and of B are held to these L2 norms, so by the
  // Cauchy-Schwarz inequality the sum fits in int16.
  static constexpr float max_a_norm = 168;
  static constexpr float max_b_norm = 195;
  static_assert(max_a_norm * max_b_norm <= INT16_MAX);
  // Rounding n values adds at most sqrt(n) / 2 to their norm, and n is 16 with AVX2 and 32 with AVX-512.
  static constexpr float rounding_margin = lanes == 8 ? 2.0F : 2.9F;

  // Returns the largest quantised value that the K block's absmax may have if int16 accumulators must not overflow.
  // vpmaddubsw also saturates the sum of each pair of products, so the magnitudes of a pair in A add up to at most 127.
  template <GemmOperand operand>
  PINNA_INLINE static float safe_absmax(const float* values, int64_t count, float inverse_absmax) {
    constexpr float max_norm = (operand == GemmOperand::a ? max_a_norm : max_b_norm) - rounding_margin;
    F32 squares{};
    F32 pairs{};
    for (int64_t i = 0; i < count; i += 2 * lanes) {
      const F32 first = load<F32>(values + i) * inverse_absmax;
      const F32 second = load<F32>(values + i + lanes) * inverse_absmax;
      squares = larger(squares, lane_sums(multiply_add(first, first, second * second)));
      pairs = larger(pairs, magnitude(first) + magnitude(second));
    }
    const float largest_pair = operand == GemmOperand::a ? largest_of(pairs) : 1;
    return smaller(smaller(max_norm / __builtin_sqrtf(squares[0]), INT8_MAX / largest_pair), float{INT8_MAX});
  }

  // Writes the accumulators' initial values, -128 times the sum of A's bytes, for `count` packed lanes of A.
  PINNA_INLINE static void write_compensation(const PackedLane* packed, int64_t count, PackedLane* compensation) {
    const auto add_halves = [](U32 a, U32 b) { return as<U32>(as<U16>(a) + as<U16>(b)); };
    I32 total{};
    for (int64_t i = 0; i < count; i += lanes) {
      // Adding the zero point makes the bytes unsigned, so a mask and a shift can extract them.
      const U16 bytes = load<U16>(packed + i) ^ static_cast<uint16_t>(b_zero_points);
      const U16 pair_sums = (bytes & 0xff) + (bytes >> 8) - uint16_t{2 * zero_point};
      if constexpr (dot == Int8Dot::s8_u8_s16) {
        compensation[i / lanes] = reduce_lanes(as<U32>(-pair_sums << zero_point_shift), add_halves)[0];
      } else {
        total += (as<I32>(pair_sums) >> 16) + (as<I32>(as<U32>(pair_sums) << 16) >> 16);
      }
    }
    if constexpr (dot != Int8Dot::s8_u8_s16) compensation[0] = lane_sums(total)[0] * -zero_point;
  }
};

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
