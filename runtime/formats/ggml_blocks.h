// Unpacks ggml's quantised blocks into HostMatrix's int8 format, which has an f16 scale for every 32 values.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/host_matrix.h"
#include "formats/stored_tensor.h"

namespace pinna {

struct GgmlBlockType {
  int64_t values;     // in one block: 32, or 256 in a k-quant's super-block
  int64_t bytes;      // of one block in the file
  bool has_minimums;  // whether `unpack` fills HostMatrix::minimums

  // Unpacks one block into `matrix`, whose arrays must already be large enough, from the value at index `first` on.
  void (*unpack)(const std::byte* block, HostMatrix& matrix, int64_t first);
};

// `type` must be one of the quantised types.
GgmlBlockType ggml_block_type(StoredType type);

}  // namespace pinna
