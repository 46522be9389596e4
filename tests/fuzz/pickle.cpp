// The input is the opcodes of a checkpoint's pickle. The target wraps them in a valid archive, so that a mutation which
// changes their length still reaches the pickle reader.
#include "formats/pytorch.h"
#include "fuzz/target.h"
#include "support/pytorch_files.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pinna;
  return fuzz::run(data, size, [](const fuzz::Input& file) {
    const std::string archive = test::zip_checkpoint(file->read_string(0, file->size()), std::string(64, 'x'));
    fuzz::read_all(open_pytorch(test::in_memory(archive)).tensors);
  });
}
