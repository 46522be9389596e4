// Moves floats between the host and a dense tensor of any float type, a piece at a time so that others get a turn.
#pragma once

#include <span>

#include "scheduling/device_queue.h"

namespace pinna {

// The front of a dense tensor's memory in another shape. Fails if that does not fit.
Tensor reshaped(const Tensor& tensor, int64_t rows, int64_t cols);

// With no `values`, the tensor is filled with zeros.
void upload_floats(DeviceLock& device_lock, std::span<const float> values, const Tensor& tensor);
std::vector<float> download_floats(DeviceLock& device_lock, const Tensor& tensor);

}  // namespace pinna
