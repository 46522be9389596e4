// The GEMM's packing routines. They quantise a row one K block at a time, and store it in the layout of packed A or
// packed B that kernels.h describes.
#pragma once

#include "backends/cpu/simd/formats.h"
#include "backends/cpu/simd/functions.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

template <class Format, int mr, int nr, int streams>
struct Packing {
  // A full K block of one row takes this many packed lanes. In packed A, the footer starts at this offset.
  static constexpr int64_t block_lanes = k_block / Format::values_per_lane;
  static constexpr int64_t a_row_stride = block_lanes + footer_lanes;

  [[gnu::flatten]] static void pack_a(const float* values, int64_t k, PackedLane* row) {
    for (int64_t first = 0; first < k; first += k_block, row += mr * a_row_stride) {
      const int64_t count = smaller(k - first, k_block);
      PackedLane* footer = row + block_lanes;
      footer[0] = as<PackedLane>(Format::template quantise<GemmOperand::a>(values + first, count, row, footer));
    }
  }

  // Calls visit(index, lane) for the `count` packed lanes of one K block in a column of B, and advances `column` to the
  // next K block.
  template <class Visit>
  PINNA_INLINE static void visit_b_block(PackedB& column, int64_t count, Visit visit) {
    for (int64_t i = 0; i < count; i += streams, column.k_rows += nr) {
      PINNA_UNROLL
      for (int stream = 0; stream < streams; ++stream) visit(i + stream, column.k_rows[stream * column.stream_stride]);
    }
    column.scales += nr;
  }

  [[gnu::flatten]] static void pack_b(const float* values, int64_t k, PackedB column) {
    for (int64_t first = 0; first < k; first += k_block) {
      const int64_t count = smaller(k - first, k_block);
      PackedLane packed[block_lanes];
      const float scale = Format::template quantise<GemmOperand::b>(values + first, count, packed, nullptr);
      *column.scales = as<PackedLane>(scale);
      visit_b_block(column, count / Format::values_per_lane, [&](int64_t i, PackedLane& lane) { lane = packed[i]; });
    }
  }

  static void unpack_b(PackedB column, int64_t k, float* values) {
    for (int64_t first = 0; first < k; first += k_block) {
      const int64_t count = smaller(k - first, k_block);
      const auto scale = as<float>(*column.scales);
      PackedLane packed[block_lanes] = {};
      visit_b_block(column, count / Format::values_per_lane, [&](int64_t i, PackedLane lane) { packed[i] = lane; });
      Format::dequantise(packed, scale, count, values + first);
    }
  }

  // Returns exp(difference) for a difference of at most 0, as accurately as the format can store it.
  PINNA_INLINE static Quad exponential(const Quad& difference) {
    if constexpr (std::is_same_v<Format, F32Format>) return exp2(difference * log2_e);
    // The result is squared for the K block's norm, and this limit keeps the square from becoming subnormal.
    constexpr float min_exponent = -50;
    return exp2_in_range<Accuracy::half>(larger(min_exponent, difference * log2_e));
  }

  [[gnu::flatten]] static float pack_a_softmax(const float* scores, int64_t k, PackedLane* row) {
    const float max = largest_over(k, [&](auto at) { return at.read(floats(scores)); });
    F32 total{};
    for (int64_t first = 0; first < k; first += k_block, row += mr * a_row_stride) {
      const int64_t count = smaller(k - first, k_block);
      alignas(F32) float terms[k_block];
      F32 squares{};
      for (int64_t i = 0; i < count; i += Quad::size) {
        const Quad term = exponential(FullQuad{first + i}.read(floats(scores)) - max);
        FullQuad{i}.write(floats(terms), term);
        total += (term.a + term.b) + (term.c + term.d);
        squares += multiply_add(term.a, term.a, term.b * term.b) + multiply_add(term.c, term.c, term.d * term.d);
      }
      if constexpr (std::is_same_v<Format, Int16Format>) {
        const float norm = __builtin_sqrtf(sum_of(squares));
        row[block_lanes] = as<PackedLane>(Format::quantise_with_norm(terms, count, norm, row));
      } else {
        pack_a(terms, count, row);
      }
    }
    return sum_of(total);
  }

  // Returns the function table that combines these packing routines with a microkernel.
  static constexpr GemmKernels with(decltype(GemmKernels::microkernel) microkernel) {
    GemmKernels kernels{.values_per_lane = Format::values_per_lane,
                        .k_multiple = Format::k_multiple,
                        .mr = mr,
                        .nr = nr,
                        .streams = streams,
                        .pack_a = pack_a,
                        .pack_b = pack_b,
                        .unpack_b = unpack_b,
                        .microkernel = microkernel};
    if constexpr (Format::values_per_lane < 4) kernels.pack_a_softmax = pack_a_softmax;
    return kernels;
  }
};

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
