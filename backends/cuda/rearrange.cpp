// Launches Copy, Transpose and Gather.
#include "backends/cuda/pack_grid.h"

namespace pinna::cuda {

// im2col with a single tap is a converting copy. It moves i32 values as f32, which leaves their bits alone.
void add_op(Plan& plan, const Copy& op) { add_op(plan, Im2col{.x = op.x, .out = op.out}); }

void add_op(Plan& plan, const Transpose& op) {
  using Arguments = TransposeArguments;
  const int32_t rows = narrow(op.x.rows) / op.batches;
  const int32_t cols = narrow(op.out.rows) / op.batches;
  const int64_t row_tiles = ceil_div(rows, Arguments::tile);
  const int64_t col_tiles = ceil_div(cols, Arguments::tile);
  plan.launch({"rearrange", "transpose"}, {{op.batches * row_tiles * col_tiles}, {Arguments::threads}},
              Arguments{view_of(op.x), view_of(op.out), rows, cols, divisor_of(row_tiles), divisor_of(col_tiles)});
}

void add_op(Plan& plan, const Gather& op) {
  constexpr int64_t threads = GatherArguments::max_block_threads;
  const PackGrid grid(op.out.cols, threads);
  plan.launch({"rearrange", "gather"}, grid.over_rows(op.out.rows, threads),
              GatherArguments{.x = view_of(op.x),
                              .indices = table_of<int32_t>(op.indices),
                              .picks_rows = op.axis == Axis::rows,
                              .choices = narrow(op.axis == Axis::rows ? op.x.rows : op.x.cols),
                              .out = view_of(op.out),
                              .out_rows = narrow(op.out.rows),
                              .out_cols = narrow(op.out.cols),
                              .row_blocks = divisor_of(grid.row_blocks)});
}

}  // namespace pinna::cuda
