// What the CPU compiles ops to: a list of stages, each a loop over tiles that the threads share.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/memory.h"
#include "compute/device.h"
#include "core/integers.h"

namespace pinna::cpu {

// Where an array lies in a Scratch.
template <class T>
struct Own {
  int64_t offset = 0;
};
template <class T>
struct Shared {
  int64_t offset = 0;
};

// A thread's own memory, which lasts for a tile, and the memory of all threads, which lasts for an op.
struct Scratch {
  std::byte* own = nullptr;
  std::byte* shared = nullptr;

  template <class T>
  T* operator[](Own<T> array) const {
    return reinterpret_cast<T*>(own + array.offset);
  }
  template <class T>
  T* operator[](Shared<T> array) const {
    return reinterpret_cast<T*>(shared + array.offset);
  }
};

// Does the items from `first` up to `end`.
using RangeWork = std::function<void(int64_t first, int64_t end, const Scratch& scratch)>;

struct Stage {
  int64_t items = 0;
  int64_t items_per_tile = 1;
  RangeWork work;
};

class Plan final : public Executable {
 public:
  Plan(const KernelSet& its_kernels, Precision its_precision, int its_threads)
      : kernels(its_kernels), row_kernels(*its_kernels.rows), precision(its_precision), threads(its_threads) {}

  const KernelSet& kernels;
  const RowKernels& row_kernels;
  const Precision precision;
  const int threads;

  // The arrays of one op lie side by side, and those of the next reuse their memory.
  void start_op() { own_.used = shared_.used = 0; }
  template <class T>
  Own<T> own(int64_t count) {
    return {own_.take(count * sizeof(T))};
  }
  template <class T>
  Shared<T> shared(int64_t count) {
    return {shared_.take(count * sizeof(T))};
  }

  // A stage starts once the one before it is done.
  void add_stage(int64_t items, int64_t items_per_tile, RangeWork work) {
    stages_.push_back({items, items_per_tile, std::move(work)});
  }

  // A stage of work(row, scratch), for rows of `columns` values.
  template <class RowWork>
  void for_each_row(int64_t rows, int64_t columns, const RowWork& work) {
    // A tile is worth handing to another thread, and large tensors get tiles long enough to stream.
    const int64_t values = std::clamp<int64_t>(rows * columns / (8 * threads), 1 << 13, 1 << 18);
    add_stage(rows, ceil_div(values, columns), [work](int64_t first, int64_t end, const Scratch& scratch) {
      for (int64_t row = first; row < end; ++row) work(row, scratch);
    });
  }

  const std::vector<Stage>& stages() const { return stages_; }
  int64_t own_bytes() const { return own_.most; }
  int64_t shared_bytes() const { return shared_.most; }

 private:
  struct Tally {
    int64_t used = 0;
    int64_t most = 0;

    int64_t take(int64_t bytes) {
      const int64_t offset = used;
      used += round_up(bytes, Buffer::alignment);
      most = std::max(most, used);
      return offset;
    }
  };

  std::vector<Stage> stages_;
  Tally own_;
  Tally shared_;
};

// Each adds the stages of an op. They refer to the op, which outlives the plan.
void add_op(Plan& plan, const Linear& op);
void add_op(Plan& plan, const Conv1d& op);
void add_op(Plan& plan, const Attention& op);
void add_op(Plan& plan, const CachedAttention& op);
void add_op(Plan& plan, const AttentionScores& op);
void add_op(Plan& plan, const Embed& op);
void add_op(Plan& plan, const ProcessLogits& op);
void add_op(Plan& plan, const AppendToken& op);
void add_op(Plan& plan, const BeamSelect& op);
void add_op(Plan& plan, const GatherLogprobs& op);
void add_op(Plan& plan, const Add& op);
void add_op(Plan& plan, const Gelu& op);
void add_op(Plan& plan, const Geglu& op);
void add_op(Plan& plan, const GegluBackward& op);
void add_op(Plan& plan, const LayerNorm& op);
void add_op(Plan& plan, const Softmax& op);
void add_op(Plan& plan, const RowMax& op);
void add_op(Plan& plan, const LogSumExp& op);

}  // namespace pinna::cpu
