// Launches Moments and GroupNorm.
#include "backends/cuda/pack_grid.h"
#include "core/error.h"

namespace pinna::cuda {
namespace {

// The launch of a kernel whose blocks each take some columns in a chunk of frames.
struct ChunkLaunch {
  KernelName name;
  LaunchShape shape;
  ChunkGrid grid;
};

ChunkLaunch chunk_launch(const Plan& plan, const char* function, const Moments& op, int64_t chunk_frames) {
  const ColumnVariant variant = ColumnVariant::of(op.x);
  const PackGrid packs(op.x.cols / variant.pack, ChunkGrid::max_block_packs);
  const int32_t frames = narrow(op.x.rows) / op.batches;
  const int64_t chunks = ceil_div(frames, chunk_frames);
  return {
      {"moments", concat(function, variant.suffix)},
      {{op.batches * chunks * packs.row_blocks}, {packs.block_packs, ChunkGrid::block_rows}},
      {frames, narrow(op.x.cols), frame_counts_of(plan, op.lengths), divisor_of(packs.row_blocks), divisor_of(chunks)}};
}

// The op's `mean` has a column for each group of consecutive columns of x.
void add_moments(Plan& plan, const Moments& op) {
  using Arguments = MomentsArguments;
  const ChunkLaunch chunks = chunk_launch(plan, "chunk_moments", op, Arguments::chunk_frames);
  Arguments arguments{.x = view_of(op.x),
                      .grid = chunks.grid,
                      .group_cols = narrow(op.x.cols / op.mean.cols),
                      .groups = op.batches * op.mean.cols,
                      .correction = static_cast<float>(op.correction),
                      .epsilon = op.epsilon,
                      .mean = view_of(op.mean),
                      .deviation = view_of(op.deviation)};
  if (chunks.grid.chunks.value == 1 && arguments.group_cols == 1)
    return plan.launch(chunks.name, chunks.shape, arguments);

  const int64_t partial_floats = chunks.grid.chunks.value * Arguments::partial_floats;
  arguments.partials = static_cast<float*>(
      pointer_to(plan.workspace(WorkspaceKind::result, DType::f32, op.batches * op.x.cols, partial_floats)));
  plan.launch(chunks.name, chunks.shape, arguments);
  const int64_t team = std::min<int64_t>(int64_t{arguments.group_cols} * warp_size, max_threads);
  const int64_t teams = team == warp_size ? plan.gpu.tuning.row_ops.block_threads / team : 1;
  plan.launch({"moments", "merge_moments"}, {{ceil_div(arguments.groups, teams)}, {team, teams}}, arguments);
}

}  // namespace

void add_op(Plan& plan, const Moments& op) { add_moments(plan, op); }

void add_op(Plan& plan, const GroupNorm& op) {
  const Tensor statistics = plan.workspace(WorkspaceKind::input, DType::f32, op.batches, 2 * op.groups);
  const Moments moments{.x = op.x,
                        .batches = op.batches,
                        .lengths = op.lengths,
                        .epsilon = op.norm.epsilon,
                        .mean = statistics.column_range(0, op.groups),
                        .deviation = statistics.column_range(op.groups, op.groups)};
  add_moments(plan, moments);
  const ChunkLaunch chunks = chunk_launch(plan, "group_norm", moments, GroupNormArguments::chunk_frames);
  plan.launch(chunks.name, chunks.shape,
              GroupNormArguments{.x = view_of(op.x),
                                 .grid = chunks.grid,
                                 .group_cols = divisor_of(op.x.cols / op.groups),
                                 .mean = view_of(moments.mean),
                                 .deviation = view_of(moments.deviation),
                                 .norm = {view_of(op.norm.weight), view_of(op.norm.bias), op.norm.epsilon},
                                 .activation = activation_for(plan, op.activation, op.out),
                                 .out = view_of(op.out)});
}

}  // namespace pinna::cuda
