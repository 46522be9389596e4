// How a team of blockDim.x threads shares a row. It is cut into aligned packs, which the threads take in turn, and
// the few elements before and after them, which the first threads take singly. A team is half a warp or a warp, and
// then there are blockDim.y of them, or it is the whole block.
#pragma once

#include "backends/cuda/kernels/pack.cuh"

namespace pinna::cuda {

PINNA_INLINE int64_t team_row(const RowShape& shape) {
  return int64_t{blockIdx.x / shape.segments} * blockDim.y + threadIdx.y;
}

template <class Combine>
PINNA_INLINE float reduce_team(float value, Combine combine, float neutral) {
  constexpr int half_warp = warp_size / 2;
  if (blockDim.x > warp_size) return reduce_block(value, combine, neutral);
  if (blockDim.x == warp_size) return reduce_lanes(value, combine);
  return reduce_lanes<half_warp>(value, combine, 0xffffU << (threadIdx.y % 2 * half_warp));
}

// A thread's part of a row, taken `Batch` packs at a time. A Source has fetch<N>(col), and unpack() for its result.
template <int N, int Batch, class Source>
class RowShare {
 public:
  // Packs are aligned in `anchor`.
  PINNA_INLINE RowShare(const Source& source, const Row& anchor, int cols)
      : source_(source), lead_(min(anchor.lead<N>(), cols)), packs_((cols - lead_) / N) {
    const int thread = threadIdx.x;
    single_col_ = thread < lead_ ? thread : thread + packs_ * N;
    if (thread >= cols - packs_ * N) single_col_ = none;
  }

  // Calls visit(col, values) for one batch, and with batch 0 for the single element.
  template <class Visit>
  PINNA_INLINE void visit_batch(int batch, Visit visit) {
    fetch_batch(batch);
    if (batch == 0 && single_col_ != none) visit(single_col_, source_.unpack(source_.template fetch<1>(single_col_)));
    visit_fetched(batch, visit);
  }

  template <class Visit>
  PINNA_INLINE void first_pass(Visit visit) {
    for (int batch = 0; batch <= last_batch(); ++batch) visit_batch(batch, visit);
  }

  // Goes backwards: the last batch is still in registers, and those before it are the likeliest to be in the cache.
  template <class Visit>
  PINNA_INLINE void second_pass(Visit visit) {
    for (int batch = last_batch();; fetch_batch(--batch)) {
      visit_fetched(batch, visit);
      if (batch == 0) break;
    }
    if (single_col_ != none) visit(single_col_, source_.unpack(source_.template fetch<1>(single_col_)));
  }

 private:
  static constexpr int none = -1;

  PINNA_INLINE int last_batch() const { return packs_ <= Batch * blockDim.x ? 0 : (packs_ - 1) / (Batch * blockDim.x); }
  PINNA_INLINE int pack_at(int batch, int index) const { return (batch * Batch + index) * blockDim.x + threadIdx.x; }

  PINNA_INLINE void fetch_batch(int batch) {
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (pack_at(batch, i) < packs_) fetched_[i] = source_.template fetch<N>(lead_ + pack_at(batch, i) * N);
    }
  }

  template <class Visit>
  PINNA_INLINE void visit_fetched(int batch, Visit visit) {
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (pack_at(batch, i) < packs_) visit(lead_ + pack_at(batch, i) * N, source_.unpack(fetched_[i]));
    }
  }

  Source source_;
  int lead_;
  int packs_;
  int single_col_;
  decltype(source_.template fetch<N>(0)) fetched_[Batch];
};

template <class T>
struct Both {
  T first;
  T second;
};

// A Source of two rows, side by side.
struct RowPair {
  Row first;
  Row second;

  template <int N>
  PINNA_INLINE Both<Fetched<N>> fetch(int col) const {
    return {first.fetch<N>(col), second.fetch<N>(col)};
  }

  template <int N>
  PINNA_INLINE Both<Pack<N>> unpack(const Both<Fetched<N>>& fetched) const {
    return {first.unpack(fetched.first), second.unpack(fetched.second)};
  }
};

// A Source of two rows' sum.
struct RowSum : RowPair {
  template <int N>
  PINNA_INLINE Pack<N> unpack(const Both<Fetched<N>>& fetched) const {
    Both<Pack<N>> both = RowPair::unpack(fetched);
#pragma unroll
    for (int i = 0; i < N; ++i) both.first[i] += both.second[i];
    return both.first;
  }
};

// A row op has a kernel for packs of 8, where all of its tensors are 16 bits wide, and one for packs of 4.
#define PINNA_ROW_KERNELS(name, Arguments)                        \
  PINNA_KERNEL(max_threads) name##_4(const Arguments arguments) { \
    take_turn();                                                  \
    const int64_t row = team_row(arguments.shape);                \
    if (row < arguments.shape.rows) name<4>(arguments, row);      \
  }                                                               \
  PINNA_KERNEL(max_threads) name##_8(const Arguments arguments) { \
    take_turn();                                                  \
    const int64_t row = team_row(arguments.shape);                \
    if (row < arguments.shape.rows) name<8>(arguments, row);      \
  }

}  // namespace pinna::cuda
