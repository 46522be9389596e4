// The compiled kernels that the library embeds.
#pragma once

#include <span>
#include <string_view>

namespace pinna::cuda {

// The kernel sets, from the oldest GPUs to the newest. `shared` holds the kernels that every GPU uses. Where a set has
// no version of a file, the nearest earlier set's is loaded.
enum class KernelSet { shared, turing, mma, hopper };

// The fatbin of one source file in kernels/, compiled for one set.
struct Image {
  std::string_view file;
  KernelSet set;
  const void* fatbin;
};

// Returns all embedded images, sorted by set.
std::span<const Image> images();

}  // namespace pinna::cuda
