// The CPU's buffers, and the address arithmetic on tensors that view them.
#pragma once

#include <algorithm>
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

// Returns how many of a sequence's `frames` are real. Lengths change between runs, so only a stage may call this.
inline int64_t length_of(const Tensor& lengths, int64_t batch, int64_t frames) {
  return lengths ? std::clamp<int64_t>(*row_of<int32_t>(lengths, batch), 0, frames) : frames;
}

// Sets `count` elements of a row to zero, which has no bit set in any type.
inline void fill_zeros(const Tensor& tensor, int64_t row, int64_t column, int64_t count) {
  std::fill_n(static_cast<std::byte*>(floats_at(tensor, row, column).data), count * size_of(tensor.type), std::byte{0});
}

}  // namespace pinna::cpu
