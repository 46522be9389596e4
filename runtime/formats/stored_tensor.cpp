#include "formats/stored_tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "core/cancel.h"

namespace pinna {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

constexpr int64_t piece_bytes = 256 << 10;

// A block is: an f16 scale, an f16 minimum if it has one, then the values. Those of 5 bits begin with a word of their
// fifth bits. Byte j of the nibbles holds value j and, above it, value j + 16.
struct Encoding {
  WeightFormat format;
  int bits;  // of a value
  bool has_minimum = false;

  int64_t block_bytes() const { return (has_minimum ? 4 : 2) + quantised_block * bits / 8; }
};

Encoding encoding_of(StoredType type) {
  switch (type) {
    case StoredType::f32: return {WeightFormat::f32, 32};
    case StoredType::f16: return {WeightFormat::f16, 16};
    case StoredType::bf16: return {WeightFormat::bf16, 16};
    case StoredType::q4_0: return {WeightFormat::int8, 4};
    case StoredType::q4_1: return {WeightFormat::int8, 4, true};
    case StoredType::q5_0: return {WeightFormat::int8, 5};
    case StoredType::q5_1: return {WeightFormat::int8, 5, true};
    case StoredType::q8_0: break;
  }
  return {WeightFormat::int8, 8};
}

int64_t count_values(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

template <class T>
T take(const std::byte*& bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  bytes += sizeof value;
  return value;
}

constexpr uint64_t each_byte(uint64_t value) { return value * 0x0101010101010101; }

// Byte j of the result is 16 if bit j is set.
uint64_t spread_fifth_bits(uint8_t bits) {
  return (((each_byte(bits) & 0x8040201008040201) + each_byte(0x7f)) & each_byte(0x80)) >> 3;
}

// Works on eight values at a time, as the bytes of a word.
void unpack_values(const Encoding& encoding, const std::byte* bytes, std::byte* out) {
  const uint32_t fifth_bits = encoding.bits == 5 ? take<uint32_t>(bytes) : 0;
  const auto nibbles = take<std::array<uint64_t, 2>>(bytes);
  const uint64_t zero_point = encoding.has_minimum ? 0 : each_byte(1U << (encoding.bits - 1));
  for (int word = 0; word < 4; ++word) {
    uint64_t values = (nibbles[word % 2] >> (word / 2 * 4)) & each_byte(0x0f);
    values |= spread_fifth_bits(fifth_bits >> (word * 8));
    // The top bit stops a byte borrowing from its neighbour.
    values = ((values | each_byte(0x80)) - zero_point) ^ each_byte(0x80);
    std::memcpy(out + word * sizeof values, &values, sizeof values);
  }
}

void unpack_block(const Encoding& encoding, const std::byte* bytes, int64_t block, HostMatrix& matrix) {
  matrix.scales[block] = take<uint16_t>(bytes);
  if (encoding.has_minimum) matrix.minimums[block] = take<uint16_t>(bytes);
  std::byte* out = matrix.values.data() + block * quantised_block;
  if (encoding.bits == 8) {
    std::memcpy(out, bytes, quantised_block);
  } else {
    unpack_values(encoding, bytes, out);
  }
}

// Both readers grow the values a piece at a time. Fresh memory takes as long as the read, and is still in the cache
// when it is filled.
void read_blocks(const StoredTensor& tensor, HostMatrix& matrix, const std::stop_token& stop) {
  const Encoding encoding = encoding_of(tensor.type);
  const int64_t block_bytes = encoding.block_bytes();
  const int64_t blocks = matrix.rows * matrix.cols / quantised_block;
  constexpr int64_t blocks_per_piece = piece_bytes / quantised_block;
  matrix.values.reserve(blocks * quantised_block);
  matrix.scales.resize(blocks);
  matrix.minimums.resize(encoding.has_minimum ? blocks : 0);
  std::vector<std::byte> stored;
  for (int64_t first = 0; first < blocks; first += blocks_per_piece) {
    check_cancelled(stop);
    const int64_t count = std::min(blocks_per_piece, blocks - first);
    stored.resize(count * block_bytes);
    tensor.file->read(tensor.offset + first * block_bytes, stored);
    matrix.values.resize((first + count) * quantised_block);
    for (int64_t i = 0; i < count; ++i) unpack_block(encoding, &stored[i * block_bytes], first + i, matrix);
  }
}

void read_floats(const StoredTensor& tensor, HostMatrix& matrix, const std::stop_token& stop) {
  const int64_t bytes = tensor.stored_bytes();
  matrix.values.reserve(bytes);
  for (int64_t first = 0; first < bytes; first += piece_bytes) {
    check_cancelled(stop);
    matrix.values.resize(std::min(first + piece_bytes, bytes));
    tensor.file->read(tensor.offset + first, std::span(matrix.values).subspan(first));
  }
}

void check_shape(const std::string& name, const StoredTensor& tensor) {
  int64_t count = 1;
  for (const int64_t size : tensor.shape) {
    if (size < 1) refuse(*tensor.file, "is damaged: ", name, " has the shape ", shape_text(tensor.shape));
    if (size > max_tensor_values / count) {
      fail(ErrorCode::limit, tensor.file->name(), ": ", name, " has more than ", max_tensor_values, " values");
    }
    count *= size;
  }
  if (tensor.format() == WeightFormat::int8 && (tensor.shape.empty() || tensor.shape.back() % quantised_block != 0)) {
    refuse(*tensor.file, "is damaged: the rows of ", name, " are not whole blocks");
  }
}

}  // namespace

int64_t StoredTensor::stored_bytes() const {
  const Encoding encoding = encoding_of(type);
  const int64_t count = count_values(shape);
  if (encoding.format == WeightFormat::int8) return count / quantised_block * encoding.block_bytes();
  return count * encoding.bits / 8;
}

WeightFormat StoredTensor::format() const { return encoding_of(type).format; }

HostMatrix StoredTensor::read(const std::stop_token& stop) const {
  const int64_t rows = shape.size() > 1 ? shape.front() : 1;
  HostMatrix matrix{.format = format(), .rows = rows, .cols = count_values(shape) / rows};
  if (matrix.format == WeightFormat::int8) {
    read_blocks(*this, matrix, stop);
  } else {
    read_floats(*this, matrix, stop);
  }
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

std::string shape_text(std::span<const int64_t> shape) {
  std::string text;
  for (const int64_t size : shape) text += concat(text.empty() ? "" : ", ", size);
  return concat("[", text, "]");
}

void refuse_foreign(const File& file, std::string_view expected) {
  struct Signature {
    std::string_view start;
    const char* kind;
  };
  constexpr Signature mistakes[] = {{"GGUF", "a GGUF file"},
                                    {"PK\3\4", "a PyTorch checkpoint or another zip archive"},
                                    {"version https:", "a Git LFS pointer"},
                                    {"<!", "a web page"},
                                    {"<html", "a web page"},
                                    {"RIFF", "a sound or video file"}};
  const std::string start = file.read_string(0, std::min<int64_t>(file.size(), 16));
  if (start.empty()) refuse(file, "is empty");
  for (const Signature& mistake : mistakes) {
    if (start.starts_with(mistake.start)) refuse(file, "is ", mistake.kind, ", not ", expected);
  }
  refuse(file, "is not ", expected);
}

}  // namespace pinna
