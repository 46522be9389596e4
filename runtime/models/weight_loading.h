// What every family needs to bring its weights to a device.
#pragma once

#include "core/error.h"
#include "scheduling/device_queue.h"

namespace pinna {

// Puts weights on a device, which it holds for one call at a time. Several threads may share an uploader.
class WeightUploader {
 public:
  // Both arguments must outlive the uploader.
  WeightUploader(DeviceQueue& queue, const JobContext& job_context) : queue_(queue), job_context_(job_context) {}

  const std::stop_token& stop() const { return job_context_.stop; }

  // Returns an f32 tensor with these values, or no tensor if there are none.
  Tensor upload(std::span<const float> values, int64_t rows = 1) const;
  // In `fast`, this quantises a GEMV's weights for a device that does not do so itself.
  std::shared_ptr<Weights> pack(HostMatrix matrix, Precision precision, WeightUse use) const;

 private:
  DeviceQueue& queue_;
  const JobContext& job_context_;
};

// In inference, a batch norm is x * scale + shift for each channel.
struct BatchNorm {
  // Takes the parameters and the running statistics of PyTorch's module, with its default epsilon.
  static BatchNorm fold(std::vector<float> weight, std::vector<float> bias, std::span<const float> mean,
                        std::span<const float> variance);

  std::vector<float> scale;
  std::vector<float> shift;
};

// Calls `load` with each index below `count`, on several threads, and stops at the first failure. `report_progress` may
// be empty, and is called on the caller's thread.
void load_in_parallel(DeviceQueue& queue, size_t count, const std::function<void(size_t index)>& load,
                      const std::function<void(float)>& report_progress);

[[noreturn]] inline void fail_on_nan_output() {
  fail(ErrorCode::model_format, "the model's output is not a number: its weights are damaged, or overflow");
}

}  // namespace pinna
