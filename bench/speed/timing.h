// What the benchmarks share: a stopwatch, and data to work on.
#pragma once

#include <functional>

#include "compute/device.h"

namespace pinna::bench {

using Work = std::function<void()>;

double seconds_of(const Work& work);

// The median of as many samples as fit in `budget_seconds`, and of three at least unless one alone takes longer.
double median_seconds(double budget_seconds, const std::function<double()>& sample);

// Values between -2 and 2, over the gaps between rows too. Zeros would flatter a chip that is held by its power.
void fill_with_noise(Device& device, const Tensor& tensor);

// How many bytes must be read for nothing earlier to be left in the device's caches.
int64_t bytes_beyond_caches(const Device& device);

// Repeats `work` for a while. A Vulkan driver halves the clocks of a GPU that has sat idle while pipelines compiled.
void raise_clocks(Device& device, const Work& work);

}  // namespace pinna::bench
