// A quick test of a GPU before it is used. Drivers sometimes miscompile shaders, and a wrong transcript would otherwise
// be the first sign. The test runs the kernels that models spend their time in, with the types, fusions and sizes that
// make a back end choose them, and compares the results with the CPU's in `exact`.
#pragma once

#include "scheduling/device_queue.h"

namespace pinna {

struct KernelError {
  const char* name;
  // This is the largest difference from the CPU's result, as a share of that result's root mean square.
  double error;
  double tolerance;

  bool passed() const { return error <= tolerance; }
};

std::vector<KernelError> run_self_test(DeviceQueue& tested, DeviceQueue& cpu, const JobContext& job_context);

// Returns the names of the kernels that failed, separated by commas, or an empty string if all passed.
std::string failed_kernels(std::span<const KernelError> errors);

}  // namespace pinna
