// The GEMM microkernels for Intel AMX, in bf16 and int8, with MR = NR = 32. Tile registers 0 to 3 hold the accumulators
// as a 2 x 2 grid; each step loads A into registers 4 and 5, and B into 6 and 7. The kernels are bound by those loads
// from the L2 cache. bf16 accumulates over the whole of K, while int8 accumulators are stored and scaled after each K
// block.
#include "backends/cpu/simd/packing.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {
namespace {

constexpr int tile_side = 16;  // A tile register has this many rows, each of this many packed lanes.
constexpr int mr = 2 * tile_side;
constexpr int nr = 2 * tile_side;

struct Bf16Format {
  static constexpr int values_per_lane = 2;
  static constexpr int k_multiple = Quad::size;

  template <GemmOperand>
  static float quantise(const float* values, int64_t count, PackedLane* packed, PackedLane* /*footer*/) {
    for (int64_t i = 0; i < count; i += 2 * lanes) {
      store(packed + i / 2, _mm512_cvtne2ps_pbh(load<F32>(values + i + lanes), load<F32>(values + i)));
    }
    return 1;
  }

  static void dequantise(const PackedLane* packed, float /*scale*/, int64_t count, float* values) {
    for (int64_t i = 0; i < count; i += lanes) store(values + i, load_uint16(packed + i / 2) << 16);
  }
};

// A tile load needs a constant stride between k-rows, so packed B has a single stream.
using Bf16Packer = Packing<Bf16Format, mr, nr, 1>;
using Int8Packer = Packing<Int8Format<Int8Dot::s8_s8_s32>, mr, nr, 1>;

// Configures the tile registers for one microkernel call, and releases them afterwards. The configuration belongs to
// the thread, and the host application may use AMX on the same thread with a different one.
class TileRegisters {
 public:
  TileRegisters() {
    // This is the operand of ldtilecfg, with all eight registers at their full size.
    struct alignas(64) Configuration {
      uint8_t palette = 1;
      uint8_t reserved[15] = {};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration configuration;
    _tile_loadconfig(&configuration);
  }
  ~TileRegisters() { _tile_release(); }
  TileRegisters(const TileRegisters&) = delete;
  TileRegisters& operator=(const TileRegisters&) = delete;
};

// Tile loads and stores are in assembly, because GCC's intrinsics pass the stride as a long, which is only 32 bits wide
// on Windows and so cannot be part of an address.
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

PINNA_INLINE void clear_accumulators() {
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
}

template <class T>
PINNA_INLINE void store_accumulators(T* c, int64_t stride) {
  const int64_t bytes = stride * sizeof(T);
  store_tile<0>(c, bytes);
  store_tile<1>(c + tile_side, bytes);
  store_tile<2>(c + tile_side * stride, bytes);
  store_tile<3>(c + tile_side * stride + tile_side, bytes);
}

// Accumulates one K block. B is read once for each micro-panel of A, so B is loaded with the streaming hint, which
// keeps it from evicting A from the L1 cache.
template <class Packer>
PINNA_INLINE void accumulate_k_block(const PackedLane* a, const PackedLane* b, int64_t k_row_count) {
  constexpr int64_t a_row_bytes = Packer::a_row_stride * sizeof(PackedLane);
  constexpr int64_t k_row_bytes = nr * sizeof(PackedLane);
  for (int64_t i = 0; i < k_row_count; i += tile_side) {
    load_tile<4>(a + i, a_row_bytes);
    stream_tile<6>(b + i * nr, k_row_bytes);
    stream_tile<7>(b + i * nr + tile_side, k_row_bytes);
    load_tile<5>(a + i + tile_side * Packer::a_row_stride, a_row_bytes);
    if constexpr (std::is_same_v<Packer, Bf16Packer>) {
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

void multiply_bf16(const PackedLane* a_panel, int64_t /*rows*/, PackedB b, int64_t b_panels, int64_t k, float* c,
                   int64_t c_stride) {
  const TileRegisters tile_registers;
  for (int64_t panel = 0; panel < b_panels; ++panel) {
    clear_accumulators();
    const PackedLane* a = a_panel;
    for (int64_t first = 0; first < k; first += k_block, a += mr * Bf16Packer::a_row_stride) {
      const int64_t k_row_count = smaller(k - first, k_block) / 2;
      accumulate_k_block<Bf16Packer>(a, b.k_rows, k_row_count);
      b.k_rows += k_row_count * nr;
    }
    store_accumulators(c + panel * nr, c_stride);
  }
}

// The int32 accumulators of one K block, stored from the tile registers and waiting to be scaled and added to C.
struct PendingKBlock {
  alignas(64) int32_t accumulators[mr][nr];
  const PackedLane* a_scales = nullptr;  // This is null until the first K block has been stored.
  const PackedLane* b_scales = nullptr;
  float* c = nullptr;
  bool first = false;  // The first K block overwrites C instead of adding to it.

  PINNA_INLINE void add_to_c(int64_t rows, int64_t c_stride) const {
    if (a_scales == nullptr) return;
    for (int64_t row = 0; row < rows; ++row) {
      const F32 row_scale = splat(as<float>(a_scales[row * Int8Packer::a_row_stride]));
      PINNA_UNROLL
      for (int column = 0; column < nr; column += lanes) {
        float* result = c + row * c_stride + column;
        const F32 scaled = to_float(load<I32>(&accumulators[row][column])) * load<F32>(b_scales + column);
        store(result, multiply_add(scaled, row_scale, first ? F32{} : load<F32>(result)));
      }
    }
  }
};

void multiply_int8(const PackedLane* a_panel, int64_t rows, PackedB b, int64_t b_panels, int64_t k, float* c,
                   int64_t c_stride) {
  const TileRegisters tile_registers;
  PendingKBlock pending;
  for (int64_t panel = 0; panel < b_panels; ++panel) {
    const PackedLane* a = a_panel;
    for (int64_t first = 0; first < k; first += k_block, a += mr * Int8Packer::a_row_stride) {
      const int64_t k_row_count = smaller(k - first, k_block) / 4;
      clear_accumulators();
      accumulate_k_block<Int8Packer>(a, b.k_rows, k_row_count);
      // The vector units scale the previous K block while the AMX unit multiplies this one.
      pending.add_to_c(rows, c_stride);
      store_accumulators(&pending.accumulators[0][0], nr);
      pending.a_scales = a + Int8Packer::block_lanes;
      pending.b_scales = b.scales;
      pending.c = c + panel * nr;
      pending.first = first == 0;
      b.k_rows += k_row_count * nr;
      b.scales += nr;
    }
  }
  pending.add_to_c(rows, c_stride);
}

}  // namespace

extern constexpr GemmKernels bf16_gemm = Bf16Packer::with(multiply_bf16);
extern constexpr GemmKernels int8_gemm = Int8Packer::with(multiply_int8);

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
