// The members of a tar archive, which is the container of a NeMo model. Nothing here decompresses.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "platform/file.h"

namespace pinna {

using TarMembers = std::map<std::string, std::shared_ptr<const File>, std::less<>>;

bool is_tar(const File& file);

// Opens the archive's regular files, each of which reads its part of the archive. The keys are their names without any
// folder, cut off at the 100 bytes that a plain tar header has for a path. If a name repeats, the last member counts.
TarMembers open_tar(const std::shared_ptr<const File>& archive);

}  // namespace pinna
