// An arg max over groups of `lanes` consecutive threads, with the same rules for calling it as reduce.glsl has.

// An entry's x is the rank of its value, and its y is its column. NO_ENTRY loses to every other.
#define Entry uvec2
const Entry NO_ENTRY = Entry(0, 0xffffffffu);

shared Entry subgroup_entries[THREADS / SUBGROUP];

// Returns an integer that is ordered as the floats are, with -0 equal to 0 and NaN above everything.
uint rank_of(float value) {
  const uint bits = floatBitsToUint(value), magnitude = bits & 0x7fffffffu;
  return is_nan(value) ? 0xffffffffu : bits == magnitude ? 0x80000000u + magnitude : 0x80000000u - magnitude;
}

// Ties go to the lower column.
bool beats(Entry a, Entry b) { return a.x > b.x || a.x == b.x && a.y < b.y; }
Entry better_of(Entry a, Entry b) { return beats(a, b) ? a : b; }

Entry best_over(Entry entry, uint lanes) {
  [[unroll]] for (uint bit = 0; bit < MAX_SUBGROUP_BITS; ++bit) {
    if (1u << bit < min(lanes, SUBGROUP)) entry = better_of(entry, subgroupShuffleXor(entry, 1u << bit));
  }
  if (lanes <= SUBGROUP) return entry;
  barrier();
  if (thread_index() % SUBGROUP == 0) subgroup_entries[thread_index() / SUBGROUP] = entry;
  barrier();
  const uint first = thread_index() / lanes * (lanes / SUBGROUP);
  for (uint i = 0; i < lanes / SUBGROUP; ++i) entry = better_of(entry, subgroup_entries[first + i]);
  return entry;
}
