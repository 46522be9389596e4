#include "formats/stored_tensor.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/cancel.h"
#include "formats/ggml_blocks.h"

namespace pinna {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

// Tensors are read in chunks of this size, and the matrix grows chunk by chunk. Its new memory, which `resize` zeroes,
// is then still in the CPU's cache when the read fills it.
constexpr int64_t chunk_bytes = 256 << 10;

int64_t count_values(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

int64_t float_bytes(StoredType type) {
  if (type == StoredType::f64) return 8;
  return type == StoredType::f32 ? 4 : 2;
}

bool is_contiguous(const StoredTensor& tensor) {
  int64_t dense_stride = 1;
  for (size_t axis = tensor.strides.size(); axis-- > 0;) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != dense_stride) return false;
    dense_stride *= tensor.shape[axis];
  }
  return true;
}

void read_blocks(const StoredTensor& tensor, HostMatrix& matrix, const std::stop_token& stop) {
  const GgmlBlockType type = ggml_block_type(tensor.type);
  const int64_t values = matrix.rows * matrix.cols;
  const int64_t blocks = values / type.values;
  const int64_t blocks_per_chunk = chunk_bytes / type.values;
  matrix.values.reserve(values);
  matrix.scales.resize(values / quantised_block);
  matrix.minimums.resize(type.has_minimums ? matrix.scales.size() : 0);
  std::vector<std::byte> stored;
  for (int64_t first = 0; first < blocks; first += blocks_per_chunk) {
    check_cancelled(stop);
    const int64_t count = std::min(blocks_per_chunk, blocks - first);
    stored.resize(count * type.bytes);
    tensor.file->read(tensor.offset + first * type.bytes, stored);
    matrix.values.resize((first + count) * type.values);
    for (int64_t i = 0; i < count; ++i) type.unpack(&stored[i * type.bytes], matrix, (first + i) * type.values);
  }
}

std::vector<std::byte> read_stored_bytes(const StoredTensor& tensor, const std::stop_token& stop) {
  const int64_t size = tensor.stored_bytes();
  std::vector<std::byte> bytes;
  bytes.reserve(size);
  for (int64_t first = 0; first < size; first += chunk_bytes) {
    check_cancelled(stop);
    bytes.resize(std::min(first + chunk_bytes, size));
    tensor.file->read(tensor.offset + first, std::span(bytes).subspan(first));
  }
  return bytes;
}

// Copies a strided tensor's values out of its `stored` bytes, into row-major order.
std::vector<std::byte> gather(const StoredTensor& tensor, std::span<const std::byte> stored,
                              const std::stop_token& stop) {
  const int64_t value_bytes = float_bytes(tensor.type);
  const int64_t row_values = tensor.shape.back();
  const int64_t step = row_values > 1 ? tensor.strides.back() * value_bytes : 0;
  std::vector<std::byte> dense(count_values(tensor.shape) * value_bytes);
  std::byte* out = dense.data();
  for (int64_t row = 0; row < count_values(tensor.shape) / row_values; ++row) {
    check_cancelled(stop);
    int64_t start = 0;
    int64_t rest = row;
    for (size_t axis = tensor.shape.size() - 1; axis-- > 0;) {
      start += rest % tensor.shape[axis] * tensor.strides[axis] * value_bytes;
      rest /= tensor.shape[axis];
    }
    for (int64_t i = 0; i < row_values; ++i) out = std::copy_n(&stored[start + i * step], value_bytes, out);
  }
  return dense;
}

void narrow_doubles(std::vector<std::byte>& bytes) {
  const size_t count = bytes.size() / sizeof(double);
  for (size_t i = 0; i < count; ++i) {
    double wide = 0;
    std::memcpy(&wide, &bytes[i * sizeof wide], sizeof wide);
    const auto narrow = static_cast<float>(wide);
    std::memcpy(&bytes[i * sizeof narrow], &narrow, sizeof narrow);
  }
  bytes.resize(count * sizeof(float));
}

void check_shape(const std::string& name, const StoredTensor& tensor) {
  const File& file = *tensor.file;
  int64_t count = 1;
  for (const int64_t size : tensor.shape) {
    if (size < 1) refuse(file, "is damaged: ", name, " has the shape ", shape_text(tensor.shape));
    if (size > max_tensor_values / count) {
      fail(ErrorCode::limit, file.name(), ": ", name, " has more than ", max_tensor_values, " values");
    }
    count *= size;
  }
  // A stride of zero repeats a value, so a small file could otherwise ask for any amount of memory.
  if (!is_contiguous(tensor) && count > file.size()) {
    fail(ErrorCode::limit, file.name(), ": ", name, " has more values than the file has bytes");
  }
  if (tensor.format() != WeightFormat::int8) return;
  // The kernels take blocks of 32 values, so each row must be a multiple of 32. A k-quant's super-block of 256 is split
  // into such blocks as it is read, so only the whole tensor, and not each row, must be a multiple of that.
  const int64_t block_values = ggml_block_type(tensor.type).values;
  if (count % block_values != 0 || tensor.shape.back() % quantised_block != 0) {
    refuse(file, "is damaged: the rows of ", name, ", of shape ", shape_text(tensor.shape),
           ", are not whole blocks of ", block_values, " values");
  }
}

}  // namespace

int64_t StoredTensor::stored_bytes() const {
  if (format() == WeightFormat::int8) {
    const GgmlBlockType block = ggml_block_type(type);
    return count_values(shape) / block.values * block.bytes;
  }
  if (strides.empty()) return count_values(shape) * float_bytes(type);
  int64_t last = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return (last + 1) * float_bytes(type);
}

WeightFormat StoredTensor::format() const {
  switch (type) {
    case StoredType::f64:
    case StoredType::f32: return WeightFormat::f32;
    case StoredType::f16: return WeightFormat::f16;
    case StoredType::bf16: return WeightFormat::bf16;
    default: return WeightFormat::int8;
  }
}

HostMatrix StoredTensor::read(const std::stop_token& stop) const {
  const int64_t rows = shape.size() > 1 ? shape.front() : 1;
  HostMatrix matrix{.format = format(), .rows = rows, .cols = count_values(shape) / rows};
  if (matrix.format == WeightFormat::int8) {
    read_blocks(*this, matrix, stop);
    return matrix;
  }
  matrix.values = read_stored_bytes(*this, stop);
  if (!is_contiguous(*this)) matrix.values = gather(*this, matrix.values, stop);
  if (type == StoredType::f64) narrow_doubles(matrix.values);
  return matrix;
}

const StoredTensor& add_tensor(TensorIndex& index, const std::string& name, StoredTensor tensor) {
  const File& file = *tensor.file;
  if (std::ssize(index) >= max_tensors) fail(ErrorCode::limit, file.name(), ": has over ", max_tensors, " tensors");
  check_shape(name, tensor);
  if (tensor.stored_bytes() > file.size() - tensor.offset) {
    refuse(file, "is cut short: it ends at byte ", file.size(), ", before the end of ", name);
  }
  if (index.contains(name)) refuse(file, "is damaged: there are two tensors named ", name);
  return index.emplace(name, std::move(tensor)).first->second;
}

bool same_values(const StoredTensor& first, const StoredTensor& second) {
  if (first.type != second.type || first.shape != second.shape) return false;
  if (first.file == second.file && first.offset == second.offset && first.strides == second.strides) return true;
  if (!is_contiguous(first) || !is_contiguous(second)) return first.read().values == second.read().values;
  for (int64_t done = 0; done < first.stored_bytes(); done += chunk_bytes) {
    const int64_t length = std::min(chunk_bytes, first.stored_bytes() - done);
    const std::string chunk = first.file->read_string(first.offset + done, length);
    if (chunk != second.file->read_string(second.offset + done, length)) return false;
  }
  return true;
}

std::string shape_text(std::span<const int64_t> shape) {
  std::string text;
  for (const int64_t size : shape) text += concat(text.empty() ? "" : ", ", size);
  return concat("[", text, "]");
}

}  // namespace pinna
