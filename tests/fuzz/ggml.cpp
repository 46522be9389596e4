#include "formats/ggml.h"

#include "fuzz/target.h"
#include "models/whisper/checkpoint.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pinna;
  return fuzz::run(data, size, [](const fuzz::Input& file) {
    fuzz::read_all(open_ggml(file).tensors);
    whisper::open_checkpoint(file);
  });
}
