#include "formats/yaml.h"

#include "fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pinna;
  return fuzz::run(data, size, [](const fuzz::Input& file) { fuzz::require(&parse_yaml(*file).file() == file.get()); });
}
