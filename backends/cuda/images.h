// The compiled kernels that the library embeds.
#pragma once

#include <span>
#include <string_view>

namespace pinna::cuda {

// A set also runs the kernels of those before it that it has no own version of.
enum class KernelSet { shared, turing, mma, hopper };

// The fatbin of one file of kernels/.
struct Image {
  std::string_view file;
  KernelSet set;
  const void* fatbin;
};

// In the order of their sets.
std::span<const Image> images();

}  // namespace pinna::cuda
