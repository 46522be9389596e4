// The number formats of products: how a block of floats becomes words and a scale, and back.
//
// Within a word the order of the values is free, as long as both operands agree. A vector of words takes one value
// from each of 2 or 4 neighbouring vectors of floats, which needs no shuffle.
#pragma once

#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/spans.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

enum class Side { left, right };

// A block whose peak is below this counts as zeros, so that the inverse of its scale is finite.
inline constexpr float least_peak = 1e-33F;

PINNA_INLINE float inverse_of(float peak) { return peak > least_peak ? 1 / peak : 0; }

// A vector of words from `count` vectors of floats, each times `factor` and rounded.
template <int count>
PINNA_INLINE U32 round_into_words(const float* values, float factor) {
  constexpr int bits = 32 / count;
  U32 words{};
  PINNA_UNROLL
  for (int i = 0; i < count; ++i) {
    const U32 rounded = as<U32>(multiply_add(load<F32>(values + i * lanes), splat(factor), splat(rounder)));
    words |= (rounded & ((1U << bits) - 1)) << (i * bits);
  }
  return words;
}

template <int count>
PINNA_INLINE void widen_words(U32 words, float scale, float* values) {
  constexpr int bits = 32 / count;
  PINNA_UNROLL
  for (int i = 0; i < count; ++i) {
    store(values + i * lanes, to_float(as<I32>(words << (32 - bits - i * bits)) >> (32 - bits)) * scale);
  }
}

struct F32Format {
  static constexpr int values_per_word = 1;
  static constexpr int depth_step = Floats::size;

  // Writes the words of `count` values and returns their scale. A left block may also fill its trailer's later words.
  template <Side>
  static float encode(const float* values, int64_t count, Word* words, Word* /*trailer*/) {
    for (int64_t i = 0; i < count; i += lanes) store(words + i, load<F32>(values + i));
    return 1;
  }

  static void decode(const Word* words, float /*scale*/, int64_t count, float* values) {
    __builtin_memcpy(values, words, count * sizeof(float));
  }
};

// Multiplying pairs of int16 does twice the work of an f32 multiply-add in one instruction. A block is scaled to a
// length just under 2^15.5, so no dot product of two blocks leaves int32. That leaves about 12.5 bits for a typical
// value, which is more than f16's 11.
struct Int16Format {
  static constexpr int values_per_word = 2;
  static constexpr int depth_step = Floats::size;

  template <Side>
  static float encode(const float* values, int64_t count, Word* words, Word* /*trailer*/) {
    constexpr float longest = 46300;  // rounding adds up to 8
    const float peak = peak_of(values, count);
    const float inverse = inverse_of(peak);
    Floats squares = 0;
    for (int64_t i = 0; i < count; i += Floats::size) {
      const Floats value = Whole{i}.read(floats(values)) * inverse;
      squares = multiply_add(value, value, squares);
    }
    const float peak_level = smaller(longest / __builtin_sqrtf(sum_of(squares)), float{INT16_MAX});
    round_all(values, count, inverse * peak_level, words);
    return peak / peak_level;
  }

  // Saves two passes over values whose length is known, and is neither tiny nor huge.
  static float encode_of_length(const float* values, int64_t count, float length, Word* words) {
    constexpr float longest = 32760;
    round_all(values, count, longest / length, words);
    return length / longest;
  }

  PINNA_INLINE static void round_all(const float* values, int64_t count, float factor, Word* words) {
    for (int64_t i = 0; i < count; i += 2 * lanes) store(words + i / 2, round_into_words<2>(values + i, factor));
  }

  static void decode(const Word* words, float scale, int64_t count, float* values) {
    for (int64_t i = 0; i < count; i += 2 * lanes) widen_words<2>(load<U32>(words + i / 2), scale, values + i);
  }
};

// ---- 8 bits

// Both operands of an 8-bit product are rotated, 64 values at a time, by random signs and a Hadamard transform. That
// leaves their dot products as they are, and spreads Whisper's few huge channels over their neighbours, so that one
// scale suits a whole block.
inline constexpr int rotation_size = 64;
inline constexpr int rotation_vectors = rotation_size / lanes;

// The signs, times the 1/8 that makes the transform orthonormal.
PINNA_INLINE F32 rotation_signs(int vector) {
  constexpr uint64_t signs = 0x9e3779b97f4a7c15;
  return generate<F32>([&](int lane) { return (signs >> (vector * lanes + lane) & 1) != 0 ? -0.125F : 0.125F; });
}

template <int distance = lanes / 2>
PINNA_INLINE F32 hadamard_of_lanes(F32 values) {
  const F32 signs = generate<F32>([](int lane) { return (lane & distance) != 0 ? -1.0F : 1.0F; });
  values = multiply_add(values, signs, exchange<distance>(values));
  if constexpr (distance > 1) return hadamard_of_lanes<distance / 2>(values);
  return values;
}

template <bool backwards>
PINNA_INLINE void rotate(const float* values, float* out) {
  F32 parts[rotation_vectors];
  PINNA_UNROLL
  for (int i = 0; i < rotation_vectors; ++i) {
    const F32 part = load<F32>(values + i * lanes);
    parts[i] = hadamard_of_lanes(backwards ? part : part * rotation_signs(i));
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
    store(out + i * lanes, backwards ? parts[i] * rotation_signs(i) : parts[i]);
  }
}

// How an instruction set multiplies bytes.
enum class ByteProduct {
  signed_by_signed,
  // The right operand is stored plus 128. A left block's trailer holds -128 times its sum, from which its products
  // start.
  signed_by_unsigned,
  // The same, but summed in int16, which is widened after each run of `lanes` words. Each half of a word has its own
  // sum, and the trailer has a word of starts for each run. The sums may wrap on the way: the runs are scaled to
  // lengths whose product fits int16, so they end right. Pairs on the left are scaled so that no instruction saturates.
  in_short_sums,
};

template <ByteProduct product>
struct Int8Format {
  static constexpr int values_per_word = 4;
  static constexpr int depth_step = rotation_size;
  static constexpr Word right_offset = product == ByteProduct::signed_by_signed ? 0 : 0x80808080;

  template <Side side>
  static float encode(const float* values, int64_t count, Word* words, Word* trailer) {
    alignas(F32) float rotated[block_depth];
    for (int64_t i = 0; i < count; i += rotation_size) rotate<false>(values + i, rotated + i);
    const float peak = peak_of(rotated, count);
    const float inverse = inverse_of(peak);
    float peak_level = INT8_MAX;
    if constexpr (product == ByteProduct::in_short_sums) peak_level = short_sums_level<side>(rotated, count, inverse);
    for (int64_t i = 0; i < count; i += 4 * lanes) {
      const U32 bytes = round_into_words<4>(rotated + i, inverse * peak_level);
      store(words + i / 4, side == Side::right ? bytes ^ right_offset : bytes);
    }
    if constexpr (side == Side::left && right_offset != 0) write_starts(words, count / 4, trailer + 1);
    return peak / peak_level;
  }

  static void decode(const Word* words, float scale, int64_t count, float* values) {
    for (int64_t i = 0; i < count; i += 4 * lanes) {
      widen_words<4>(load<U32>(words + i / 4) ^ right_offset, scale, values + i);
    }
    for (int64_t i = 0; i < count; i += rotation_size) rotate<true>(values + i, values + i);
  }

 private:
  // The highest integer that the peak may become.
  template <Side side>
  PINNA_INLINE static float short_sums_level(const float* values, int64_t count, float inverse_peak) {
    // The two lengths multiply to less than 2^15, after rounding has added its most.
    constexpr float longest = (side == Side::left ? 168.0F : 195.0F) - (lanes == 8 ? 2.0F : 2.9F);
    F32 squares{};
    F32 pairs{};
    for (int64_t i = 0; i < count; i += 2 * lanes) {
      const F32 first = load<F32>(values + i) * inverse_peak;
      const F32 second = load<F32>(values + i + lanes) * inverse_peak;
      squares = larger(squares, lane_sums(multiply_add(first, first, second * second)));
      pairs = larger(pairs, magnitude(first) + magnitude(second));
    }
    const float widest = side == Side::left ? largest_of(pairs) : 1;
    return smaller(smaller(longest / __builtin_sqrtf(squares[0]), INT8_MAX / widest), float{INT8_MAX});
  }

  PINNA_INLINE static void write_starts(const Word* words, int64_t count, Word* starts) {
    const auto add_halves = [](U32 a, U32 b) { return as<U32>(as<U16>(a) + as<U16>(b)); };
    I32 total{};
    for (int64_t i = 0; i < count; i += lanes) {
      const U16 bytes = load<U16>(words + i) ^ 0x8080;
      const U16 pair_sums = (bytes & 0xff) + (bytes >> 8) - 256;
      if constexpr (product == ByteProduct::in_short_sums) {
        starts[i / lanes] = fold(as<U32>(-pair_sums << 7), add_halves)[0];
      } else {
        total += (as<I32>(pair_sums) >> 16) + (as<I32>(as<U32>(pair_sums) << 16) >> 16);
      }
    }
    if constexpr (product != ByteProduct::in_short_sums) starts[0] = lane_sums(total)[0] * -128;
  }
};

// ---- Whole rows in a format, laid out as ProductKernels says

template <class Format, int strip_rows, int panel_columns, int streams>
struct Layout {
  static constexpr int64_t block_words = block_depth / Format::values_per_word;
  static constexpr int64_t row_words = block_words + trailer_words;

  [[gnu::flatten]] static void encode_left(const float* values, int64_t depth, Word* row) {
    for (int64_t first = 0; first < depth; first += block_depth, row += strip_rows * row_words) {
      const int64_t count = smaller(depth - first, block_depth);
      row[block_words] = as<Word>(Format::template encode<Side::left>(values + first, count, row, row + block_words));
    }
  }

  // Calls visit(index, word) for the next `count` words of a column, and moves past them and their scale.
  template <class Visit>
  PINNA_INLINE static void walk_block(Panels& column, int64_t count, Visit visit) {
    for (int64_t i = 0; i < count; i += streams, column.lines += panel_columns) {
      PINNA_UNROLL
      for (int stream = 0; stream < streams; ++stream) visit(i + stream, column.lines[stream * column.stream_words]);
    }
    column.scales += panel_columns;
  }

  [[gnu::flatten]] static void encode_right(const float* values, int64_t depth, Panels column) {
    for (int64_t first = 0; first < depth; first += block_depth) {
      const int64_t count = smaller(depth - first, block_depth);
      Word words[block_words];
      *column.scales = as<Word>(Format::template encode<Side::right>(values + first, count, words, nullptr));
      walk_block(column, count / Format::values_per_word, [&](int64_t i, Word& word) { word = words[i]; });
    }
  }

  static void decode_right(Panels column, int64_t depth, float* values) {
    for (int64_t first = 0; first < depth; first += block_depth) {
      const int64_t count = smaller(depth - first, block_depth);
      const auto scale = as<float>(*column.scales);
      Word words[block_words] = {};
      walk_block(column, count / Format::values_per_word, [&](int64_t i, Word word) { words[i] = word; });
      Format::decode(words, scale, count, values + first);
    }
  }

  PINNA_INLINE static Floats exponential(const Floats& difference) {
    if constexpr (std::is_same_v<Format, F32Format>) return exp2(difference * log2_e);
    constexpr float least_exponent = -50;  // its square is still a normal number
    return exp2_in_range<Accuracy::half>(larger(least_exponent, difference * log2_e));
  }

  [[gnu::flatten]] static float encode_exponentials(const float* scores, int64_t depth, Word* row) {
    const float top = largest_over(depth, [&](auto at) { return at.read(floats(scores)); });
    F32 total{};
    for (int64_t first = 0; first < depth; first += block_depth, row += strip_rows * row_words) {
      const int64_t count = smaller(depth - first, block_depth);
      alignas(F32) float terms[block_depth];
      F32 squares{};
      for (int64_t i = 0; i < count; i += Floats::size) {
        const Floats term = exponential(Whole{first + i}.read(floats(scores)) - top);
        Whole{i}.write(floats(terms), term);
        total += (term.a + term.b) + (term.c + term.d);
        squares += multiply_add(term.a, term.a, term.b * term.b) + multiply_add(term.c, term.c, term.d * term.d);
      }
      if constexpr (std::is_same_v<Format, Int16Format>) {
        row[block_words] = as<Word>(Format::encode_of_length(terms, count, __builtin_sqrtf(sum_of(squares)), row));
      } else {
        encode_left(terms, count, row);
      }
    }
    return sum_of(total);
  }

  static constexpr ProductKernels with(decltype(ProductKernels::multiply) multiply) {
    ProductKernels kernels{.values_per_word = Format::values_per_word,
                           .depth_step = Format::depth_step,
                           .strip_rows = strip_rows,
                           .panel_columns = panel_columns,
                           .streams = streams,
                           .encode_left = encode_left,
                           .encode_right = encode_right,
                           .decode_right = decode_right,
                           .multiply = multiply};
    if constexpr (Format::values_per_word < 4) kernels.encode_exponentials = encode_exponentials;
    return kernels;
  }
};

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
