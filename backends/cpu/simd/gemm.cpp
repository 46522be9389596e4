// The GEMM microkernel for vector registers. MR x NR accumulators fill three quarters of the registers, and NR is two
// vectors. Each step loads one k-row of B and broadcasts one packed lane from each row of A. After each K block the
// accumulators are scaled and added to C in f32.
//
// With MR rows the microkernel is bound by arithmetic, with A in the L1 cache and B in L2. With fewer rows it acts as a
// GEMV, and is bound by reading B from memory.
#include "backends/cpu/simd/arithmetic.h"
#include "backends/cpu/simd/packing.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

constexpr int streams = memory_streams;

template <class Arithmetic>
struct Microkernel {
  using Accumulator = typename Arithmetic::Accumulator;
  static constexpr int mr = mr_of<Arithmetic>;
  using Packer = Packing<typename Arithmetic::Format, mr, nr, streams>;
  static constexpr int64_t a_row_stride = Packer::a_row_stride;
  // int16 accumulators are widened after this many k-rows. Every K block has a multiple of this many.
  static constexpr int int16_group = lanes;
  // f32 products are summed in groups of this many k-rows, and then the groups are. That halves the rounding error.
  static constexpr int64_t f32_group = 32;
  // Up to this many rows, which covers the usual beam sizes, each row count has its own instantiation.
  static constexpr int max_beam_rows = 6;

  template <int rows>
  PINNA_INLINE static void start(Accumulator (&accumulators)[rows][nr_vectors], const PackedLane* compensation) {
    for_each_accumulator<rows>(
        [&](int row, int vector) { accumulators[row][vector] = Arithmetic::start(compensation + row * a_row_stride); });
  }

  // The hardware prefetcher usually streams B best without hints. With a few rows, however, the arithmetic delays the
  // loads that it follows, and on AVX-512 a software prefetch recovers the lost bandwidth.
  PINNA_INLINE static void prefetch_k_row(const PackedLane* packed) {
    constexpr int lanes_ahead = 1024;
    constexpr int into_l2 = 2;
    __builtin_prefetch(packed + lanes_ahead, 0, into_l2);
    __builtin_prefetch(packed + lanes_ahead + lanes, 0, into_l2);
  }

  // Accumulates `count` k-rows, and advances `b` past them.
  template <int rows>
  PINNA_INLINE static void accumulate(Accumulator (&accumulators)[rows][nr_vectors], const PackedLane* a, PackedB& b,
                                      int64_t count) {
    for (const PackedLane* end = a + count; a != end; a += streams, b.k_rows += nr) {
      PINNA_UNROLL
      for (int stream = 0; stream < streams; ++stream) {
        const PackedLane* packed = b.k_rows + stream * b.stream_stride;
        if constexpr (lanes == 16 && rows > 1 && rows <= max_beam_rows) prefetch_k_row(packed);
        const KRow k_row{load<U32>(packed), load<U32>(packed + lanes)};
        PINNA_UNROLL
        for (int row = 0; row < rows; ++row)
          Arithmetic::add(accumulators[row], U32{} + a[row * a_row_stride + stream], k_row);
      }
    }
  }

  // Multiplies one K block, and calls emit(row, vector, dot products) for each accumulator, before any scale is
  // applied.
  template <int rows, class Emit>
  PINNA_INLINE static void multiply_k_block(const PackedLane* a, PackedB& b, int64_t k_row_count, Emit emit) {
    const PackedLane* compensation = a + Packer::block_lanes + 1;
    Accumulator accumulators[rows][nr_vectors];
    if constexpr (std::is_same_v<Accumulator, U16>) {
      I32 wide[rows][nr_vectors];
      for_each_accumulator<rows>([&](int row, int vector) { wide[row][vector] = I32{}; });
      for (int64_t first = 0; first < k_row_count; first += int16_group, ++compensation) {
        start(accumulators, compensation);
        // This loop is unrolled because GCC would otherwise copy every accumulator to another register and back.
        PINNA_UNROLL
        for (int i = 0; i < int16_group; i += streams) accumulate(accumulators, a + first + i, b, streams);
        for_each_accumulator<rows>(
            [&](int row, int vector) { Arithmetic::widen_into(wide[row][vector], accumulators[row][vector]); });
      }
      for_each_accumulator<rows>([&](int row, int vector) { emit(row, vector, to_float(wide[row][vector])); });
    } else if constexpr (std::is_same_v<Accumulator, F32>) {
      F32 totals[rows][nr_vectors];
      start(totals, compensation);
      for (int64_t first = 0; first < k_row_count; first += f32_group) {
        start(accumulators, compensation);
        accumulate(accumulators, a + first, b, smaller(k_row_count - first, f32_group));
        for_each_accumulator<rows>([&](int row, int vector) { totals[row][vector] += accumulators[row][vector]; });
      }
      for_each_accumulator<rows>([&](int row, int vector) { emit(row, vector, totals[row][vector]); });
    } else {
      start(accumulators, compensation);
      accumulate(accumulators, a, b, k_row_count);
      for_each_accumulator<rows>(
          [&](int row, int vector) { emit(row, vector, Arithmetic::total(accumulators[row][vector])); });
    }
  }

  template <int rows>
  [[gnu::flatten, gnu::noinline]] static void multiply_rows(const PackedLane* a_panel, PackedB b_start,
                                                            int64_t b_panels, int64_t k, float* c, int64_t c_stride) {
    PackedB b = b_start;  // The compiler keeps a local copy in registers, but not the argument.
    for (int64_t panel = 0; panel < b_panels; ++panel, c += nr) {
      const PackedLane* a = a_panel;
      for (int64_t first = 0; first < k; first += k_block, a += mr * a_row_stride) {
        const int64_t k_row_count = smaller(k - first, k_block) / Arithmetic::Format::values_per_lane;
        multiply_k_block<rows>(a, b, k_row_count, [&](int row, int vector, F32 products) {
          float* result = c + row * c_stride + vector * lanes;
          const F32 scaled = products * load<F32>(b.scales + vector * lanes);
          const F32 row_scale = splat(as<float>(a[row * a_row_stride + Packer::block_lanes]));
          store(result, first == 0 ? scaled * row_scale : multiply_add(scaled, row_scale, load<F32>(result)));
        });
        b.scales += nr;
      }
    }
  }

  static void multiply(const PackedLane* a_panel, int64_t rows, PackedB b_start, int64_t b_panels, int64_t k, float* c,
                       int64_t c_stride) {
    // Larger row counts are rounded up to an even number, which halves the number of instantiations for them.
    with_constant<mr>(rows, [&](auto count) {
      multiply_rows<(count > max_beam_rows ? count + count % 2 : count)>(a_panel, b_start, b_panels, k, c, c_stride);
    });
  }

  static constexpr GemmKernels kernels() { return Packer::with(multiply); }
};

}  // namespace

#if !defined(PINNA_VNNI)
extern constexpr GemmKernels f32_gemm = Microkernel<F32Arithmetic>::kernels();
#endif
extern constexpr GemmKernels int16_gemm = Microkernel<Int16Arithmetic>::kernels();
extern constexpr GemmKernels int8_gemm = Microkernel<Int8Arithmetic>::kernels();

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
