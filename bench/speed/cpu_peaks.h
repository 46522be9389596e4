// What this processor's cores can do at best: the yardstick for the CPU back end.
#pragma once

#include "backends/cpu/memory.h"
#include "platform/thread_team.h"

namespace pinna::bench {

class CpuPeaks {
 public:
  // 0 threads are as many as the back end takes by default.
  CpuPeaks(int threads, int64_t bytes_beyond_caches);

  // Of nothing but f32 multiply-adds on the widest vectors.
  double flops();
  // Of nothing but reading, in the number of streams that is fastest.
  double bytes_a_second();

 private:
  ThreadTeam team_;
  cpu::Memory ballast_;
};

}  // namespace pinna::bench
