// Lets the last of several workgroups merge what they all wrote to a coherent binding, which saves a dispatch. No
// workgroup waits for another. The kernel declares a TABLE `counters`, whose words are zeros before and after.

shared bool arrived_last;

bool arrives_last(uint counter, uint expected) {
  memoryBarrierBuffer();
  barrier();
  if (thread_index() == 0) {
    const uint index = counters_index(0, counter);
    arrived_last = atomicAdd(counters_words[index], 1) == expected - 1;
    if (arrived_last) atomicExchange(counters_words[index], 0);
    memoryBarrierBuffer();
  }
  barrier();
  return arrived_last;
}
