// Measures the processor's peak arithmetic rate and memory bandwidth, with which the CPU back end is compared.
#pragma once

#include "backends/cpu/memory.h"
#include "platform/thread_team.h"

namespace pinna::bench {

class CpuPeaks {
 public:
  // With 0 `threads`, the number is the CPU back end's default.
  CpuPeaks(int threads, int64_t bytes_beyond_caches);

  // Returns the rate of a loop of nothing but f32 multiply-adds on the widest vectors.
  double flops();
  // Returns the bandwidth of a loop that only reads. It tries several numbers of parallel streams and takes the best.
  double bytes_a_second();

 private:
  ThreadTeam team_;
  cpu::Memory ballast_;
};

}  // namespace pinna::bench
