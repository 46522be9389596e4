// Buffers, weights and caches in host memory. A case's ops refer to these, and the reference reads them.
#pragma once

#include <vector>

#include "compute/ops.h"
#include "core/host_matrix.h"

namespace pinna::test {

// What the reference expects of one element.
struct Value {
  enum class Kind {
    number,       // The element is a number of the tensor's own type.
    float_bits,   // The element is an f32 field of a record in an i32 tensor.
    unspecified,  // The op may leave anything in the element.
  };

  double value = 0;
  double magnitude = 0;  // The size of the terms that make up the value. The op's tolerance is a share of this.
  double slack = 0;      // An absolute error that is also allowed, for roundings that the op's definition includes.
  Kind kind = Kind::number;
};

// A row of expected results is shared, because large cases repeat a few input rows and each is computed only once.
using Row = std::shared_ptr<const std::vector<Value>>;

struct HostBuffer : Buffer {
  explicit HostBuffer(int64_t size) : Buffer(size), data(size) {}
  std::vector<std::byte> data;
};

// A device packs these weights in the precision of the run, or in `loosest` if that is stricter.
struct HostWeights : Weights {
  HostWeights(HostMatrix its_matrix, WeightUse use, Precision loosest = Precision::fast)
      : Weights({.rows = its_matrix.rows, .cols = its_matrix.cols, .precision = loosest, .use = use}),
        matrix(std::move(its_matrix)),
        floats(matrix.to_floats()) {}
  HostMatrix matrix;
  std::vector<float> floats;
};

// A device allocates this cache in the precision of the run, or in the shape's precision if that is stricter.
struct HostCache : KvCache {
  explicit HostCache(const KvCacheShape& its_shape)
      : KvCache(its_shape), entries(shape.layers * shape.slots * shape.positions) {}

  // An entry points at a position's key, followed by its value, in the result row of the Linear that wrote them.
  using Entry = std::shared_ptr<const Value>;
  Entry& at(int64_t layer, KvSlot place) {
    return entries.at((layer * shape.slots + place.slot) * shape.positions + place.position);
  }

  std::vector<Entry> entries;
};

inline std::vector<std::byte>& bytes_of(Buffer& buffer) { return static_cast<HostBuffer&>(buffer).data; }

inline int64_t offset_of(const Tensor& tensor, int64_t row, int64_t col) {
  return tensor.offset + (row * tensor.stride + col) * size_of(tensor.type);
}

inline std::byte* address_of(const Tensor& tensor, int64_t row, int64_t col = 0) {
  return bytes_of(*tensor.buffer).data() + offset_of(tensor, row, col);
}

template <class Record>
Record& record(const Tensor& table, int64_t row, int64_t index = 0) {
  return *reinterpret_cast<Record*>(address_of(table, row, index * words_of<Record>));
}

double load(DType type, const std::byte* from);
void store(DType type, double value, std::byte* to);

inline void set(const Tensor& tensor, int64_t row, int64_t col, double value) {
  store(tensor.type, value, address_of(tensor, row, col));
}

void fill_row(const Tensor& tensor, int64_t row, double value);
// Returns no values if the tensor is an operand that was left out.
std::vector<double> read_row(const Tensor& tensor, int64_t row);

}  // namespace pinna::test
