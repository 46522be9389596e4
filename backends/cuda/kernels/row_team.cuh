// Divides a row among a team, which is the blockDim.x threads that work on that row. A team is either half a warp or a
// warp, with blockDim.y teams in a block, or the whole block; elementwise ops, which reduce nothing, may use any size.
// The aligned packs of the row go to the threads round-robin. The few unaligned elements at its two ends, called
// singles, go to the first threads, one each.
#pragma once

#include "backends/cuda/kernels/pack.cuh"

namespace pinna::cuda {

PINNA_INLINE int64_t team_row(const RowShape& shape) {
  return int64_t{shape.segments == 1 ? blockIdx.x : blockIdx.x / shape.segments} * blockDim.y + threadIdx.y;
}

template <class Combine>
PINNA_INLINE float reduce_team(float value, Combine combine, float neutral) {
  constexpr int half_warp = warp_size / 2;
  if (blockDim.x > warp_size) return reduce_block(value, combine, neutral);
  if (blockDim.x == warp_size) return reduce_lanes(value, combine);
  return reduce_lanes<half_warp>(value, combine, 0xffffU << (threadIdx.y % 2 * half_warp));
}

// One thread's part of a row, which it holds in registers in batches of `Batch` packs. `Source` provides fetch<N>(col),
// and unpack() for what that returns. If `Stashes`, the first pass also saves as many batches as fit in dynamic shared
// memory, so that the second pass need not read them from global memory again.
template <int Batch, bool Stashes, class Source, class Kind>
class RowSlice {
 public:
  // The row is cut into packs at the columns where the `anchor` row is aligned.
  PINNA_INLINE RowSlice(const Source& source, const Row<Kind>& anchor, int cols)
      : source_(source),
        leading_(min(anchor.leading_elements(), cols)),
        packs_(static_cast<unsigned>(cols - leading_) / N),
        singles_(cols - packs_ * N) {}

  PINNA_INLINE bool has_batch(int batch) const { return batch == 0 || batch * Batch * blockDim.x < packs_; }

  // Loads a batch into registers. Batch 0 also includes the thread's single element, if it has one.
  PINNA_INLINE void load(int batch) {
    batch_ = batch;
    decltype(source_.template fetch<N>(0)) fetched[Batch] = {};
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (pack_at(i) < packs_) fetched[i] = source_.template fetch<N>(leading_ + pack_at(i) * N);
    }
    if (has_single()) single_ = source_.unpack(source_.template fetch<1>(single_col()));
#pragma unroll
    for (int i = 0; i < Batch; ++i) values_[i] = source_.unpack(fetched[i]);
  }

  // Calls visit(col, pack) for each pack of the batch that is in registers. `visit` may change the pack.
  template <class Visit>
  PINNA_INLINE void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (pack_at(i) < packs_) visit(leading_ + pack_at(i) * N, values_[i]);
    }
    if (has_single()) visit(single_col(), single_);
  }

  template <class Visit>
  PINNA_INLINE void each_value(Visit visit) {
    each([&](int, auto& pack) {
#pragma unroll
      for (float& value : pack.values) visit(value);
    });
  }

  // Loads each batch in turn and calls visit().
  template <class Visit>
  PINNA_INLINE void first_pass(Visit visit) {
    for (int batch = 0; has_batch(batch); ++batch) {
      load(batch);
      if (is_stashed(batch))
        for_each_stashed([](float4& stashed, float* held) { stashed = {held[0], held[1], held[2], held[3]}; });
      visit();
    }
  }

  // Visits the batches in reverse, because the last one is still in registers and the ones just before it are the
  // likeliest to be in the cache. visit(reloaded) learns whether its batch had to be loaded again.
  template <class Visit>
  PINNA_INLINE void second_pass(Visit visit) {
    for (bool reloaded = false;; reloaded = true) {
      visit(reloaded);
      if (batch_ == 0) break;
      if (is_stashed(batch_ - 1)) {
        unstash(batch_ - 1);
      } else {
        load(batch_ - 1);
      }
    }
  }

 private:
  static constexpr int N = Kind::pack;

  PINNA_INLINE int pack_at(int index) const { return (batch_ * Batch + index) * blockDim.x + threadIdx.x; }
  PINNA_INLINE bool has_single() const { return batch_ == 0 && threadIdx.x < singles_; }
  PINNA_INLINE int single_col() const { return threadIdx.x < leading_ ? threadIdx.x : threadIdx.x + packs_ * N; }

  PINNA_INLINE static bool is_stashed(int batch) {
    static_assert(!Stashes || sizeof(values_) == stash_bytes_per_thread(N));
    uint32_t bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    return Stashes && (batch + 1) * blockDim.x * size_t{stash_bytes_per_thread(N)} <= bytes;
  }

  template <class Visit>
  PINNA_INLINE void for_each_stashed(Visit visit) {
    constexpr int quads = Batch * N / 4;
    float4* own = reinterpret_cast<float4*>(dynamic_shared()) + batch_ * quads * blockDim.x + threadIdx.x;
#pragma unroll
    for (int i = 0; i < quads; ++i) visit(own[i * blockDim.x], values_[i * 4 / N].values + i * 4 % N);
  }

  PINNA_INLINE void unstash(int batch) {
    batch_ = batch;
    if (has_single()) single_ = source_.unpack(source_.template fetch<1>(single_col()));
    for_each_stashed([](float4 stashed, float* held) {
      held[0] = stashed.x;
      held[1] = stashed.y;
      held[2] = stashed.z;
      held[3] = stashed.w;
    });
  }

  Source source_;
  int leading_;
  int packs_;
  int singles_;
  int batch_ = 0;
  decltype(source_.unpack(source_.template fetch<N>(0))) values_[Batch];
  decltype(source_.unpack(source_.template fetch<1>(0))) single_;
};

template <int Batch, bool Stashes = false, class Source, class Kind>
PINNA_INLINE RowSlice<Batch, Stashes, Source, Kind> slice_row(const Source& source, const Row<Kind>& anchor, int cols) {
  return {source, anchor, cols};
}

template <class First, class Second>
struct Both;

template <class First, class Second>
PINNA_INLINE Both<First, Second> both(const First& first, const Second& second) {
  return {first, second};
}

// A Source that reads two other Sources at the same column. Its fetch() and unpack() return a Both of their results.
template <class First, class Second>
struct Both {
  First first;
  Second second;

  template <int N>
  PINNA_INLINE auto fetch(int col) const {
    return both(first.template fetch<N>(col), second.template fetch<N>(col));
  }

  template <class Parts>
  PINNA_INLINE auto unpack(const Parts& fetched) const {
    return both(first.unpack(fetched.first), second.unpack(fetched.second));
  }
};

// A Source that yields the elementwise sum of two rows.
template <class First, class Second>
struct RowSum : Both<First, Second> {
  template <int N>
  PINNA_INLINE Pack<N> unpack(const Both<Fetched<N>, Fetched<N>>& fetched) const {
    return this->first.unpack(fetched.first) + this->second.unpack(fetched.second);
  }
};

#define PINNA_ROW_KERNEL(name, suffix, Kind, Arguments)                          \
  PINNA_KERNEL(Arguments::max_team) name##_##suffix(const Arguments arguments) { \
    pdl_launch_and_wait();                                                       \
    const int64_t row = team_row(arguments.shape);                               \
    if (row < arguments.shape.rows) name<Kind>(arguments, row);                  \
  }

// Defines a row op's three kernels: name_any takes any tensors, and name_f32 and name_f16 take tensors that all have
// that type and are aligned at the same columns.
#define PINNA_ROW_KERNELS(name, Arguments)                          \
  PINNA_ROW_KERNEL(name, any, AnyRows, Arguments)                   \
  PINNA_ROW_KERNEL(name, f32, UniformRows<Element::f32>, Arguments) \
  PINNA_ROW_KERNEL(name, f16, UniformRows<Element::f16>, Arguments)

}  // namespace pinna::cuda
