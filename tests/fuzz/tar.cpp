#include "formats/tar.h"

#include "fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pinna;
  return fuzz::run(data, size, [](const fuzz::Input& file) {
    if (!is_tar(*file)) return;
    for (const auto& [name, member] : open_tar(file)) {
      fuzz::require(std::ssize(member->read_string(0, member->size())) <= file->size());
    }
  });
}
