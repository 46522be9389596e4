#include "fuzz/target.h"
#include "models/whisper/packed_checkpoint.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pinna;
  return fuzz::run(data, size, [](const fuzz::Input& file) {
    std::optional<PackedModel> packed = open_packed_model(file);
    if (!packed) return;
    fuzz::read_all(packed->tensors);
    whisper::open_packed(std::move(*packed));
  });
}
