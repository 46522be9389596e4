// Moves floats between the host and a dense tensor of any type. A large transfer goes in pieces, and yields the
// device lock between them.
#pragma once

#include <span>

#include "scheduling/device_queue.h"

namespace pinna {

// Views the start of a dense tensor's memory in another shape. Fails as `invalid_argument` if the shape does not fit.
Tensor reshaped(const Tensor& tensor, int64_t rows, int64_t cols);

// If `values` is empty, the tensor is filled with zeros. An i32 tensor takes only whole numbers in its range.
void upload_floats(DeviceLock& device_lock, std::span<const float> values, const Tensor& tensor);
std::vector<float> download_floats(DeviceLock& device_lock, const Tensor& tensor);

}  // namespace pinna
