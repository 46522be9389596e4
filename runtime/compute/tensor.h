// The data that ops work on. Tensors are row-major on every device, whereas each back end chooses its own layout for
// weights and KV caches.
#pragma once

#include <cstdint>
#include <memory>

#include "compute/kv_head_size.h"

namespace pinna {

enum class DType { f32, f16, bf16, i32 };

constexpr int64_t size_of(DType type) { return type == DType::f16 || type == DType::bf16 ? 2 : 4; }

enum class Precision {
  // All arithmetic is f32 and sums run in a fixed order, so a row's result has the same bits in any batch.
  exact,
  // Matrix multiplications take 16-bit operands. Accumulators, residuals, norms and softmax stay f32.
  balanced,
  // As `balanced`, but operands are 8-bit wherever that is faster on the device.
  fast,
};

// The base of every object that a device makes. Any thread may destroy a resource once the device's work with it has
// finished. A resource must be destroyed before its device.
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
  // A view of a Program's scratch tensor has that tensor's index here, and gets a buffer when the program is compiled.
  int scratch = -1;
  int64_t offset = 0;  // The offset is in bytes, and need only be a multiple of the element size.
  DType type = DType::f32;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;  // The stride counts elements, from the start of one row to the start of the next.

  explicit operator bool() const { return buffer != nullptr || scratch >= 0; }
  bool dense() const { return stride == cols || rows <= 1; }
  // Returns the bytes from the first element to the end of the last, including the gaps between rows.
  int64_t bytes() const { return rows == 0 ? 0 : ((rows - 1) * stride + cols) * size_of(type); }

  // Each returns a view of part of this tensor, or fails as `invalid_argument` if the range is not inside it.
  Tensor row_range(int64_t first, int64_t count) const;
  Tensor column_range(int64_t first, int64_t count) const;
  // Returns the same elements in another shape. It fails as `invalid_argument` unless this tensor is dense and has as
  // many elements.
  Tensor reshaped(int64_t new_rows, int64_t new_cols) const;
};

// A hint for packing weights: how many input rows they will usually multiply. Any number of rows works with each,
// but only weights for few rows can be an Embed's table.
enum class WeightUse {
  many_rows,  // The weights go into compute-bound GEMMs, as in an encoder.
  few_rows,   // The weights go mostly into memory-bound GEMVs, as in a decoder's steps.
  // As `many_rows`, for a layer to which bf16's 8 significant bits are too few. In `balanced` it gets at least
  // f16's 11. In `fast`, it is kept from the coarser int8 GEMMs, such as a GPU's with one scale for a whole row.
  many_rows_precise,
};

struct WeightsShape {
  int64_t rows = 0;  // There is a row for each output feature: the N of a GEMM.
  int64_t cols = 0;  // There is a column for each input feature: the K of a GEMM.
  Precision precision = Precision::balanced;
  WeightUse use = WeightUse::many_rows;
};

// A constant matrix, packed by Device::pack into the layout that the back end's kernels read.
class Weights : public Resource {
 public:
  explicit Weights(const WeightsShape& its_shape) : shape(its_shape) {}
  const WeightsShape shape;
};

struct KvCacheShape {
  static constexpr int64_t head_size = PINNA_KV_HEAD_SIZE;
  int64_t layers = 0;
  int64_t slots = 0;
  int64_t positions = 0;
  int64_t heads = 0;
  Precision precision = Precision::balanced;

  int64_t width() const { return heads * head_size; }
};

// Attention keys and values for each layer, slot and position. A slot holds one sequence. Linear writes the cache and
// CachedAttention reads it. Positions that a row does not attend to may hold anything, even NaN, and kernels must keep
// those values out of the row's result.
class KvCache : public Resource {
 public:
  explicit KvCache(const KvCacheShape& its_shape) : shape(its_shape) {}
  const KvCacheShape shape;
};

}  // namespace pinna
