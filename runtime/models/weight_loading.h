// What every family needs to bring its weights to a device.
#pragma once

#include "core/error.h"
#include "scheduling/device_queue.h"

namespace pinna {

// Returns a new f32 tensor with these values. The caller must hold the device.
Tensor tensor_of_floats(Device& device, std::span<const float> floats, int64_t rows = 1);

// Calls `load` with each index below `count`, on several threads, and stops at the first failure. `report_progress` may
// be empty, and is called on the caller's thread.
void load_in_parallel(DeviceQueue& queue, size_t count, const std::function<void(size_t index)>& load,
                      const std::function<void(float)>& report_progress);

[[noreturn]] inline void fail_on_nan_output() {
  fail(ErrorCode::model_format, "the model's output is not a number: its weights are damaged, or overflow");
}

}  // namespace pinna
