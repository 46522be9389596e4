#include "formats/tar.h"

#include <charconv>

#include "core/integers.h"
#include "core/text.h"
#include "formats/refusal.h"

namespace pinna {
namespace {

constexpr int64_t tar_block_bytes = 512;
constexpr int64_t max_tar_entries = 4096;

struct Field {
  size_t offset;
  size_t length;

  std::string_view in(std::string_view header) const {
    const std::string_view text = header.substr(offset, length);
    return text.substr(0, text.find('\0'));
  }
};

constexpr Field path_field{0, 100};
constexpr Field size_field{124, 12};
constexpr Field type_field{156, 1};
constexpr Field magic_field{257, 5};

int64_t size_in(const File& archive, std::string_view header, int64_t offset) {
  const std::string_view digits = trim(size_field.in(header));
  int64_t size = -1;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), size, 8).ptr;
  if (magic_field.in(header) != "ustar" || size < 0 || end != digits.data() + digits.size()) {
    refuse(archive, "is damaged: it has no valid tar header at byte ", offset);
  }
  return size;
}

}  // namespace

bool is_tar(const File& file) {
  return file.size() >= tar_block_bytes && magic_field.in(file.read_string(0, tar_block_bytes)) == "ustar";
}

TarMembers open_tar(const std::shared_ptr<const File>& archive) {
  TarMembers members;
  for (int64_t offset = 0, entries = 0; offset + tar_block_bytes <= archive->size(); ++entries) {
    if (entries == max_tar_entries) fail(ErrorCode::limit, archive->name(), ": has over ", max_tar_entries, " members");
    const std::string header = archive->read_string(offset, tar_block_bytes);
    if (header.find_first_not_of('\0') == std::string::npos) break;
    const int64_t size = size_in(*archive, header, offset);
    const int64_t start = offset + tar_block_bytes;
    const std::string_view path = path_field.in(header);
    if (size > archive->size() - start) refuse(*archive, "is cut short: it ends in ", valid_utf8(path));
    if (type_field.in(header).empty() || type_field.in(header) == "0") {
      const std::string name = valid_utf8(path.substr(path.rfind('/') + 1));
      const auto read = [archive, start](int64_t from, std::span<std::byte> out) { archive->read(start + from, out); };
      members[name] = std::make_shared<const File>(size, read, concat(archive->name(), " (", name, ")"));
    }
    offset = start + round_up(size, tar_block_bytes);
  }
  return members;
}

}  // namespace pinna
