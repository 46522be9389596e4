// What ops work on. Tensors have a layout that everyone knows; weights and caches have the back end's own.
#pragma once

#include <cstdint>
#include <memory>

namespace pinna {

enum class DType { f32, f16, bf16, i32 };

constexpr int64_t size_of(DType type) { return type == DType::f16 || type == DType::bf16 ? 2 : 4; }

enum class Precision {
  exact,     // f32 throughout, summed in a fixed order: a row's bits depend on neither its neighbours nor their number
  balanced,  // 16-bit operands; f32 sums, residuals, norms and softmax
  fast,      // 8-bit where it pays
};

// Anything that a device owns. It may be destroyed on any thread, once the device has finished with it, and must be
// destroyed before its device.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

// Device memory, aligned to `Buffer::alignment`.
class Buffer : public Resource {
 public:
  static constexpr int64_t alignment = 256;
  explicit Buffer(int64_t size) : bytes(size) {}
  const int64_t bytes;
};

// A row-major view of a buffer. A default-constructed Tensor is an optional operand that was left out.
struct Tensor {
  std::shared_ptr<Buffer> buffer;
  int scratch = -1;    // which of a Program's scratch tensors this views, until the memory plan sets `buffer`
  int64_t offset = 0;  // bytes, aligned to the type's size only
  DType type = DType::f32;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;  // elements from one row to the next

  explicit operator bool() const { return buffer != nullptr || scratch >= 0; }
  bool dense() const { return stride == cols || rows <= 1; }
  // From the first element to just past the last.
  int64_t bytes() const { return rows == 0 ? 0 : ((rows - 1) * stride + cols) * size_of(type); }

  // Views. They fail if the range is not inside the tensor.
  Tensor row_range(int64_t first, int64_t count) const;
  Tensor column_range(int64_t first, int64_t count) const;
};

// What a matrix is packed for. Either kind gives right results for any number of rows.
enum class WeightUse {
  many_rows,  // bound by arithmetic: an encoder
  few_rows,   // bound by bytes: a decoder's steps, and now and then a prompt
};

struct WeightsShape {
  int64_t rows = 0;  // outputs
  int64_t cols = 0;  // inputs
  Precision precision = Precision::balanced;
  WeightUse use = WeightUse::many_rows;
};

// An immutable matrix in the layout that a back end's kernels want.
class Weights : public Resource {
 public:
  explicit Weights(const WeightsShape& its_shape) : shape(its_shape) {}
  const WeightsShape shape;
};

struct KvCacheShape {
  static constexpr int64_t head_size = 64;
  int64_t layers = 0;
  int64_t slots = 0;
  int64_t positions = 0;
  int64_t heads = 0;
  Precision precision = Precision::balanced;

  int64_t width() const { return heads * head_size; }
};

// Attention keys and values for each layer, slot and position. Linear writes it and CachedAttention reads it.
// Positions that a row does not attend to may hold anything, NaN too, and must not reach its result.
class KvCache : public Resource {
 public:
  explicit KvCache(const KvCacheShape& its_shape) : shape(its_shape) {}
  const KvCacheShape shape;
};

}  // namespace pinna
