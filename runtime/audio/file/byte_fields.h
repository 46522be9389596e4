// Reads the integer fields and the checksums of packet headers.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

namespace pinna {

// In the three functions below, the field must lie within `bytes`.
inline int byte_at(std::string_view bytes, size_t index) { return static_cast<uint8_t>(bytes[index]); }

inline int64_t big_endian(std::string_view bytes, size_t index, size_t width) {
  uint64_t value = 0;
  for (size_t i = 0; i < width; ++i) value = value << 8 | byte_at(bytes, index + i);
  return static_cast<int64_t>(value);
}

inline int64_t little_endian(std::string_view bytes, size_t index, size_t width) {
  uint64_t value = 0;
  for (size_t i = width; i > 0; --i) value = value << 8 | byte_at(bytes, index + i - 1);
  return static_cast<int64_t>(value);
}

// A CRC as Ogg and FLAC define theirs: most significant bit first, starting from 0, with no final inversion. zlib's CRC
// is the reflected kind, and libsndfile does not expose those of its codecs.
template <class Word, Word polynomial>
class Crc {
 public:
  // Returns the CRC of the bytes that gave `crc`, followed by `bytes`.
  static Word update(Word crc, std::string_view bytes) {
    // Slicing-by-8 takes eight bytes in a step, with lookups that do not wait for each other.
    for (; bytes.size() >= slices; bytes.remove_prefix(slices)) {
      const uint64_t folded = uint64_t{crc} << (64 - bits);
      crc = 0;
#pragma GCC unroll 8
      for (size_t i = 0; i < slices; ++i) {
        crc ^= tables[slices - 1 - i][byte_at(bytes, i) ^ (folded >> (56 - 8 * i) & 0xFF)];
      }
    }
    for (const char byte : bytes) crc = (crc << 8) ^ tables[0][(crc >> (bits - 8)) ^ static_cast<uint8_t>(byte)];
    return crc;
  }

 private:
  static constexpr int bits = std::numeric_limits<Word>::digits;
  static constexpr size_t slices = 8;

  // tables[n][b] is the CRC of the byte b followed by n zero bytes.
  static constexpr auto tables = [] {
    std::array<std::array<Word, 256>, slices> result{};
    for (size_t byte = 0; byte < 256; ++byte) {
      auto crc = static_cast<Word>(byte << (bits - 8));
      for (std::array<Word, 256>& table : result) {
        for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ (crc >> (bits - 1) != 0 ? polynomial : 0);
        table[byte] = crc;
      }
    }
    return result;
  }();
};

}  // namespace pinna
