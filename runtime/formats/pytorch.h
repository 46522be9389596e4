// The checkpoints that torch.save writes, in its zip format and in the legacy format of PyTorch before 1.6.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "formats/stored_tensor.h"

namespace pinna {

using PyTorchIntegers = std::map<std::string, int64_t, std::less<>>;

// What a checkpoint's dict holds under string keys. The keys of nested dicts are joined with dots, so that
// {"dims": {"n_mels": 80}} gives the integer "dims.n_mels". Lists, strings, empty tensors and tensors of integers, such
// as a batch norm's step counter, are left out.
struct PyTorchCheckpoint {
  TensorIndex tensors;
  PyTorchIntegers integers;
};

// Judges by the first bytes alone, so any zip archive passes.
bool is_pytorch(const File& file);

// Reads no tensor's values and executes nothing. A file that holds any Python object other than tensors and plain
// containers is refused, with that object's name.
PyTorchCheckpoint open_pytorch(const std::shared_ptr<const File>& file);

}  // namespace pinna
