// Arrival counters let the last of several workgroups to finish merge the partial results that all of them wrote to a
// coherent binding. This saves a second dispatch, and no workgroup waits for another. The kernel declares a TABLE named
// `counters`. Each counter is zero before the dispatch, and the last workgroup to arrive resets it.

shared bool arrived_last;

// barrier() orders shared memory only. This barrier also orders the workgroup's buffer accesses, for the whole device.
void barrier_for_buffers() {
  controlBarrier(gl_ScopeWorkgroup, gl_ScopeDevice, gl_StorageSemanticsBuffer | gl_StorageSemanticsShared,
                 gl_SemanticsAcquireRelease);
}

// Counts this workgroup's arrival, and returns true in all its threads if it is the last of `expected` workgroups. The
// first barrier releases every thread's partial results before the count, and the second acquires them after it.
bool arrives_last(uint counter, uint expected) {
  barrier_for_buffers();
  if (thread_index() == 0) {
    const uint index = counters_index(0, counter);
    arrived_last = atomicAdd(counters_words[index], 1) == expected - 1;
    if (arrived_last) atomicExchange(counters_words[index], 0);
  }
  barrier_for_buffers();
  return arrived_last;
}
