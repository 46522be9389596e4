// How a tensor's rows lie relative to the vector accesses of the kernels.
#pragma once

#include "backends/vulkan/shader.h"
#include "core/integers.h"

namespace pinna::vulkan {

// A tensor's offset and row stride in elements, each modulo the four elements of a quad. A kernel that shifts its quads
// to align them in one tensor also has them aligned in every tensor with the same phase.
struct QuadPhase {
  int64_t offset = 0;
  int64_t stride = 0;

  bool operator==(const QuadPhase&) const = default;
  bool shifted() const { return *this != QuadPhase{}; }
};

inline QuadPhase phase_of(const Tensor& tensor) {
  return {tensor.offset / size_of(tensor.type) % quad_size, tensor.rows > 1 ? tensor.stride % quad_size : 0};
}

// Returns how many quads cover a row. Shifted quads start up to three elements before the row.
inline int64_t quads_per_row(int64_t cols, QuadPhase phase) {
  return ceil_div(cols + (phase.shifted() ? quad_size - 1 : 0), quad_size);
}

// Returns true if every row starts and ends at a multiple of `elements` elements.
inline bool is_aligned(const Tensor& tensor, int64_t elements) {
  return tensor.offset % (elements * size_of(tensor.type)) == 0 && tensor.cols % elements == 0 &&
         (tensor.stride % elements == 0 || tensor.rows == 1);
}

}  // namespace pinna::vulkan
