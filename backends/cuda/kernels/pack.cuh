// Packs: N neighbouring elements of any type and alignment, moved with the widest access that serves.
// N is 1, 4 or, for 16-bit types, 8. Fetching is apart from unpacking so that several fetches can be in flight.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

template <int N>
struct Pack {
  float values[N];

  PINNA_INLINE float& operator[](int index) { return values[index]; }
  PINNA_INLINE float operator[](int index) const { return values[index]; }
};

// A pack as it lies in memory.
template <int N>
struct Fetched {
  uint4 bits;
};

PINNA_INLINE char* address_of(const View& view, int64_t row, int col) {
  return static_cast<char*>(view.data) + (row * view.stride + col) * size_of(view.type);
}

PINNA_INLINE int misalignment(const void* address, int bytes) { return reinterpret_cast<uintptr_t>(address) % bytes; }

// Reads the two aligned vectors around an odd address. Buffers are padded to allow it.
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

template <int N>
PINNA_INLINE void store_pack(char* address, Element type, const Pack<N>& pack) {
  if constexpr (N == 1) {
    store(address, type, 0, pack[0]);
  } else if (N == 4 && type == Element::f32) {
    if (misalignment(address, 16) == 0) {
      *reinterpret_cast<float4*>(address) = {pack[0], pack[1], pack[2], pack[3]};
      return;
    }
#pragma unroll
    for (int i = 0; i < N; ++i) reinterpret_cast<float*>(address)[i] = pack[i];
  } else {
    uint32_t words[4];
#pragma unroll
    for (int i = 0; i < N / 2; ++i) {
      const __nv_bfloat162 pair = __floats2bfloat162_rn(pack[2 * i], pack[2 * i + 1]);
      words[i] =
          type == Element::f16 ? pack_halves(pack[2 * i], pack[2 * i + 1]) : reinterpret_cast<const uint32_t&>(pair);
    }
    if (misalignment(address, 2 * N) != 0) {
#pragma unroll
      for (int i = 0; i < N; ++i) reinterpret_cast<uint16_t*>(address)[i] = words[i / 2] >> (i % 2 * 16);
    } else if constexpr (N == 8) {
      *reinterpret_cast<uint4*>(address) = {words[0], words[1], words[2], words[3]};
    } else {
      *reinterpret_cast<uint2*>(address) = {words[0], words[1]};
    }
  }
}

// One row of a view.
class Row {
 public:
  PINNA_INLINE Row(const View& view, int64_t row, int first_col = 0)
      : start_(address_of(view, row, first_col)), type_(view.type) {}

  template <int N>
  PINNA_INLINE Fetched<N> fetch(int col) const {
    return cuda::fetch<N>(at(col), type_);
  }

  template <int N>
  PINNA_INLINE Pack<N> unpack(const Fetched<N>& fetched) const {
    return cuda::unpack(fetched, type_);
  }

  // For weights and biases, which may be f32 beside 16-bit rows.
  template <int N>
  PINNA_INLINE Pack<N> load(int col) const {
    if constexpr (N == 8) {
      if (type_ == Element::f32) {
        const Pack<4> low = cuda::unpack(Fetched<4>{fetch_vector(at(col))}, Element::f32);
        const Pack<4> high = cuda::unpack(Fetched<4>{fetch_vector(at(col + 4))}, Element::f32);
        return {{low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]}};
      }
    }
    return unpack(fetch<N>(col));
  }

  template <int N>
  PINNA_INLINE void store(int col, const Pack<N>& pack) const {
    store_pack(at(col), type_, pack);
  }

  // How many elements come before the first aligned pack.
  template <int N>
  PINNA_INLINE int lead() const {
    return (N - reinterpret_cast<uintptr_t>(start_) / (type_ == Element::f32 ? 4 : 2) % N) % N;
  }

 private:
  PINNA_INLINE char* at(int col) const { return start_ + int64_t{col} * size_of(type_); }

  char* start_;
  Element type_;
};

}  // namespace pinna::cuda
