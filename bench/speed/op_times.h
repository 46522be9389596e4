// Times each distinct op of a pass, and compares the time with the op's floor: its roofline time at the peak rates.
//
// An op's instances, one for each layer, run back to back after the caches have been flushed. So weights and keys come
// from memory, as they do in the model, and the ops overlap one another as far as the back end lets them.
#pragma once

#include "compute/cost.h"
#include "watched_device.h"

namespace pinna::bench {

struct OpTimesOptions {
  Precision precision = Precision::balanced;
  Throughput peak;        // The floors are computed from these rates.
  int64_t text_keys = 0;  // The number of self-attention cache positions that the pass reads.
};

Cost cost_of_pass(const Trace& trace, int64_t text_keys);

void print_op_times(Device& device, const std::string& title, const Trace& trace, const OpTimesOptions& options);

}  // namespace pinna::bench
