// Sum and max reductions over groups of `lanes` consecutive threads, in a fixed order. `lanes` is a power of two or
// THREADS. Every thread of the workgroup must make the call, and each receives the result of its own group.

shared float subgroup_results[THREADS / SUBGROUP];

float combine(float a, float b, bool maximum) { return maximum ? max(a, b) : a + b; }

// Reduces within a subgroup by butterfly shuffles, whose strides are the powers of two from `first_stride` up to but
// excluding `lanes`. With a first stride of 8, for example, threads 0, 8, 16 and so on are combined.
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
