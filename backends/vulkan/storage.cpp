#include "backends/vulkan/storage.h"

#include <algorithm>
#include <cstring>

#include "core/half.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

// Pieces end between heads, so that a product can be cut there even if it writes to a cache.
constexpr int64_t piece_row_multiple = KvCacheShape::head_size;

// f16 loses nothing of a file that is f16 already, so only wider files take f32, and only in `exact`.
DType stored_type(WeightFormat format, Precision precision) {
  if (format == WeightFormat::int8) return DType::i32;
  return format != WeightFormat::f16 && precision == Precision::exact ? DType::f32 : DType::f16;
}

void upload_values(Device& device, const HostMatrix& matrix, int64_t first_row, const Tensor& values) {
  const auto source_bytes = static_cast<int64_t>(matrix.values.size()) / matrix.rows;
  const int64_t row_bytes = values.cols * size_of(values.type);
  const std::byte* source = matrix.values.data() + first_row * source_bytes;
  const bool same_type = matrix.format == WeightFormat::int8 || matrix.format == WeightFormat::f16;
  if (same_type && source_bytes == row_bytes) return device.upload(source, values);

  std::vector<std::byte> packed(values.bytes());
  std::vector<float> floats(matrix.cols);
  for (int64_t row = 0; row < values.rows; ++row) {
    std::byte* out = packed.data() + row * row_bytes;
    if (same_type) {
      std::memcpy(out, source + row * source_bytes, source_bytes);
    } else if (values.type == DType::f32) {
      matrix.read_row(first_row + row, reinterpret_cast<float*>(out));
    } else {
      matrix.read_row(first_row + row, floats.data());
      std::transform(floats.begin(), floats.end(), reinterpret_cast<uint16_t*>(out), float_to_f16);
    }
  }
  device.upload(packed.data(), values);
}

void upload_scales(Device& device, const HostMatrix& matrix, int64_t first_row, const Tensor& scales) {
  const int64_t blocks = matrix.cols / quantised_block;
  std::vector<uint32_t> words(scales.rows * scales.cols);
  for (int64_t row = 0; row < scales.rows; ++row) {
    for (int64_t block = 0; block < blocks; ++block) {
      const int64_t index = (first_row + row) * blocks + block;
      const uint32_t minimum = matrix.minimums.empty() ? 0 : matrix.minimums[index];
      words[row * scales.cols + block] = matrix.scales[index] | minimum << 16;
    }
  }
  device.upload(words.data(), scales);
}

}  // namespace

PackedWeights::PackedWeights(Device& device, const Limits& limits, const HostMatrix& matrix, Precision precision,
                             WeightUse use)
    : Weights({matrix.rows, matrix.cols, precision, use}) {
  const DType type = stored_type(matrix.format, precision);
  const int64_t depth = round_up(std::max<int64_t>(matrix.cols, 1), depth_multiple);
  const int64_t elements = type == DType::i32 ? depth / size_of(type) : depth;
  const int64_t piece_rows =
      bindable_bytes(limits) / (elements * size_of(type)) / piece_row_multiple * piece_row_multiple;
  if (piece_rows == 0) fail(ErrorCode::limit, "weights of ", matrix.cols, " columns are too wide for a Vulkan binding");
  for (int64_t first = 0; first < matrix.rows; first += piece_rows) {
    Piece piece{first, device.tensor(type, std::min(piece_rows, matrix.rows - first), elements)};
    upload_values(device, matrix, first, piece.values);
    if (matrix.format == WeightFormat::int8) {
      piece.scales = device.tensor(DType::i32, piece.values.rows, depth / quantised_block);
      upload_scales(device, matrix, first, piece.scales);
    }
    pieces.push_back(std::move(piece));
  }
}

PlanarCache::PlanarCache(Device& device, const Limits& limits, const KvCacheShape& its_shape) : KvCache(its_shape) {
  const DType type = shape.precision == Precision::exact ? DType::f32 : DType::f16;
  const int64_t plane = shape.slots * shape.positions * shape.width();
  const int64_t piece_planes = bindable_bytes(limits) / std::max<int64_t>(plane * size_of(type), 1);
  if (piece_planes == 0) {
    fail(ErrorCode::limit, "one layer's keys for ", shape.slots, " slots take ", plane * size_of(type),
         " bytes, which is past the Vulkan device's limit of ", limits.binding_bytes, " for a binding");
  }
  for (int64_t left = 2 * shape.layers; left > 0; left -= piece_planes) {
    pieces_.push_back(device.tensor(type, std::min(left, piece_planes), plane));
  }
}

Tensor PlanarCache::planes_from(int64_t first) const {
  const int64_t piece_planes = pieces_.front().rows;
  const Tensor& piece = pieces_[first / piece_planes];
  return piece.row_range(first % piece_planes, piece.rows - first % piece_planes);
}

}  // namespace pinna::vulkan
