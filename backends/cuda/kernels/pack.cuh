// Vectorised loads and stores. A pack is N consecutive elements of any type and alignment, which move with the widest
// access that their address allows. N is 1, 4 or, for 16-bit types, 8. Fetching the bits is separate from converting
// them to f32, so that a thread can have several loads in flight.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

template <int N>
struct Pack {
  float values[N];

  PINNA_INLINE float& operator[](int index) { return values[index]; }
  PINNA_INLINE float operator[](int index) const { return values[index]; }
};

template <int N>
PINNA_INLINE Pack<N> operator+(Pack<N> a, const Pack<N>& b) {
#pragma unroll
  for (int i = 0; i < N; ++i) a[i] += b[i];
  return a;
}

template <int N>
PINNA_INLINE Pack<N> operator*(Pack<N> a, const Pack<N>& b) {
#pragma unroll
  for (int i = 0; i < N; ++i) a[i] *= b[i];
  return a;
}

template <int N>
PINNA_INLINE Pack<N> operator*(Pack<N> a, float factor) {
#pragma unroll
  for (float& value : a.values) value *= factor;
  return a;
}

// The raw bits of a pack, before their conversion to f32.
template <int N>
struct Fetched {
  uint4 bits;
};

PINNA_INLINE int misalignment(const void* address, int bytes) { return reinterpret_cast<uintptr_t>(address) % bytes; }

// Loads 16 bytes from any even address. If it is not 16-byte aligned, this reads the two aligned vectors around it and
// shifts the bytes into place. GpuBuffer pads every allocation so that the second read stays inside.
PINNA_INLINE uint4 fetch_vector(const char* address) {
  const int offset = misalignment(address, 16);
  const auto* aligned = reinterpret_cast<const uint4*>(address - offset);
  if (offset == 0) return aligned[0];
  const uint4 low = aligned[0];
  const uint4 high = aligned[1];
  uint32_t words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int i = 0; i < 6; ++i) words[i] = offset & 8 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; ++i) words[i] = offset & 4 ? words[i + 1] : words[i];
  const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], (offset & 2) * 8); };
  return {word(0), word(1), word(2), word(3)};
}

template <int N>
PINNA_INLINE Fetched<N> fetch(const char* address, Element type) {
  if constexpr (N == 1) return {{__float_as_uint(load(address, type, 0))}};
  if (N == 4 && type != Element::f32 && misalignment(address, 8) == 0) {
    const uint2 bits = *reinterpret_cast<const uint2*>(address);
    return {{bits.x, bits.y}};
  }
  return {fetch_vector(address)};
}

template <int N>
PINNA_INLINE Pack<N> unpack(const Fetched<N>& fetched, Element type) {
  const uint32_t words[] = {fetched.bits.x, fetched.bits.y, fetched.bits.z, fetched.bits.w};
  Pack<N> pack;
  if (N == 1 || (N == 4 && type == Element::f32)) {
#pragma unroll
    for (int i = 0; i < N; ++i) pack[i] = __uint_as_float(words[i % 4]);
  } else if (type == Element::f16) {
#pragma unroll
    for (int i = 0; i < N; ++i) pack[i] = half_to_float(words[i / 2] >> (i % 2 * 16));
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) pack[i] = __uint_as_float(i % 2 ? words[i / 2] & 0xffff0000U : words[i / 2] << 16);
  }
  return pack;
}

// Stores 16 bytes at an even address that is not 16-byte aligned, using 32-bit stores where it can.
PINNA_INLINE void store_unaligned(char* address, uint4 bits) {
  if (misalignment(address, 4) == 0) {
    auto* words = reinterpret_cast<uint32_t*>(address);
    words[0] = bits.x;
    words[1] = bits.y;
    words[2] = bits.z;
    words[3] = bits.w;
    return;
  }
  auto* words = reinterpret_cast<uint32_t*>(address + 2);
  *reinterpret_cast<uint16_t*>(address) = bits.x;
  words[0] = __funnelshift_r(bits.x, bits.y, 16);
  words[1] = __funnelshift_r(bits.y, bits.z, 16);
  words[2] = __funnelshift_r(bits.z, bits.w, 16);
  *reinterpret_cast<uint16_t*>(address + 14) = bits.w >> 16;
}

template <bool Aligned, int N>
PINNA_INLINE void store_pack(char* address, Element type, const Pack<N>& pack) {
  const auto pair = [&](int i) {
    const __nv_bfloat162 wide = __floats2bfloat162_rn(pack[i % N], pack[(i + 1) % N]);
    return type == Element::f16 ? pack_halves(pack[i % N], pack[(i + 1) % N]) : reinterpret_cast<const uint32_t&>(wide);
  };
  const auto word = [&](int i) { return N == 8 ? pair(2 * i) : __float_as_uint(pack[i % N]); };
  if (N == 8 || (N == 4 && type == Element::f32)) {
    const uint4 bits{word(0), word(1), word(2), word(3)};
    if (!Aligned && misalignment(address, 16) != 0) return store_unaligned(address, bits);
    if constexpr (Aligned) {
      // A streaming store marks a row op's output for early eviction, which keeps L2 for the inputs that it reads
      // twice.
      __stcs(reinterpret_cast<uint4*>(address), bits);
    } else {
      __stwb(reinterpret_cast<uint4*>(address), bits);
    }
  } else if (N == 4 && misalignment(address, 8) == 0) {
    *reinterpret_cast<uint2*>(address) = {pair(0), pair(2)};
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) store(address, type, i, pack[i]);
  }
}

// A row kernel is compiled for one of two kinds of rows. AnyRows checks each tensor's type and alignment at run time.
// UniformRows fixes the type at compile time, which removes most of the kernel's instructions.
struct AnyRows {
  static constexpr int pack = 4;
  static constexpr bool is_uniform = false;
  static constexpr Element type = Element::f32;
};

template <Element Type>
struct UniformRows {
  static constexpr int pack = Type == Element::f32 ? 4 : 8;
  static constexpr bool is_uniform = true;
  static constexpr Element type = Type;
};

// The column kernels (see sequence_arguments.h) fall back to this, for columns that do not divide into aligned packs.
struct SingleColumns : AnyRows {
  static constexpr int pack = 1;
};

// Loads and stores packs in one row of a matrix. If `Aligned` and the rows are uniform, the caller guarantees that each
// pack's address is a multiple of 16 bytes.
template <class Kind = AnyRows, bool Aligned = true>
class Row {
 public:
  PINNA_INLINE Row(const View& view, int64_t row, int first_col = 0)
      : type_(Kind::is_uniform ? Kind::type : view.type),
        start_(address_of({view.data, view.stride, type_}, row, first_col)) {}

  template <int N>
  PINNA_INLINE Fetched<N> fetch(int col) const {
    if constexpr (N > 1 && Kind::is_uniform && Aligned)
      return {*reinterpret_cast<const uint4*>(at(col))};
    else
      return cuda::fetch<N>(at(col), type_);
  }

  template <int N>
  PINNA_INLINE Pack<N> unpack(const Fetched<N>& fetched) const {
    return cuda::unpack(fetched, type_);
  }

  template <int N>
  PINNA_INLINE Pack<N> load(int col) const {
    return unpack(fetch<N>(col));
  }

  template <int N>
  PINNA_INLINE void store(int col, const Pack<N>& pack) const {
    store_pack<Kind::is_uniform && Aligned>(at(col), type_, pack);
  }

  PINNA_INLINE void prefetch(int col) const { asm volatile("prefetch.global.L1 [%0];" ::"l"(at(col))); }

  // Returns the number of elements before the first aligned pack.
  PINNA_INLINE int leading_elements() const {
    return (0 - static_cast<unsigned>(reinterpret_cast<uintptr_t>(start_))) / (type_ == Element::f32 ? 4U : 2U) %
           Kind::pack;
  }

 private:
  PINNA_INLINE char* at(int col) const { return start_ + int64_t{col} * size_of(type_); }

  Element type_;
  char* start_;
};

// A row whose packs need not be aligned at the same columns as those of the op's other rows, such as a bias.
template <class Kind>
using LooseRow = Row<Kind, false>;

// These two move a pack of any type and alignment, and take a pack of 8 as two halves if it is f32.
template <int N>
PINNA_INLINE Pack<N> load_any(const View& view, int64_t row, int col) {
  const Row<> from(view, row);
  if constexpr (N == 8) {
    if (view.type == Element::f32) {
      const Pack<4> low = from.load<4>(col);
      const Pack<4> high = from.load<4>(col + 4);
      return {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
    }
  }
  return from.load<N>(col);
}

template <int N>
PINNA_INLINE void store_any(const View& view, int64_t row, int col, const Pack<N>& pack) {
  const Row<> to(view, row);
  if constexpr (N == 8) {
    if (view.type == Element::f32) {
      to.store(col, Pack<4>{pack[0], pack[1], pack[2], pack[3]});
      return to.store(col + 4, Pack<4>{pack[4], pack[5], pack[6], pack[7]});
    }
  }
  to.store(col, pack);
}

struct PackPlace {
  int row;
  int col;
};

// Returns the place of this thread's pack of N columns, in a grid that has a thread for each pack. `row_blocks`
// consecutive blocks share their rows.
template <int N>
PINNA_INLINE PackPlace own_pack(const Divisor& row_blocks) {
  const auto [row_block, col_block] = divide(blockIdx.x, row_blocks);
  return {static_cast<int>(row_block * blockDim.y + threadIdx.y),
          static_cast<int>(col_block * blockDim.x + threadIdx.x) * N};
}

// Defines a column op's three kernels. In name_f32 and name_f16, x has that type and divides into aligned packs.
#define PINNA_COLUMN_KERNELS(name, Arguments)                                                                        \
  PINNA_KERNEL(Arguments::max_block_threads) name##_any(const Arguments op) { name<SingleColumns>(op); }             \
  PINNA_KERNEL(Arguments::max_block_threads) name##_f32(const Arguments op) { name<UniformRows<Element::f32>>(op); } \
  PINNA_KERNEL(Arguments::max_block_threads) name##_f16(const Arguments op) { name<UniformRows<Element::f16>>(op); }

}  // namespace pinna::cuda
