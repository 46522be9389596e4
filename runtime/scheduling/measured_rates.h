// Times a device for a few milliseconds. No driver reports how fast its GPU is, and GPUs with the same number of cores
// differ tenfold, so time slices and the choice between an integrated GPU and the CPU rest on this.
#pragma once

#include "scheduling/device_queue.h"

namespace pinna {

// Returns the rates of a large GEMM and of an elementwise op, in `balanced`, with the nominal overhead of an op.
Throughput measure_rates(DeviceQueue& queue, const JobContext& job_context);

}  // namespace pinna
