#include "audio/file/tags.h"

#include "audio/file/byte_fields.h"

namespace pinna {
namespace {

// An ID3v2 header is "ID3", two bytes of version, a byte of flags, and the size of the body in four 7-bit digits.
int64_t id3v2_size(std::string_view header) {
  constexpr int64_t header_bytes = 10;
  constexpr int has_footer = 0x10;
  if (std::ssize(header) < header_bytes || byte_at(header, 3) < 2 || byte_at(header, 3) > 4) return 0;
  if ((big_endian(header, 6, 4) & 0x80808080) != 0) return 0;
  int64_t body = 0;
  for (size_t digit = 6; digit < header_bytes; ++digit) body = body << 7 | byte_at(header, digit);
  return header_bytes + body + ((byte_at(header, 5) & has_footer) != 0 ? header_bytes : 0);
}

// An APEv2 header states the size of all that follows it. A footer looks the same but for one flag.
int64_t ape_size(std::string_view header) {
  constexpr int64_t header_bytes = 32;
  constexpr int64_t is_header = 1 << 29;
  if (std::ssize(header) < header_bytes) return 0;
  return header_bytes + ((little_endian(header, 20, 4) & is_header) != 0 ? little_endian(header, 12, 4) : 0);
}

// Returns 0 if no tag starts at `offset`.
int64_t tag_size(ByteStream& bytes, int64_t offset) {
  constexpr int64_t id3v1_bytes = 128;
  const std::string_view start = bytes.peek(offset, 4);
  if (start.starts_with("TAG")) return id3v1_bytes;
  if (start.starts_with("ID3")) return id3v2_size(bytes.peek(offset, 10));
  if (start == "APET" && bytes.peek(offset, 8) == "APETAGEX") return ape_size(bytes.peek(offset, 32));
  return 0;
}

}  // namespace

int64_t skip_tags(ByteStream& bytes, int64_t offset) {
  constexpr int64_t step_bytes = 1 << 20;
  while (const int64_t size = tag_size(bytes, offset)) {
    // A pipe refuses a long jump, so a large tag is crossed in steps.
    for (int64_t step = step_bytes; step < size && bytes.reaches(offset + step);) step += step_bytes;
    offset += size;
  }
  return offset;
}

}  // namespace pinna
