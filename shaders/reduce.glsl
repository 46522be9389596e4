// Sums and maxima over neighbouring threads, in a fixed order. `lanes` is a power of two or THREADS. Every thread of
// the workgroup must call, and each gets the result of its own lanes.

shared float subgroup_results[THREADS / SUBGROUP];

float combine(float a, float b, bool maximum) { return maximum ? max(a, b) : a + b; }

// Over the threads of a subgroup whose indices differ only in the bits from `first_stride` up to below `lanes`.
float reduce_in_subgroup(float value, uint first_stride, uint lanes, bool maximum) {
  [[unroll]] for (uint bit = 0; bit < MAX_SUBGROUP_BITS; ++bit) {
    const uint stride = 1u << bit;
    if (stride >= first_stride && stride < min(lanes, SUBGROUP)) {
      value = combine(value, subgroupShuffleXor(value, stride), maximum);
    }
  }
  return value;
}

float reduce(float value, uint lanes, bool maximum) {
  value = reduce_in_subgroup(value, 1, lanes, maximum);
  if (lanes <= SUBGROUP) return value;
  barrier();
  if (thread_index() % SUBGROUP == 0) subgroup_results[thread_index() / SUBGROUP] = value;
  barrier();
  const uint first = thread_index() / lanes * (lanes / SUBGROUP);
  value = subgroup_results[first];
  for (uint i = 1; i < lanes / SUBGROUP; ++i) value = combine(value, subgroup_results[first + i], maximum);
  return value;
}

float sum_over(float value, uint lanes) { return reduce(value, lanes, false); }
float max_over(float value, uint lanes) { return reduce(value, lanes, true); }
