// The blocks' layouts are those of ggml-common.h in ggml.
#include "formats/ggml_blocks.h"

#include <array>
#include <cstring>

#include "core/half.h"

namespace pinna {
namespace {

template <class T>
T take_field(const std::byte*& bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  bytes += sizeof value;
  return value;
}

constexpr uint64_t each_byte(uint64_t value) { return value * 0x0101010101010101; }

// Byte j of the result is 16 if bit j of `bits` is set, and 0 otherwise.
uint64_t spread_fifth_bits(uint8_t bits) {
  return (((each_byte(bits) & 0x8040201008040201) + each_byte(0x7f)) & each_byte(0x80)) >> 3;
}

// A q4 or q5 block holds an f16 scale, an f16 minimum in the _1 types, 32 fifth bits in the q5 types, and 16 bytes of
// nibbles. Byte j has value j in its low nibble and value j + 16 in its high one. The loop unpacks eight values at a
// time, as the bytes of a 64-bit word.
template <int bits, bool has_minimum>
void unpack_nibble_block(const std::byte* block, HostMatrix& matrix, int64_t first) {
  matrix.scales[first / quantised_block] = take_field<uint16_t>(block);
  if (has_minimum) matrix.minimums[first / quantised_block] = take_field<uint16_t>(block);
  const uint32_t fifth_bits = bits == 5 ? take_field<uint32_t>(block) : 0;
  const auto nibbles = take_field<std::array<uint64_t, 2>>(block);
  constexpr uint64_t zero_point = has_minimum ? 0 : each_byte(1U << (bits - 1));
  for (int word = 0; word < 4; ++word) {
    uint64_t values = (nibbles[word % 2] >> (word / 2 * 4)) & each_byte(0x0f);
    values |= spread_fifth_bits(fifth_bits >> (word * 8));
    // Setting each byte's top bit during the subtraction keeps the byte from borrowing from its neighbour.
    values = ((values | each_byte(0x80)) - zero_point) ^ each_byte(0x80);
    std::memcpy(&matrix.values[first + word * sizeof values], &values, sizeof values);
  }
}

void unpack_q8_0(const std::byte* block, HostMatrix& matrix, int64_t first) {
  matrix.scales[first / quantised_block] = take_field<uint16_t>(block);
  std::memcpy(&matrix.values[first], block, quantised_block);
}

// A k-quant super-block has 256 values, in groups of 16 or 32. Each group has a small integer scale, and in some types
// an integer minimum, which multiply the super-block's own f16 scale and minimum.
constexpr int super_block = 256;
constexpr int small_group = 16;

// Unpacks `count` integers of `bits` bits each. K-quants store them in runs of `run` bytes: the lowest bits of a run's
// bytes are the first `run` integers, the next bits are the next `run` integers, and so on.
template <int count, int bits, int run>
std::array<uint8_t, count> take_bit_planes(const std::byte*& bytes) {
  constexpr int planes = 8 / bits;
  const auto packed = take_field<std::array<uint8_t, count / planes>>(bytes);
  std::array<uint8_t, count> integers;
  for (int start = 0; start < count; start += run) {
    const int plane = start / run % planes;
    const uint8_t* source = &packed[start / run / planes * run];
    for (int i = 0; i < run; ++i) integers[start + i] = (source[i] >> (plane * bits)) & ((1 << bits) - 1);
  }
  return integers;
}

float take_half(const std::byte*& bytes) { return f16_to_float(take_field<uint16_t>(bytes)); }

// The types with groups of 16 have two scales where HostMatrix has room for one, so their values are computed as floats
// and quantised again to 8 bits. `value_at` gives the float at an index of the super-block.
template <class Function>
void requantise_super_block(const Function& value_at, HostMatrix& matrix, int64_t first) {
  std::array<float, super_block> floats;
  for (int i = 0; i < super_block; ++i) floats[i] = value_at(i);
  for (int start = 0; start < super_block; start += quantised_block) {
    matrix.scales[(first + start) / quantised_block] = quantise_block(&floats[start], &matrix.values[first + start]);
  }
}

void unpack_q2_k(const std::byte* block, HostMatrix& matrix, int64_t first) {
  const auto groups = take_field<std::array<uint8_t, 16>>(block);  // Each has a scale below and a minimum above.
  const auto values = take_bit_planes<super_block, 2, 32>(block);
  const float scale = take_half(block);
  const float minimum = take_half(block);
  const auto value_at = [&](int i) {
    const int group = groups[i / small_group];
    return scale * static_cast<float>((group & 15) * values[i]) - minimum * static_cast<float>(group >> 4);
  };
  requantise_super_block(value_at, matrix, first);
}

void unpack_q3_k(const std::byte* block, HostMatrix& matrix, int64_t first) {
  const auto high = take_bit_planes<super_block, 1, 32>(block);
  const auto low = take_bit_planes<super_block, 2, 32>(block);
  const auto scales_low = take_bit_planes<16, 4, 8>(block);
  const auto scales_high = take_bit_planes<16, 2, 4>(block);
  const float scale = take_half(block);
  const auto value_at = [&](int i) {
    const int group_scale = (scales_low[i / small_group] | scales_high[i / small_group] << 4) - 32;
    return scale * static_cast<float>(group_scale * ((low[i] | high[i] << 2) - 4));
  };
  requantise_super_block(value_at, matrix, first);
}

void unpack_q6_k(const std::byte* block, HostMatrix& matrix, int64_t first) {
  const auto low = take_bit_planes<super_block, 4, 64>(block);
  const auto high = take_bit_planes<super_block, 2, 32>(block);
  const auto group_scales = take_field<std::array<int8_t, 16>>(block);
  const float scale = take_half(block);
  const auto value_at = [&](int i) {
    return scale * static_cast<float>(group_scales[i / small_group] * ((low[i] | high[i] << 4) - 32));
  };
  requantise_super_block(value_at, matrix, first);
}

// In q4_K and q5_K, 12 bytes hold a 6-bit scale and a 6-bit minimum for each of eight groups. Bytes 0 to 3 hold the
// first four scales, and bytes 4 to 7 the first four minimums. The other groups' low four bits are the nibbles of bytes
// 8 to 11, and their high two bits are the spare top bits of bytes 0 to 7.
int six_bit_field(const std::array<uint8_t, 12>& packed, int group, bool minimum) {
  const int byte = packed[group % 4 + (minimum ? 4 : 0)];
  if (group < 4) return byte & 63;
  const int nibble = (packed[group + 4] >> (minimum ? 4 : 0)) & 15;
  return nibble | (byte >> 6) << 4;
}

// These two types have groups of 32, so their integers are kept, and only each group's scale and minimum are rounded.
template <bool has_fifth_bits>
void unpack_q4_k_or_q5_k(const std::byte* block, HostMatrix& matrix, int64_t first) {
  const float scale = take_half(block);
  const float minimum = take_half(block);
  const auto packed = take_field<std::array<uint8_t, 12>>(block);
  std::array<uint8_t, super_block> high{};
  if (has_fifth_bits) high = take_bit_planes<super_block, 1, 32>(block);
  const auto low = take_bit_planes<super_block, 4, 32>(block);
  std::byte* out = &matrix.values[first];
  for (int i = 0; i < super_block; ++i) out[i] = static_cast<std::byte>(low[i] | high[i] << 4);
  for (int group = 0; group < super_block / quantised_block; ++group) {
    const int64_t index = first / quantised_block + group;
    matrix.scales[index] = float_to_f16(scale * static_cast<float>(six_bit_field(packed, group, false)));
    matrix.minimums[index] = float_to_f16(-minimum * static_cast<float>(six_bit_field(packed, group, true)));
  }
}

}  // namespace

GgmlBlockType ggml_block_type(StoredType type) {
  switch (type) {
    case StoredType::q4_0: return {quantised_block, 18, false, unpack_nibble_block<4, false>};
    case StoredType::q4_1: return {quantised_block, 20, true, unpack_nibble_block<4, true>};
    case StoredType::q5_0: return {quantised_block, 22, false, unpack_nibble_block<5, false>};
    case StoredType::q5_1: return {quantised_block, 24, true, unpack_nibble_block<5, true>};
    case StoredType::q8_0: return {quantised_block, 34, false, unpack_q8_0};
    case StoredType::q2_k: return {super_block, 84, false, unpack_q2_k};
    case StoredType::q3_k: return {super_block, 110, false, unpack_q3_k};
    case StoredType::q4_k: return {super_block, 144, true, unpack_q4_k_or_q5_k<false>};
    case StoredType::q5_k: return {super_block, 176, true, unpack_q4_k_or_q5_k<true>};
    case StoredType::q6_k: return {super_block, 210, false, unpack_q6_k};
    default: fail(ErrorCode::internal, "a tensor of floats has no blocks");
  }
}

}  // namespace pinna
