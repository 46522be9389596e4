// The CPU's buffers, and the address arithmetic on tensors that view them.
#pragma once

#include <cstddef>

#include "backends/cpu/kernels.h"

namespace pinna::cpu {

// A buffer in host memory. The pages of a large buffer become resident only when they are first touched.
class Memory final : public Buffer {
 public:
  // Fails as `out_of_memory`.
  explicit Memory(int64_t size);
  ~Memory() override;

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
};

// A bump allocator that places many weight matrices in a few large slabs. A single matrix is too small for huge pages,
// which speed up both loading and reading. A slab is freed when the last allocation in it is released.
class SlabAllocator {
 public:
  // The result is aligned to a cache line.
  std::shared_ptr<std::byte> allocate(int64_t bytes);

 private:
  std::weak_ptr<Memory> current_slab_;
  int64_t used_bytes_ = 0;
};

inline std::byte* data_of(const Tensor& tensor) {
  return static_cast<const Memory&>(*tensor.buffer).data() + tensor.offset;
}

// Points to one element of a tensor. The pointer is null if the tensor is an absent optional operand.
inline FloatPointer floats_at(const Tensor& tensor, int64_t row, int64_t column = 0) {
  if (!tensor) return {};
  return {data_of(tensor) + (row * tensor.stride + column) * size_of(tensor.type), tensor.type};
}

inline FloatPointer floats_at(float* floats) { return {floats, DType::f32}; }

// Points to a row of a tensor whose element type is known: floats, integers or records such as DecodeRow.
template <class T>
T* row_of(const Tensor& tensor, int64_t row) {
  return static_cast<T*>(floats_at(tensor, row).data);
}

}  // namespace pinna::cpu
