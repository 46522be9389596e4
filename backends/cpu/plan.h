// The CPU compiles ops to a plan, which is a list of stages. A stage is a parallel loop over items, such as rows. A
// tile is the range of items that one thread claims at a time.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/scratch.h"
#include "compute/device.h"
#include "core/integers.h"

namespace pinna::cpu {

// Processes one tile: the items from `first` up to, but not including, `end`.
using TileWork = std::function<void(int64_t first, int64_t end, const Scratch& scratch)>;

struct Stage {
  int64_t items = 0;
  int64_t items_per_tile = 1;
  TileWork work;
};

class Plan final : public Executable {
 public:
  Plan(const KernelSet& its_kernels, Precision its_precision, int its_threads)
      : kernels(its_kernels),
        row_kernels(*its_kernels.rows),
        tuning(its_kernels.tuning),
        precision(its_precision),
        threads(its_threads) {}

  const KernelSet& kernels;
  const RowKernels& row_kernels;
  const Tuning& tuning;
  const Precision precision;
  const int threads;

  // Releases the scratch arrays of the previous op, so that the next op's arrays reuse their memory.
  void start_op() {
    thread_scratch_.used = 0;
    shared_scratch_.used = 0;
  }
  template <class T>
  ThreadArray<T> thread_array(int64_t count) {
    return {thread_scratch_.append(count * sizeof(T))};
  }
  template <class T>
  SharedArray<T> shared_array(int64_t count) {
    return {shared_scratch_.append(count * sizeof(T))};
  }

  // The new stage starts only when every tile of the previous stage has finished.
  void add_stage(int64_t items, int64_t items_per_tile, TileWork work) {
    stages_.push_back({items, items_per_tile, std::move(work)});
  }

  // Returns the tile size for a stage that does a little work on each element of a matrix of this shape.
  int64_t rows_per_tile(int64_t rows, int64_t columns) const {
    const int64_t tile_elements = std::clamp(rows * columns / (tuning.row_tiles_per_thread * threads),
                                             tuning.min_row_tile_elements, tuning.max_row_tile_elements);
    return ceil_div(tile_elements, columns);
  }

  // Adds a stage that calls work(row, scratch) for each row. `columns` serves only to choose the tile size.
  template <class RowWork>
  void for_each_row(int64_t rows, int64_t columns, const RowWork& work) {
    add_stage(rows, rows_per_tile(rows, columns), [work](int64_t first, int64_t end, const Scratch& scratch) {
      for (int64_t row = first; row < end; ++row) work(row, scratch);
    });
  }

  // Like floats_at, for an output that an op writes in full. A very large output gets non-temporal stores, unless the
  // op works in place, because reading `input` has then brought the same cache lines in already.
  FloatPointer output_at(const Tensor& out, const Tensor& input, int64_t row, int64_t column = 0) const {
    FloatPointer pointer = floats_at(out, row, column);
    pointer.non_temporal = out && out.bytes() >= tuning.min_non_temporal_bytes && data_of(out) != data_of(input);
    return pointer;
  }

  const std::vector<Stage>& stages() const { return stages_; }
  int64_t thread_scratch_bytes() const { return thread_scratch_.peak; }
  int64_t shared_scratch_bytes() const { return shared_scratch_.peak; }

 private:
  // Assigns byte offsets to one op's arrays, and remembers the most that any op has needed.
  struct ScratchLayout {
    int64_t used = 0;
    int64_t peak = 0;

    int64_t append(int64_t bytes) {
      const int64_t offset = used;
      used += round_up(bytes, Buffer::alignment);
      peak = std::max(peak, used);
      return offset;
    }
  };

  std::vector<Stage> stages_;
  ScratchLayout thread_scratch_;
  ScratchLayout shared_scratch_;
};

// Each overload appends one op's stages to the plan. The stages refer to the op, so the op must outlive the plan.
void add_op(Plan& plan, const Linear& op);
void add_op(Plan& plan, const Conv& op);
void add_op(Plan& plan, const Im2col& op);
void add_op(Plan& plan, const DepthwiseConv& op);
void add_op(Plan& plan, const Attention& op);
void add_op(Plan& plan, const CachedAttention& op);
void add_op(Plan& plan, const AttentionScores& op);
void add_op(Plan& plan, const Embed& op);
void add_op(Plan& plan, const ProcessLogits& op);
void add_op(Plan& plan, const AppendToken& op);
void add_op(Plan& plan, const BeamSelect& op);
void add_op(Plan& plan, const GatherLogprobs& op);
void add_op(Plan& plan, const LstmCell& op);
void add_op(Plan& plan, const TransducerStep& op);
void add_op(Plan& plan, const Copy& op);
void add_op(Plan& plan, const Transpose& op);
void add_op(Plan& plan, const Gather& op);
void add_op(Plan& plan, const Moments& op);
void add_op(Plan& plan, const GroupNorm& op);
void add_op(Plan& plan, const Add& op);
void add_op(Plan& plan, const Multiply& op);
void add_op(Plan& plan, const Activate& op);
void add_op(Plan& plan, const Glu& op);
void add_op(Plan& plan, const GluBackward& op);
void add_op(Plan& plan, const LayerNorm& op);
void add_op(Plan& plan, const ResidualNorm& op);
void add_op(Plan& plan, const Softmax& op);
void add_op(Plan& plan, const RowMax& op);
void add_op(Plan& plan, const LogSumExp& op);
void add_op(Plan& plan, const TopK& op);

}  // namespace pinna::cpu
