// The records' layouts are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3.
#include "formats/zip.h"

#include <algorithm>
#include <string_view>

#include "formats/file_cursor.h"
#include "formats/refusal.h"

namespace pinna {
namespace {

constexpr std::string_view local_header_signature = "PK\3\4";
constexpr std::string_view central_header_signature = "PK\1\2";
constexpr std::string_view end_record_signature = "PK\5\6";
constexpr std::string_view zip64_end_record_signature = "PK\6\6";
constexpr std::string_view zip64_locator_signature = "PK\6\7";

constexpr int64_t max_zip_members = 1 << 16;

struct CentralDirectory {
  int64_t members = 0;
  int64_t offset = 0;
};

// The fields of a central header that the Zip64 extension can widen to 64 bits, in the extension's order.
struct MemberFields {
  int64_t size = 0;
  int64_t compressed_size = 0;
  int64_t local_header_offset = 0;
};

void take_signature(FileCursor& cursor, std::string_view signature) {
  const int64_t position = cursor.position();
  if (cursor.take_bytes(std::ssize(signature)) != signature) {
    refuse(cursor.file(), "is damaged: there is no zip record at byte ", position);
  }
}

// The end record closes the archive, except that a comment of up to 65,535 bytes may follow it.
int64_t find_end_record(const File& file) {
  constexpr int64_t end_record_bytes = 22;
  const int64_t tail_start = std::max<int64_t>(0, file.size() - end_record_bytes - UINT16_MAX);
  const std::string tail = file.read_string(tail_start, file.size() - tail_start);
  const size_t found = tail.rfind(end_record_signature, std::max<int64_t>(0, std::ssize(tail) - end_record_bytes));
  if (found == std::string::npos) refuse(file, "is cut short: it ends at byte ", file.size(), ", before its directory");
  return tail_start + static_cast<int64_t>(found);
}

CentralDirectory read_zip64_end_record(const File& file, int64_t locator_offset) {
  FileCursor locator(file, locator_offset);
  locator.skip(8);  // The signature and a disk number.
  FileCursor record(file, locator.take<int64_t>());
  take_signature(record, zip64_end_record_signature);
  record.skip(28);  // The record's size, two versions, two disk numbers and the count of members on this disk.
  const auto members = record.take<int64_t>();
  record.skip(8);  // The directory's size.
  return {members, record.take<int64_t>()};
}

CentralDirectory find_central_directory(const File& file) {
  constexpr int64_t locator_bytes = 20;
  const int64_t end_record = find_end_record(file);
  const int64_t locator = end_record - locator_bytes;
  if (locator >= 0 && file.read_string(locator, locator_bytes).starts_with(zip64_locator_signature)) {
    return read_zip64_end_record(file, locator);
  }
  FileCursor record(file, end_record);
  record.skip(10);  // The signature, two disk numbers and the count of members on this disk.
  const auto members = record.take<uint16_t>();
  record.skip(4);  // The directory's size.
  return {members, record.take<uint32_t>()};
}

// A 32-bit field that is all ones has its true value in the Zip64 extension, which is one of the extra fields.
void apply_zip64_extension(FileCursor extra_fields, MemberFields& fields) {
  constexpr uint16_t zip64_tag = 1;
  while (extra_fields.remaining() >= 4) {
    const auto tag = extra_fields.take<uint16_t>();
    const auto length = extra_fields.take<uint16_t>();
    if (tag != zip64_tag) {
      extra_fields.skip(length);
      continue;
    }
    for (int64_t* field : {&fields.size, &fields.compressed_size, &fields.local_header_offset}) {
      if (*field == UINT32_MAX) *field = extra_fields.take<int64_t>();
    }
    return;
  }
}

// The local header's own sizes are ignored: a streaming writer, such as PyTorch's, leaves them zero and puts them in a
// data descriptor after the member.
ZipMember locate_member(const File& file, const MemberFields& fields) {
  constexpr int64_t bytes_before_lengths = 22;
  FileCursor header(file, fields.local_header_offset);
  take_signature(header, local_header_signature);
  header.skip(bytes_before_lengths);
  const auto name_length = header.take<uint16_t>();
  const auto extra_length = header.take<uint16_t>();
  header.skip(name_length + extra_length);
  const ZipMember member{header.position(), fields.size};
  header.skip(member.size);
  return member;
}

void take_central_header(FileCursor& cursor, ZipDirectory& directory) {
  const File& file = cursor.file();
  take_signature(cursor, central_header_signature);
  cursor.skip(4);  // Two versions.
  const bool encrypted = (cursor.take<uint16_t>() & 1U) != 0;
  const bool compressed = cursor.take<uint16_t>() != 0;
  cursor.skip(8);  // The time, the date and the CRC.
  MemberFields fields;
  fields.compressed_size = cursor.take<uint32_t>();
  fields.size = cursor.take<uint32_t>();
  const auto name_length = cursor.take<uint16_t>();
  const auto extra_length = cursor.take<uint16_t>();
  const auto comment_length = cursor.take<uint16_t>();
  cursor.skip(8);  // A disk number and the attributes.
  fields.local_header_offset = cursor.take<uint32_t>();
  const std::string name(cursor.take_bytes(name_length));
  apply_zip64_extension(FileCursor(file, cursor.position(), extra_length), fields);
  cursor.skip(extra_length + comment_length);

  if (encrypted || compressed) {
    refuse(file, "is a zip archive in which ", name, " is ", encrypted ? "encrypted" : "compressed",
           "; unpack it if it holds a model's files, or else save the checkpoint again with torch.save");
  }
  if (!directory.emplace(name, locate_member(file, fields)).second) {
    refuse(file, "is damaged: it has two members named ", name);
  }
}

}  // namespace

bool is_zip(const File& file) {
  return first_bytes(file, std::ssize(local_header_signature)) == local_header_signature;
}

ZipDirectory read_zip_directory(const File& file) {
  const auto [members, offset] = find_central_directory(file);
  if (members > max_zip_members) fail(ErrorCode::limit, file.name(), ": has over ", max_zip_members, " zip members");
  ZipDirectory directory;
  FileCursor cursor(file, offset);
  for (int64_t i = 0; i < members; ++i) take_central_header(cursor, directory);
  return directory;
}

}  // namespace pinna
