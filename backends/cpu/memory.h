// The CPU's buffers, and how ops find their way around in them.
#pragma once

#include <cstddef>

#include "backends/cpu/kernels.h"

namespace pinna::cpu {

// Its pages become resident only as they are touched.
class Memory final : public Buffer {
 public:
  // Fails as `out_of_memory`.
  explicit Memory(int64_t size);
  ~Memory() override;

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
};

// Cuts many matrices from a few large blocks. One alone is too small for huge pages, which make both loading and
// reading faster. A block is freed with the last of its pieces.
class Slabs {
 public:
  // Aligned to a cache line.
  std::shared_ptr<std::byte> take(int64_t bytes);

 private:
  std::weak_ptr<Memory> open_;
  int64_t used_ = 0;
};

inline std::byte* data_of(const Tensor& tensor) {
  return static_cast<const Memory&>(*tensor.buffer).data() + tensor.offset;
}

// A row of floats, from `column` on. Nothing for a tensor that was left out.
inline Values values_at(const Tensor& tensor, int64_t row, int64_t column = 0) {
  if (!tensor) return {};
  return {data_of(tensor) + (row * tensor.stride + column) * size_of(tensor.type), tensor.type};
}

// The same for what an op writes whole. If it works in place on `input`, the lines are in the cache already.
inline Values output_at(const Tensor& out, const Tensor& input, int64_t row, int64_t column = 0) {
  constexpr int64_t more_than_caches_hold = 64 << 20;
  Values values = values_at(out, row, column);
  values.past_caches = out && out.bytes() >= more_than_caches_hold && data_of(out) != data_of(input);
  return values;
}

inline Values values_at(float* floats) { return {floats, DType::f32}; }

// A row of an f32 tensor, or the records in a row of a table.
template <class T>
T* row_of(const Tensor& tensor, int64_t row) {
  return static_cast<T*>(values_at(tensor, row).data);
}

}  // namespace pinna::cpu
