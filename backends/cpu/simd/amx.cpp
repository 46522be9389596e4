// Products on AMX, in bf16 and int8. Four tiles hold the sums of a strip's 32 rows by a panel's 32 columns, and each
// step loads two tiles of either operand. Bound by loading those from the second cache level. bf16 sums run through the
// whole depth; int8 sums leave the tiles after each block, to be scaled.
#include "backends/cpu/simd/formats.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

constexpr int tile_side = 16;  // rows, and words in a row
constexpr int side = 2 * tile_side;

struct Bf16Format {
  static constexpr int values_per_word = 2;
  static constexpr int depth_step = Floats::size;

  template <Side>
  static float encode(const float* values, int64_t count, Word* words, Word* /*trailer*/) {
    for (int64_t i = 0; i < count; i += 2 * lanes) {
      store(words + i / 2, _mm512_cvtne2ps_pbh(load<F32>(values + i + lanes), load<F32>(values + i)));
    }
    return 1;
  }

  static void decode(const Word* words, float /*scale*/, int64_t count, float* values) {
    for (int64_t i = 0; i < count; i += lanes) store(values + i, load_uint16(words + i / 2) << 16);
  }
};

// A tile's lines are evenly spaced, so there is one stream.
using Bf16Operands = Layout<Bf16Format, side, side, 1>;
using Int8Operands = Layout<Int8Format<ByteProduct::signed_by_signed>, side, side, 1>;

// The tiles are the thread's, and the app may use them too: a product sets them up, and gives them back.
class Tiles {
 public:
  Tiles() {
    struct alignas(64) Configuration {
      uint8_t palette = 1;
      uint8_t reserved[15] = {};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration configuration;
    _tile_loadconfig(&configuration);
  }
  ~Tiles() { _tile_release(); }
  Tiles(const Tiles&) = delete;
  Tiles& operator=(const Tiles&) = delete;
};

// GCC's intrinsics for these three pass the stride as a long, which on Windows is too narrow for an address.
template <int tile>
PINNA_INLINE void load_tile(const void* from, int64_t row_bytes) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(row_bytes), "i"(tile));
}

template <int tile>
PINNA_INLINE void stream_tile(const void* from, int64_t row_bytes) {
  asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(row_bytes), "i"(tile));
}

template <int tile>
PINNA_INLINE void store_tile(void* to, int64_t row_bytes) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(row_bytes), "i"(tile) : "memory");
}

PINNA_INLINE void clear_sums() {
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
}

template <class T>
PINNA_INLINE void store_sums(T* out, int64_t stride) {
  const int64_t bytes = stride * sizeof(T);
  store_tile<0>(out, bytes);
  store_tile<1>(out + tile_side, bytes);
  store_tile<2>(out + tile_side * stride, bytes);
  store_tile<3>(out + tile_side * stride + tile_side, bytes);
}

// The panels pass through once for each strip, so they are loaded with the hint that keeps the strip in the cache.
template <class Operands>
PINNA_INLINE void add_block(const Word* left, const Word* right, int64_t words) {
  constexpr int64_t left_bytes = Operands::row_words * sizeof(Word);
  constexpr int64_t right_bytes = side * sizeof(Word);
  for (int64_t word = 0; word < words; word += tile_side) {
    load_tile<4>(left + word, left_bytes);
    stream_tile<6>(right + word * side, right_bytes);
    stream_tile<7>(right + word * side + tile_side, right_bytes);
    load_tile<5>(left + word + tile_side * Operands::row_words, left_bytes);
    if constexpr (std::is_same_v<Operands, Bf16Operands>) {
      _tile_dpbf16ps(0, 4, 6);
      _tile_dpbf16ps(1, 4, 7);
      _tile_dpbf16ps(2, 5, 6);
      _tile_dpbf16ps(3, 5, 7);
    } else {
      _tile_dpbssd(0, 4, 6);
      _tile_dpbssd(1, 4, 7);
      _tile_dpbssd(2, 5, 6);
      _tile_dpbssd(3, 5, 7);
    }
  }
}

void multiply_bf16(const Word* strip, int64_t /*rows*/, Panels right, int64_t panel_count, int64_t depth, float* out,
                   int64_t out_stride) {
  const Tiles tiles;
  for (int64_t panel = 0; panel < panel_count; ++panel) {
    clear_sums();
    const Word* left = strip;
    for (int64_t first = 0; first < depth; first += block_depth, left += side * Bf16Operands::row_words) {
      const int64_t words = smaller(depth - first, block_depth) / 2;
      add_block<Bf16Operands>(left, right.lines, words);
      right.lines += words * side;
    }
    store_sums(out + panel * side, out_stride);
  }
}

// The int8 sums of one block, on their way to the result.
struct BlockSums {
  alignas(64) int32_t sums[side][side];
  const Word* left_scales = nullptr;  // null while there are none
  const Word* right_scales = nullptr;
  float* out = nullptr;
  bool first = false;

  PINNA_INLINE void add_to_result(int64_t rows, int64_t out_stride) const {
    if (left_scales == nullptr) return;
    for (int64_t row = 0; row < rows; ++row) {
      const F32 row_scale = splat(as<float>(left_scales[row * Int8Operands::row_words]));
      PINNA_UNROLL
      for (int column = 0; column < side; column += lanes) {
        float* result = out + row * out_stride + column;
        const F32 scaled = to_float(load<I32>(&sums[row][column])) * load<F32>(right_scales + column);
        store(result, multiply_add(scaled, row_scale, first ? F32{} : load<F32>(result)));
      }
    }
  }
};

void multiply_int8(const Word* strip, int64_t rows, Panels right, int64_t panel_count, int64_t depth, float* out,
                   int64_t out_stride) {
  const Tiles tiles;
  BlockSums pending;
  for (int64_t panel = 0; panel < panel_count; ++panel) {
    const Word* left = strip;
    for (int64_t first = 0; first < depth; first += block_depth, left += side * Int8Operands::row_words) {
      const int64_t words = smaller(depth - first, block_depth) / 4;
      clear_sums();
      add_block<Int8Operands>(left, right.lines, words);
      // The vector units scale the block before while the tiles work on this one.
      pending.add_to_result(rows, out_stride);
      store_sums(&pending.sums[0][0], side);
      pending.left_scales = left + Int8Operands::block_words;
      pending.right_scales = right.scales;
      pending.out = out + panel * side;
      pending.first = first == 0;
      right.lines += words * side;
      right.scales += side;
    }
  }
  pending.add_to_result(rows, out_stride);
}

}  // namespace

extern constexpr ProductKernels bf16_product = Bf16Operands::with(multiply_bf16);
extern constexpr ProductKernels int8_product = Int8Operands::with(multiply_int8);

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
