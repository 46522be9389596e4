#include "scheduling/transfer.h"

#include <algorithm>

#include "compute/operands.h"
#include "core/error.h"
#include "core/half.h"

namespace pinna {
namespace {

constexpr int64_t piece_elements = 1 << 20;

void for_each_piece(DeviceLock& device_lock, const Tensor& tensor,
                    const std::function<void(int64_t first, const Tensor& piece)>& move) {
  if (tensor.rows == 0) return;
  const Tensor flat = reshaped(tensor, 1, tensor.rows * tensor.cols);
  for (int64_t first = 0; first < flat.cols; first += piece_elements) {
    if (first > 0) device_lock.yield();
    move(first, flat.column_range(first, std::min(piece_elements, flat.cols - first)));
  }
}

}  // namespace

Tensor reshaped(const Tensor& tensor, int64_t rows, int64_t cols) {
  if (rows < 0 || cols <= 0 || rows > tensor.rows * tensor.cols / cols) {
    fail(ErrorCode::invalid_argument, "a view of [", rows, ", ", cols, "] does not fit in ", describe(tensor));
  }
  Tensor view = tensor;
  view.rows = rows;
  view.cols = view.stride = cols;
  return view;
}

void upload_floats(DeviceLock& device_lock, std::span<const float> values, const Tensor& tensor) {
  for_each_piece(device_lock, tensor, [&](int64_t first, const Tensor& piece) {
    if (piece.type == DType::f32 && !values.empty()) return device_lock.device().upload(&values[first], piece);
    std::vector<uint16_t> halves(piece.bytes() / sizeof(uint16_t));
    if (!values.empty()) {
      std::ranges::transform(values.subspan(first, piece.cols), halves.begin(),
                             piece.type == DType::f16 ? float_to_f16 : float_to_bf16);
    }
    device_lock.device().upload(halves.data(), piece);
  });
}

std::vector<float> download_floats(DeviceLock& device_lock, const Tensor& tensor) {
  std::vector<float> values(tensor.rows * tensor.cols);
  for_each_piece(device_lock, tensor, [&](int64_t first, const Tensor& piece) {
    if (piece.type == DType::f32) return device_lock.device().download(piece, &values[first]);
    std::vector<uint16_t> halves(piece.cols);
    device_lock.device().download(piece, halves.data());
    std::ranges::transform(halves, &values[first], piece.type == DType::f16 ? f16_to_float : bf16_to_float);
  });
  return values;
}

}  // namespace pinna
