// The directory of a zip archive, which is the container of a PyTorch checkpoint. Nothing here decompresses.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "platform/file.h"

namespace pinna {

// The place of a member's bytes, which are known to lie within the archive.
struct ZipMember {
  int64_t offset = 0;
  int64_t size = 0;
};

using ZipDirectory = std::map<std::string, ZipMember, std::less<>>;

bool is_zip(const File& file);

// Lists the members by path. Zip64 archives are read too. A compressed or encrypted member is refused.
ZipDirectory read_zip_directory(const File& file);

}  // namespace pinna
