#include "backends/vulkan/weights.h"

#include <algorithm>
#include <cstring>

#include "core/half.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

// Pieces end on head boundaries, so that a GEMM which writes to the KV cache never splits a head between dispatches.
constexpr int64_t piece_row_multiple = KvCacheShape::head_size;

// Float weights are stored as f16, except that `exact` keeps f32 and bf16 weights in f32 so as to lose nothing.
DType stored_type(WeightFormat format, Precision precision) {
  if (format == WeightFormat::int8) return DType::i32;
  return format != WeightFormat::f16 && precision == Precision::exact ? DType::f32 : DType::f16;
}

void upload_values(Device& device, const HostMatrix& matrix, int64_t first_row, const Tensor& values) {
  const auto source_bytes = static_cast<int64_t>(matrix.values.size()) / matrix.rows;
  const int64_t row_bytes = values.cols * size_of(values.type);
  const std::byte* source = matrix.values.data() + first_row * source_bytes;
  const bool same_type = values.type == DType::i32 || matrix.format == WeightFormat::f16;
  if (same_type && source_bytes == row_bytes) {
    device.upload(source, values);
    return;
  }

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

PackedWeights::PackedWeights(Device& device, const Target& target, const HostMatrix& matrix, Precision precision,
                             WeightUse use)
    : Weights({matrix.rows, matrix.cols, precision, use}) {
  const DType type = target.uses_int8_gemm(shape) ? DType::f16 : stored_type(matrix.format, precision);
  const int64_t padded_k = round_up(std::max<int64_t>(matrix.cols, 1), gemm_k_multiple);
  const int64_t elements = type == DType::i32 ? padded_k / size_of(type) : padded_k;
  const int64_t piece_rows =
      target.limits.bindable_bytes() / (elements * size_of(type)) / piece_row_multiple * piece_row_multiple;
  if (piece_rows == 0) fail(ErrorCode::limit, "weights of ", matrix.cols, " columns are too wide for a Vulkan binding");
  for (int64_t first = 0; first < matrix.rows; first += piece_rows) {
    Piece piece{first, device.tensor(type, std::min(piece_rows, matrix.rows - first), elements)};
    upload_values(device, matrix, first, piece.values);
    if (type == DType::i32) {
      piece.scales = device.tensor(DType::i32, piece.values.rows, padded_k / quantised_block);
      upload_scales(device, matrix, first, piece.scales);
    }
    pieces.push_back(std::move(piece));
  }
}

}  // namespace pinna::vulkan
