#include "models/weight_loading.h"

#include <cmath>
#include <thread>

#include "platform/parallel_for.h"

namespace pinna {

Tensor WeightUploader::upload(std::span<const float> values, int64_t rows) const {
  if (values.empty()) return {};
  const DeviceLock device_lock(queue_, job_context_);
  Tensor tensor = device_lock.device().tensor(DType::f32, rows, std::ssize(values) / rows);
  device_lock.device().upload(values.data(), tensor);
  return tensor;
}

std::shared_ptr<Weights> WeightUploader::pack(HostMatrix matrix, Precision precision, WeightUse use) const {
  const bool is_for_int8_gemv = precision == Precision::fast && use == WeightUse::few_rows;
  if (is_for_int8_gemv && !queue_.device().capabilities().quantises_gemv_weights &&
      matrix.cols % quantised_block == 0) {
    matrix = quantised(std::move(matrix), stop());
  }
  return DeviceLock(queue_, job_context_).device().pack(matrix, precision, use);
}

BatchNorm BatchNorm::fold(std::vector<float> weight, std::vector<float> bias, std::span<const float> mean,
                          std::span<const float> variance) {
  constexpr double epsilon = 1e-5;
  for (size_t channel = 0; channel < mean.size(); ++channel) {
    const double scale = weight[channel] / std::sqrt(variance[channel] + epsilon);
    weight[channel] = static_cast<float>(scale);
    bias[channel] = static_cast<float>(bias[channel] - mean[channel] * scale);
  }
  return {std::move(weight), std::move(bias)};
}

void load_in_parallel(DeviceQueue& queue, size_t count, const std::function<void(size_t index)>& load,
                      const std::function<void(float)>& report_progress) {
  constexpr size_t max_readers = 8;
  const std::thread::id caller = std::this_thread::get_id();
  parallel_for(queue.helpers(), count, max_readers, [&](size_t index) {
    load(index);
    if (report_progress && std::this_thread::get_id() == caller) {
      report_progress(static_cast<float>(index) / static_cast<float>(count));
    }
  });
}

}  // namespace pinna
