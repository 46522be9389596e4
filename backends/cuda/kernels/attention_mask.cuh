// Says which keys a query sees, under all the limits of the Attention op.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

// The keys from `first` up to, but not including, `end`. There are none if `end` is not above `first`.
struct KeyRange {
  int first;
  int end;

  PINNA_INLINE bool has(int key) const { return key >= first && key < end; }
};

class AttentionMask {
 public:
  // A kernel may call this before pdl_wait().
  PINNA_INLINE AttentionMask(const GeneralAttentionArguments& op, int64_t sequence)
      : op_(op),
        real_{count_of(op.first_keys, sequence, op.shape.keys, 0),
              length_of(op.shape.lengths, sequence, op.shape.keys)} {}

  // Neither end of the range falls as the query rises. A query past the last one sees what the last one does.
  PINNA_INLINE KeyRange seen_by(int query) const {
    const AttentionArguments& shape = op_.shape;
    query = min(query, shape.queries - 1);
    const KeyRange seen{real_.first, min(real_.end, query + shape.causal_offset + 1)};
    if (op_.window_chunk == 0) return seen;
    const int64_t chunk = (query + shape.keys - shape.queries) / op_.window_chunk;
    return {static_cast<int>(max(int64_t{seen.first}, (chunk - op_.window_before) * op_.window_chunk)),
            static_cast<int>(min(int64_t{seen.end}, (chunk + op_.window_after + 1) * op_.window_chunk))};
  }

  // Returns a range that holds every key that one of `count` consecutive queries sees, and no padding.
  PINNA_INLINE KeyRange seen_by_any(int first_query, int count) const {
    return {seen_by(first_query).first, seen_by(first_query + count - 1).end};
  }

 private:
  const GeneralAttentionArguments& op_;
  KeyRange real_;
};

// Returns the bias of a score. A query or a key past the last one gets the last one's.
PINNA_INLINE float bias_of(const GeneralAttentionArguments& op, int head, int query, int key) {
  return load(op.bias, head * op.bias_head_rows + min(query, op.shape.queries - 1), min(key, op.shape.keys - 1));
}

// Returns the row of `positions` for a query and a key.
PINNA_INLINE int position_row(const AttentionArguments& shape, int query, int key) {
  return shape.queries - 1 - query + key;
}

}  // namespace pinna::cuda
