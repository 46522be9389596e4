#include "engine/tensors/layer_weights.h"

#include <numeric>

#include "core/error.h"
#include "scheduling/transfer.h"

namespace pinna {
namespace {

// Transposes each of the consecutive [rows, cols] matrices that make up `values`.
std::vector<float> transpose_each(const std::vector<float>& values, int64_t rows, int64_t cols) {
  std::vector<float> transposed(values.size());
  for (int64_t first = 0; first < std::ssize(values); first += rows * cols) {
    for (int64_t i = 0; i < rows * cols; ++i) transposed[first + i % cols * rows + i / cols] = values[first + i];
  }
  return transposed;
}

}  // namespace

void check_weights_rank(size_t rank) {
  if (rank < 2 || rank > 4) fail(ErrorCode::invalid_argument, "weights must have from 2 to 4 dimensions, not ", rank);
}

LayerWeights pack_layer(WeightsRequest request, DeviceQueue& queue, const JobContext& job_context) {
  auto& [matrix, shape, layout] = request;
  check_weights_rank(shape.size());
  if (matrix.rows % layout.groups != 0) {
    fail(ErrorCode::invalid_argument, matrix.rows, " outputs do not divide into ", layout.groups, " groups");
  }
  const bool swapped = layout.frequency_first && shape.size() == 4;
  shape.resize(4, 1);
  if (swapped)
    matrix = HostMatrix::from_floats(transpose_each(matrix.to_floats(), shape[2], shape[3]), matrix.rows, matrix.cols);
  LayerWeights layer{
      .precision = layout.precision, .kernel = shape[swapped ? 3 : 2], .frequency_kernel = shape[swapped ? 2 : 3]};
  const int64_t taps = layer.kernel * layer.frequency_kernel;
  if (taps > 1) matrix = taps_outermost(matrix, taps);

  DeviceLock device_lock(queue, job_context);
  Device& device = device_lock.device();
  if (layout.groups == 1) {
    layer.groups.push_back(device.pack(matrix, layout.precision, WeightUse::many_rows));
  } else if (layout.groups == matrix.rows && shape[1] == 1) {
    layer.depthwise = device.tensor(DType::f32, taps, matrix.rows);
    upload_floats(device_lock, transpose_each(matrix.to_floats(), matrix.rows, taps), layer.depthwise);
  } else {
    std::vector<int32_t> rows(matrix.rows / layout.groups);
    for (int64_t first = 0; first < matrix.rows; first += std::ssize(rows)) {
      std::iota(rows.begin(), rows.end(), first);
      layer.groups.push_back(device.pack(select_rows(matrix, rows), layout.precision, WeightUse::many_rows));
    }
  }
  return layer;
}

}  // namespace pinna
