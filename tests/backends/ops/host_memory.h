// Buffers, weights and caches in host memory. A case is written on these, and the reference reads them.
#pragma once

#include <vector>

#include "compute/ops.h"
#include "core/host_matrix.h"

namespace pinna::test {

// What the reference expects of one element.
struct Value {
  enum class Kind {
    number,       // in the tensor's own type
    float_bits,   // an f32 field of a record in an i32 tensor
    unspecified,  // the op may leave anything there
  };

  double value = 0;
  double magnitude = 0;  // of the terms that made it: the op's tolerance is a share of this
  double slack = 0;      // for roundings that are part of the op's definition
  Kind kind = Kind::number;
};

// Shared, because large cases repeat a few rows of input and the reference works each out once.
using Row = std::shared_ptr<const std::vector<Value>>;

struct HostBuffer : Buffer {
  explicit HostBuffer(int64_t size) : Buffer(size), data(size) {}
  std::vector<std::byte> data;
};

// Packed in the precision of the run, or in its shape's if that is stricter.
struct HostWeights : Weights {
  HostWeights(HostMatrix its_matrix, WeightUse use, Precision loosest = Precision::fast)
      : Weights({.rows = its_matrix.rows, .cols = its_matrix.cols, .precision = loosest, .use = use}),
        matrix(std::move(its_matrix)),
        floats(matrix.to_floats()) {}
  HostMatrix matrix;
  std::vector<float> floats;
};

// Likewise.
struct HostCache : KvCache {
  explicit HostCache(const KvCacheShape& its_shape)
      : KvCache(its_shape), entries(shape.layers * shape.slots * shape.positions) {}

  // A position's key and then its value, within a row of the Linear that wrote them.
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
// Empty if the tensor was left out.
std::vector<double> read_row(const Tensor& tensor, int64_t row);

}  // namespace pinna::test
