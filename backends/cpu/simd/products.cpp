// The inner loop of products. The sums of a strip's rows by a panel's two vectors of columns fill the registers; each
// step loads the two vectors once and broadcasts one word of each row. A whole strip is bound by arithmetic, with the
// strip in the first cache level and the panels in the second. Fewer rows are bound by reading the panels, for which
// the hardware prefetcher mostly does better alone than with hints. After each block the sums are scaled and added to
// the f32 result.
#include "backends/cpu/simd/formats.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

constexpr int panel_vectors = 2;
constexpr int panel_columns = panel_vectors * lanes;
constexpr int streams = memory_streams;

// ---- How each format adds the products of one word of a row and a panel's line to the row's sums

struct Line {
  U32 first;
  U32 second;
};

template <class Lane>
struct PlainSums {
  using Sum = Lane;
  PINNA_INLINE static Sum start(const Word* /*starts*/) { return Sum{}; }
  PINNA_INLINE static F32 total(Sum sum) { return __builtin_convertvector(sum, F32); }
};

struct F32Arithmetic : PlainSums<F32> {
  using Format = F32Format;
  PINNA_INLINE static void add(Sum (&sums)[2], U32 left, Line right) {
    sums[0] = multiply_add(as<F32>(left), as<F32>(right.first), sums[0]);
    sums[1] = multiply_add(as<F32>(left), as<F32>(right.second), sums[1]);
  }
};

#if defined(__x86_64__)

// The integer steps are in assembly, because GCC copies and spills the sums of the same loop written with intrinsics.
#if defined(__AVX512VNNI__)
#define PINNA_VNNI(instruction) instruction " %2, %3, %0; " instruction " %2, %4, %1"
#elif defined(__AVXVNNI__)
#define PINNA_VNNI(instruction) "%{vex%} " instruction " %2, %3, %0; %{vex%} " instruction " %2, %4, %1"
#endif
#define PINNA_MULTIPLY_THEN_ADD(multiply, add) \
  multiply " %3, %4, %2; " multiply " %3, %5, %3; " add " %2, %0, %0; " add " %3, %1, %1"

struct Int16Arithmetic : PlainSums<I32> {
  using Format = Int16Format;
  PINNA_INLINE static void add(Sum (&sums)[2], U32 left, Line right) {
#if defined(PINNA_VNNI)
    asm(PINNA_VNNI("vpdpwssd") : "+&v"(sums[0]), "+&v"(sums[1]) : "v"(left), "v"(right.first), "v"(right.second));
#elif defined(__AVX2__)
    U32 products;
    asm(PINNA_MULTIPLY_THEN_ADD("vpmaddwd", "vpaddd")
        : "+v"(sums[0]), "+v"(sums[1]), "=&v"(products), "+&v"(left)
        : "v"(right.first), "v"(right.second));
#else
    U32 copy = left;
    asm("pmaddwd %4, %2; pmaddwd %5, %3; paddd %2, %0; paddd %3, %1"
        : "+x"(sums[0]), "+x"(sums[1]), "+&x"(copy), "+&x"(left)
        : "x"(right.first), "x"(right.second));
#endif
  }
};

#if defined(PINNA_VNNI)

struct Int8Arithmetic : PlainSums<I32> {
  using Format = Int8Format<ByteProduct::signed_by_unsigned>;
  PINNA_INLINE static Sum start(const Word* starts) { return as<I32>(U32{} + *starts); }
  PINNA_INLINE static void add(Sum (&sums)[2], U32 left, Line right) {
    asm(PINNA_VNNI("vpdpbusd") : "+&v"(sums[0]), "+&v"(sums[1]) : "v"(left), "v"(right.first), "v"(right.second));
  }
};

#elif defined(__AVX2__)

struct Int8Arithmetic {
  using Format = Int8Format<ByteProduct::in_short_sums>;
  using Sum = U16;
  PINNA_INLINE static Sum start(const Word* starts) { return as<U16>(U32{} + *starts); }
  PINNA_INLINE static void add(Sum (&sums)[2], U32 left, Line right) {
    U32 products;
    asm(PINNA_MULTIPLY_THEN_ADD("vpmaddubsw", "vpaddw")
        : "+v"(sums[0]), "+v"(sums[1]), "=&v"(products), "+&v"(left)
        : "v"(right.first), "v"(right.second));
  }
  PINNA_INLINE static void widen_into(I32& wide, Sum sum) {
    static constexpr U16 ones = U16{} + 1;
    asm("vpmaddwd %2, %1, %1; vpaddd %0, %1, %1; vmovups %1, %0" : "+m"(wide), "+v"(sum) : "m"(ones));
  }
};

#else

using Int8Arithmetic = Int16Arithmetic;  // SSE2 multiplies no bytes

#endif

#else  // NEON

struct Int16Arithmetic {
  using Format = Int16Format;
  // The two halves of each word are summed apart, until the end.
  struct Sum {
    int32x4_t low;
    int32x4_t high;

    PINNA_INLINE void add(int16x8_t left, int16x8_t right) {
      low = vmlal_s16(low, vget_low_s16(left), vget_low_s16(right));
      high = vmlal_high_s16(high, left, right);
    }
  };
  PINNA_INLINE static Sum start(const Word* /*starts*/) { return Sum{}; }
  PINNA_INLINE static void add(Sum (&sums)[2], U32 left, Line right) {
    sums[0].add(as<int16x8_t>(left), as<int16x8_t>(right.first));
    sums[1].add(as<int16x8_t>(left), as<int16x8_t>(right.second));
  }
  PINNA_INLINE static F32 total(Sum sum) { return to_float(vpaddq_s32(sum.low, sum.high)); }
};

#if defined(__ARM_FEATURE_DOTPROD)

struct Int8Arithmetic : PlainSums<I32> {
  using Format = Int8Format<ByteProduct::signed_by_signed>;
  PINNA_INLINE static void add(Sum (&sums)[2], U32 left, Line right) {
    sums[0] = vdotq_s32(sums[0], as<int8x16_t>(left), as<int8x16_t>(right.first));
    sums[1] = vdotq_s32(sums[1], as<int8x16_t>(left), as<int8x16_t>(right.second));
  }
};

#else

using Int8Arithmetic = Int16Arithmetic;

#endif
#endif

// ---- The loop

template <class Arithmetic>
struct Product {
  using Sum = typename Arithmetic::Sum;
  // Three quarters of the registers hold sums.
  static constexpr int strip_rows = registers * 3 / 4 / panel_vectors / (sizeof(Sum) / sizeof(F32));
  using Operands = Layout<typename Arithmetic::Format, strip_rows, panel_columns, streams>;
  static constexpr int64_t row_words = Operands::row_words;
  // Every block is whole runs of words.
  static constexpr int run_words = lanes;
  static constexpr int most_beam_rows = 6;

  template <int rows, class Body>
  PINNA_INLINE static void for_each_sum(Body body) {
    PINNA_UNROLL
    for (int row = 0; row < rows; ++row) {
      PINNA_UNROLL
      for (int vector = 0; vector < panel_vectors; ++vector) body(row, vector);
    }
  }

  template <int rows>
  PINNA_INLINE static void start(Sum (&sums)[rows][panel_vectors], const Word* starts) {
    for_each_sum<rows>([&](int row, int vector) { sums[row][vector] = Arithmetic::start(starts + row * row_words); });
  }

  // A few rows' arithmetic holds back the loads that the hardware prefetcher follows. With AVX-512, hints make up for
  // it.
  PINNA_INLINE static void prefetch_line(const Word* words) {
    constexpr int words_ahead = 1024;
    constexpr int to_second_level = 2;
    __builtin_prefetch(words + words_ahead, 0, to_second_level);
    __builtin_prefetch(words + words_ahead + lanes, 0, to_second_level);
  }

  // Moves `right` past the lines that it reads.
  template <int rows>
  PINNA_INLINE static void add_words(Sum (&sums)[rows][panel_vectors], const Word* left, Panels& right, int64_t count) {
    for (const Word* end = left + count; left != end; left += streams, right.lines += panel_columns) {
      PINNA_UNROLL
      for (int stream = 0; stream < streams; ++stream) {
        const Word* words = right.lines + stream * right.stream_words;
        if constexpr (lanes == 16 && rows > 1 && rows <= most_beam_rows) prefetch_line(words);
        const Line line{load<U32>(words), load<U32>(words + lanes)};
        PINNA_UNROLL
        for (int row = 0; row < rows; ++row) Arithmetic::add(sums[row], U32{} + left[row * row_words + stream], line);
      }
    }
  }

  // Calls emit(row, vector, the unscaled products of one block).
  template <int rows, class Emit>
  PINNA_INLINE static void multiply_block(const Word* left, Panels& right, int64_t words, Emit emit) {
    const Word* starts = left + Operands::block_words + 1;
    Sum sums[rows][panel_vectors];
    if constexpr (std::is_same_v<Sum, U16>) {
      I32 wide[rows][panel_vectors];
      for_each_sum<rows>([&](int row, int vector) { wide[row][vector] = I32{}; });
      for (int64_t first = 0; first < words; first += run_words, ++starts) {
        start(sums, starts);
        // Around a loop this short, GCC would move every sum to another register and back.
        PINNA_UNROLL
        for (int word = 0; word < run_words; word += streams) add_words(sums, left + first + word, right, streams);
        for_each_sum<rows>([&](int row, int vector) { Arithmetic::widen_into(wide[row][vector], sums[row][vector]); });
      }
      for_each_sum<rows>([&](int row, int vector) { emit(row, vector, to_float(wide[row][vector])); });
    } else {
      start(sums, starts);
      add_words(sums, left, right, words);
      for_each_sum<rows>([&](int row, int vector) { emit(row, vector, Arithmetic::total(sums[row][vector])); });
    }
  }

  template <int rows>
  [[gnu::flatten, gnu::noinline]] static void multiply_rows(const Word* strip, Panels panels, int64_t panel_count,
                                                            int64_t depth, float* out, int64_t out_stride) {
    Panels right = panels;  // a copy that stays in registers
    for (int64_t panel = 0; panel < panel_count; ++panel, out += panel_columns) {
      const Word* left = strip;
      for (int64_t first = 0; first < depth; first += block_depth, left += strip_rows * row_words) {
        const int64_t words = smaller(depth - first, block_depth) / Arithmetic::Format::values_per_word;
        multiply_block<rows>(left, right, words, [&](int row, int vector, F32 products) {
          float* result = out + row * out_stride + vector * lanes;
          const F32 scaled = products * load<F32>(right.scales + vector * lanes);
          const F32 row_scale = splat(as<float>(left[row * row_words + Operands::block_words]));
          store(result, first == 0 ? scaled * row_scale : multiply_add(scaled, row_scale, load<F32>(result)));
        });
        right.scales += panel_columns;
      }
    }
  }

  static void multiply(const Word* strip, int64_t rows, Panels panels, int64_t panel_count, int64_t depth, float* out,
                       int64_t out_stride) {
    // Each likely number of beams gets a loop of its own; more rows are rounded up to an even number.
    with_constant<strip_rows>(rows, [&](auto count) {
      multiply_rows<(count > most_beam_rows ? count + count % 2 : count)>(strip, panels, panel_count, depth, out,
                                                                          out_stride);
    });
  }

  static constexpr ProductKernels kernels() { return Operands::with(multiply); }
};

}  // namespace

#if !defined(PINNA_VNNI)
extern constexpr ProductKernels f32_product = Product<F32Arithmetic>::kernels();
#endif
extern constexpr ProductKernels int16_product = Product<Int16Arithmetic>::kernels();
extern constexpr ProductKernels int8_product = Product<Int8Arithmetic>::kernels();

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
