// One page of an Ogg stream (RFC 3533). A page carries segments of up to 255 bytes, which join into the codec's
// packets.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "audio/file/byte_fields.h"
#include "platform/byte_stream.h"

namespace pinna {

class OggPage {
 public:
  // Returns nothing unless a whole page with the right checksum starts at `offset`.
  static std::optional<OggPage> read(ByteStream& stream, int64_t offset) {
    const std::string_view header = stream.peek(offset, header_bytes);
    if (std::ssize(header) < header_bytes) return std::nullopt;
    int64_t size = header_bytes + byte_at(header, segment_count_field);
    for (const char length : stream.peek(offset + header_bytes, size - header_bytes))
      size += static_cast<uint8_t>(length);

    OggPage page(stream.peek(offset, size));
    if (page.size() < size || page.checksum() != little_endian(page.bytes_, checksum_field, 4)) return std::nullopt;
    return page;
  }

  const std::string& bytes() const { return bytes_; }
  int64_t size() const { return std::ssize(bytes_); }
  std::string_view body() const { return std::string_view(bytes_).substr(header_bytes + segments().size()); }
  bool begins_stream() const { return has_flag(begins_stream_flag); }
  bool ends_stream() const { return has_flag(ends_stream_flag); }
  int64_t serial() const { return little_endian(bytes_, serial_field, 4); }
  int64_t sequence() const { return little_endian(bytes_, sequence_field, 4); }

  // Counts the samples up to the end of the last codec packet that ends on this page. It is -1 if none ends here.
  int64_t granule() const { return little_endian(bytes_, granule_field, 8); }

  // A segment of fewer than 255 bytes ends a codec packet.
  int64_t codec_packets_ended() const { return std::ssize(segments()) - std::ranges::count(segments(), '\xFF'); }
  bool has_whole_codec_packet() const { return codec_packets_ended() > (has_flag(continued_flag) ? 1 : 0); }

  void set_serial(int64_t serial) {
    store(serial_field, serial);
    store(checksum_field, checksum());
  }

  void clear_end_of_stream() {
    bytes_[flags_field] = static_cast<char>(bytes_[flags_field] & ~ends_stream_flag);
    store(checksum_field, checksum());
  }

 private:
  // These are the byte offsets of the header's fields.
  static constexpr size_t flags_field = 5;
  static constexpr size_t granule_field = 6;
  static constexpr size_t serial_field = 14;
  static constexpr size_t sequence_field = 18;
  static constexpr size_t checksum_field = 22;
  static constexpr size_t segment_count_field = 26;
  static constexpr int64_t header_bytes = 27;

  static constexpr int continued_flag = 1;
  static constexpr int begins_stream_flag = 2;
  static constexpr int ends_stream_flag = 4;

  explicit OggPage(std::string_view bytes) : bytes_(bytes) {}

  bool has_flag(int flag) const { return (byte_at(bytes_, flags_field) & flag) != 0; }

  std::string_view segments() const {
    return std::string_view(bytes_).substr(header_bytes, byte_at(bytes_, segment_count_field));
  }

  // The checksum covers the whole page, with zeros in place of its own field.
  uint32_t checksum() const {
    using Crc32 = Crc<uint32_t, 0x04C11DB7>;
    const std::string_view page = bytes_;
    const uint32_t head = Crc32::update(Crc32::update(0, page.substr(0, checksum_field)), {"\0\0\0\0", 4});
    return Crc32::update(head, page.substr(checksum_field + 4));
  }

  void store(size_t field, int64_t value) {
    for (size_t i = 0; i < 4; ++i) bytes_[field + i] = static_cast<char>(value >> (8 * i));
  }

  std::string bytes_;
};

}  // namespace pinna
