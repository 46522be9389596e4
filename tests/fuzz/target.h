// What the fuzz targets share. Input may be refused with an Error; any other way out is a finding.
#pragma once

#include <cstdlib>
#include <memory>

#include "formats/stored_tensor.h"

namespace pinna::fuzz {

using Input = std::shared_ptr<const File>;

inline int run(const uint8_t* data, size_t size, void (*parse)(const Input&)) {
  try {
    parse(std::make_shared<const File>(std::as_bytes(std::span(data, size)), "input"));
  } catch (const Error& error) {
    // A read past the end means that a check of the format is missing.
    if (error.code() == ErrorCode::file || error.code() == ErrorCode::internal) throw;
  }
  return 0;
}

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline void read_all(const TensorIndex& tensors) {
  for (const auto& [name, tensor] : tensors) require(!tensor.read().to_floats().empty());
}

}  // namespace pinna::fuzz
