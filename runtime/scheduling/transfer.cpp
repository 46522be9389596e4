#include "scheduling/transfer.h"

#include <algorithm>
#include <cmath>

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

int32_t to_integer(float value) {
  if (value != std::trunc(value) || value < -0x1p31F || value >= 0x1p31F) {
    fail(ErrorCode::invalid_argument, "an i32 tensor cannot hold ", std::to_string(value));
  }
  return static_cast<int32_t>(value);
}

// Converts each value to an Element and uploads the result. No values stand for zeros.
template <class Element>
void upload_as(Device& device, std::span<const float> values, Element (*convert)(float), const Tensor& piece) {
  std::vector<Element> elements(piece.bytes() / sizeof(Element));
  std::ranges::transform(values, elements.begin(), convert);
  device.upload(elements.data(), piece);
}

template <class Element, class Convert>
void download_as(Device& device, const Tensor& piece, Convert convert, float* values) {
  std::vector<Element> elements(piece.cols);
  device.download(piece, elements.data());
  std::ranges::transform(elements, values, convert);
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
    Device& device = device_lock.device();
    if (piece.type == DType::f32 && !values.empty()) return device.upload(&values[first], piece);
    const std::span<const float> part = values.empty() ? values : values.subspan(first, piece.cols);
    if (piece.type == DType::i32) return upload_as(device, part, to_integer, piece);
    upload_as(device, part, piece.type == DType::f16 ? float_to_f16 : float_to_bf16, piece);
  });
}

std::vector<float> download_floats(DeviceLock& device_lock, const Tensor& tensor) {
  std::vector<float> values(tensor.rows * tensor.cols);
  for_each_piece(device_lock, tensor, [&](int64_t first, const Tensor& piece) {
    Device& device = device_lock.device();
    if (piece.type == DType::f32) return device.download(piece, &values[first]);
    if (piece.type == DType::i32) {
      return download_as<int32_t>(
          device, piece, [](int32_t value) { return static_cast<float>(value); }, &values[first]);
    }
    download_as<uint16_t>(device, piece, piece.type == DType::f16 ? f16_to_float : bf16_to_float, &values[first]);
  });
  return values;
}

}  // namespace pinna
