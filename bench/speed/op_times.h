// Each distinct op of a pass against its floor.
//
// An op's instances, one for each layer, run back to back after the caches have been flushed. So weights and keys come
// from memory, as they do in the model, and the ops overlap one another as far as the back end lets them.
#pragma once

#include "compute/cost.h"
#include "watched_device.h"

namespace pinna::bench {

struct OpTimesOptions {
  Precision precision = Precision::balanced;
  Throughput peak;        // from which the floors follow
  int64_t text_keys = 0;  // how many of the text cache's positions the pass reads
};

Cost cost_of_pass(const Trace& trace, int64_t text_keys);

void print_op_times(Device& device, const std::string& title, const Trace& trace, const OpTimesOptions& options);

}  // namespace pinna::bench
