#include "backends/ops/host_memory.h"

#include <cstring>

#include "core/half.h"

namespace pinna::test {
namespace {

template <class T>
T load_as(const std::byte* from) {
  T value{};
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store_as(T value, std::byte* to) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace

double load(DType type, const std::byte* from) {
  switch (type) {
    case DType::f32: return load_as<float>(from);
    case DType::f16: return f16_to_float(load_as<uint16_t>(from));
    case DType::bf16: return bf16_to_float(load_as<uint16_t>(from));
    case DType::i32: break;
  }
  return load_as<int32_t>(from);
}

void store(DType type, double value, std::byte* to) {
  switch (type) {
    case DType::f32: return store_as(static_cast<float>(value), to);
    case DType::f16: return store_as(float_to_f16(static_cast<float>(value)), to);
    case DType::bf16: return store_as(float_to_bf16(static_cast<float>(value)), to);
    case DType::i32: return store_as(static_cast<int32_t>(value), to);
  }
}

void fill_row(const Tensor& tensor, int64_t row, double value) {
  for (int64_t col = 0; col < tensor.cols; ++col) set(tensor, row, col, value);
}

std::vector<double> read_row(const Tensor& tensor, int64_t row) {
  std::vector<double> values(tensor.cols);
  for (int64_t col = 0; col < tensor.cols; ++col) values[col] = load(tensor.type, address_of(tensor, row, col));
  return values;
}

}  // namespace pinna::test
