// The GEMM microkernel for vector registers. MR x NR accumulators fill three quarters of the registers, and NR is two
// vectors. Each step loads one k-row of B and broadcasts one packed lane from each row of A. After each K block the
// accumulators are scaled and added to C in f32.
//
// With MR rows the microkernel is bound by arithmetic, with A in the L1 cache and B in L2. With fewer rows it acts as a
// GEMV, and is bound by reading B from memory.
#include "backends/cpu/simd/packing.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

constexpr int nr_vectors = 2;
constexpr int nr = nr_vectors * lanes;
constexpr int streams = memory_streams;

// ---- The multiply-accumulate step of each number format
//
// `start` returns an accumulator's initial value, given the zero-point compensation in A's footer. `add` multiplies one
// broadcast lane of A by one k-row of B, and accumulates. `total` converts a finished accumulator to f32.

struct KRow {
  U32 first;
  U32 second;
};

template <class Vector>
struct PlainAccumulator {
  using Accumulator = Vector;
  PINNA_INLINE static Accumulator start(const PackedLane* /*compensation*/) { return Accumulator{}; }
  PINNA_INLINE static F32 total(Accumulator accumulator) { return __builtin_convertvector(accumulator, F32); }
};

struct F32Arithmetic : PlainAccumulator<F32> {
  using Format = F32Format;
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    accumulators[0] = multiply_add(as<F32>(a), as<F32>(b.first), accumulators[0]);
    accumulators[1] = multiply_add(as<F32>(a), as<F32>(b.second), accumulators[1]);
  }
};

#if defined(__x86_64__)

// The integer steps are in assembly, because GCC copies and spills the accumulators when the loop uses intrinsics.
#if defined(__AVX512VNNI__)
#define PINNA_VNNI(instruction) instruction " %2, %3, %0; " instruction " %2, %4, %1"
#elif defined(__AVXVNNI__)
#define PINNA_VNNI(instruction) "%{vex%} " instruction " %2, %3, %0; %{vex%} " instruction " %2, %4, %1"
#endif
#define PINNA_MULTIPLY_THEN_ADD(multiply, add) \
  multiply " %3, %4, %2; " multiply " %3, %5, %3; " add " %2, %0, %0; " add " %3, %1, %1"

struct Int16Arithmetic : PlainAccumulator<I32> {
  using Format = Int16Format;
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
#if defined(PINNA_VNNI)
    asm(PINNA_VNNI("vpdpwssd") : "+&v"(accumulators[0]), "+&v"(accumulators[1]) : "v"(a), "v"(b.first), "v"(b.second));
#elif defined(__AVX2__)
    U32 products;
    asm(PINNA_MULTIPLY_THEN_ADD("vpmaddwd", "vpaddd")
        : "+v"(accumulators[0]), "+v"(accumulators[1]), "=&v"(products), "+&v"(a)
        : "v"(b.first), "v"(b.second));
#else
    U32 copy = a;
    asm("pmaddwd %4, %2; pmaddwd %5, %3; paddd %2, %0; paddd %3, %1"
        : "+x"(accumulators[0]), "+x"(accumulators[1]), "+&x"(copy), "+&x"(a)
        : "x"(b.first), "x"(b.second));
#endif
  }
};

#if defined(PINNA_VNNI)

struct Int8Arithmetic : PlainAccumulator<I32> {
  using Format = Int8Format<Int8Dot::s8_u8_s32>;
  PINNA_INLINE static Accumulator start(const PackedLane* compensation) { return as<I32>(U32{} + *compensation); }
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    asm(PINNA_VNNI("vpdpbusd") : "+&v"(accumulators[0]), "+&v"(accumulators[1]) : "v"(a), "v"(b.first), "v"(b.second));
  }
};

#elif defined(__AVX2__)

struct Int8Arithmetic {
  using Format = Int8Format<Int8Dot::s8_u8_s16>;
  using Accumulator = U16;
  PINNA_INLINE static Accumulator start(const PackedLane* compensation) { return as<U16>(U32{} + *compensation); }
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    U32 products;
    asm(PINNA_MULTIPLY_THEN_ADD("vpmaddubsw", "vpaddw")
        : "+v"(accumulators[0]), "+v"(accumulators[1]), "=&v"(products), "+&v"(a)
        : "v"(b.first), "v"(b.second));
  }
  // Adds both int16 halves of each lane to an int32 total, which stays in memory because no register is free for it.
  PINNA_INLINE static void widen_into(I32& wide, Accumulator accumulator) {
    static constexpr U16 ones = U16{} + 1;
    asm("vpmaddwd %2, %1, %1; vpaddd %0, %1, %1; vmovups %1, %0" : "+m"(wide), "+v"(accumulator) : "m"(ones));
  }
};

#else

using Int8Arithmetic = Int16Arithmetic;  // SSE2 has no int8 multiply.

#endif

#else  // NEON

struct Int16Arithmetic {
  using Format = Int16Format;
  // NEON's widening multiply-add does not add pairs, so each half of a lane has its own accumulator until `total`.
  struct Accumulator {
    int32x4_t low;
    int32x4_t high;

    PINNA_INLINE void add(int16x8_t a, int16x8_t b) {
      low = vmlal_s16(low, vget_low_s16(a), vget_low_s16(b));
      high = vmlal_high_s16(high, a, b);
    }
  };
  PINNA_INLINE static Accumulator start(const PackedLane* /*compensation*/) { return Accumulator{}; }
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    accumulators[0].add(as<int16x8_t>(a), as<int16x8_t>(b.first));
    accumulators[1].add(as<int16x8_t>(a), as<int16x8_t>(b.second));
  }
  PINNA_INLINE static F32 total(Accumulator accumulator) {
    return to_float(vpaddq_s32(accumulator.low, accumulator.high));
  }
};

#if defined(__ARM_FEATURE_DOTPROD)

struct Int8Arithmetic : PlainAccumulator<I32> {
  using Format = Int8Format<Int8Dot::s8_s8_s32>;
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    accumulators[0] = vdotq_s32(accumulators[0], as<int8x16_t>(a), as<int8x16_t>(b.first));
    accumulators[1] = vdotq_s32(accumulators[1], as<int8x16_t>(a), as<int8x16_t>(b.second));
  }
};

#else

using Int8Arithmetic = Int16Arithmetic;  // NEON has no int8 dot product without this extension.

#endif
#endif

// ---- The microkernel

template <class Arithmetic>
struct Microkernel {
  using Accumulator = typename Arithmetic::Accumulator;
  // Three quarters of the registers hold accumulators.
  static constexpr int mr = registers * 3 / 4 / nr_vectors / (sizeof(Accumulator) / sizeof(F32));
  using Packer = Packing<typename Arithmetic::Format, mr, nr, streams>;
  static constexpr int64_t a_row_stride = Packer::a_row_stride;
  // int16 accumulators are widened after this many k-rows. Every K block has a multiple of this many.
  static constexpr int int16_group = lanes;
  // Up to this many rows, which covers the usual beam sizes, each row count has its own instantiation.
  static constexpr int max_beam_rows = 6;

  template <int rows, class Body>
  PINNA_INLINE static void for_each_accumulator(Body body) {
    PINNA_UNROLL
    for (int row = 0; row < rows; ++row) {
      PINNA_UNROLL
      for (int vector = 0; vector < nr_vectors; ++vector) body(row, vector);
    }
  }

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
