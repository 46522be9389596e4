// Helpers that the benchmarks share, to time work and to prepare its input.
#pragma once

#include <functional>

#include "compute/device.h"

namespace pinna::bench {

using Work = std::function<void()>;

double seconds_of(const Work& work);

// Returns the median of as many samples as fit in `budget_seconds`. It takes at least three samples, unless the first
// alone exceeds the budget.
double median_seconds(double budget_seconds, const std::function<double()>& sample);

// Fills a tensor, and the gaps between its rows, with values between -2 and 2. Zeros would give too good a time on a
// chip that runs at its power limit, because computing with them draws less power.
void fill_with_noise(Device& device, const Tensor& tensor);

// Returns how many bytes must be read to evict everything else from the device's caches.
int64_t bytes_beyond_caches(const Device& device);

// Repeats `work` for a while. A Vulkan driver halves the clocks of a GPU that has sat idle while pipelines compiled.
void raise_clocks(Device& device, const Work& work);

}  // namespace pinna::bench
