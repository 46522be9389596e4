// Records the statistics over time, Moments and GroupNorm. Both take the moments of each chunk of frames, and merge
// them.
#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// A workgroup of chunk_moments.comp has this shape whatever the op's is, so that `exact` sums in one order.
constexpr int64_t chunk_frames = 128;
constexpr int64_t chunk_columns = 64;
constexpr int64_t chunk_threads = 128;

// The workspace holds four tables: the means and the squares of each chunk, and then a group norm's means and inverse
// deviations of each sequence. Its rows are padded to whole quads.
class MomentTables {
 public:
  MomentTables(Recorder& recorder, const Tensor& x, int64_t sequences)
      : chunks_(ceil_div(x.rows / sequences, chunk_frames) * sequences), sequences_(sequences) {
    all_ =
        recorder.workspace(DType::f32, 2 * (chunks_ + sequences), round_up(x.cols, quad_size)).column_range(0, x.cols);
  }

  // Returns the shape of the largest table, for splitting a batch.
  static Tensor largest(const Tensor& x, int64_t sequences) {
    return dense_shape(DType::f32, ceil_div(x.rows / sequences, chunk_frames) * sequences, round_up(x.cols, quad_size));
  }

  Tensor chunk_means() const { return all_.row_range(0, chunks_); }
  Tensor chunk_squares() const { return all_.row_range(chunks_, chunks_); }
  Tensor means() const { return all_.row_range(2 * chunks_, sequences_); }
  Tensor inverse_deviations() const { return all_.row_range(2 * chunks_ + sequences_, sequences_); }

 private:
  int64_t chunks_;
  int64_t sequences_;
  Tensor all_;
};

// `op` is either several sequences that fit a binding, or a single one, which is cut if it does not.
void record_chunks(Recorder& recorder, const Moments& op, const MomentTables& tables) {
  for (const RowRange rows : recorder.split_rows({op.x}, chunk_frames)) {
    const int64_t frames = rows.count / op.batches;
    const RowRange chunks{rows.first / chunk_frames, op.batches * ceil_div(frames, chunk_frames)};
    recorder.dispatch(chunk_moments_shader,
                      {.bindings = {.x = rows.of(op.x),
                                    .lengths = op.lengths,
                                    .means = chunks.of(tables.chunk_means()),
                                    .squares = chunks.of(tables.chunk_squares())},
                       .constants = {.chunk_frames = chunk_frames, .tile_columns = chunk_columns},
                       .parameters = {.frames = frames, .columns = op.x.cols, .first_frame = rows.first}},
                      {chunks.count * ceil_div(op.x.cols, chunk_columns), chunk_threads});
  }
}

void record_merge(Recorder& recorder, const Moments& op, const MomentTables& tables, int64_t groups, bool inverts) {
  const int64_t frames = op.x.rows / op.batches;
  const int64_t group_columns = op.x.cols / groups;
  const int64_t parts = ceil_div(frames, chunk_frames) * group_columns;
  const int64_t lanes = parts == 1 ? 1 : recorder.target.lanes_for(parts);
  const int64_t threads = std::max(lanes, recorder.target.tuning.row_reduction.min_threads);
  recorder.dispatch(
      merge_moments_shader,
      {.bindings = {.chunk_means = tables.chunk_means(),
                    .chunk_squares = tables.chunk_squares(),
                    .lengths = op.lengths,
                    .mean = op.mean,
                    .deviation = op.deviation},
       .constants = {.chunk_frames = chunk_frames, .group_columns = group_columns, .lanes = lanes, .inverts = inverts},
       .parameters = {.sequences = op.batches,
                      .frames = frames,
                      .groups = groups,
                      .correction = op.correction,
                      .epsilon = op.epsilon}},
      {ceil_div(op.batches * groups, threads / lanes), threads});
}

void record_normalisation(Recorder& recorder, const GroupNorm& op, const Moments& moments, const Tensor& out) {
  const int64_t row_quads = ceil_div(out.cols, quad_size);
  for (const RowRange rows : recorder.split_rows({moments.x, out})) {
    const int64_t frames = rows.count / moments.batches;
    const int64_t own_frames = recorder.target.quads_per_thread(rows.count * row_quads);
    recorder.dispatch(group_norm_shader,
                      {.bindings = {.x = rows.of(moments.x),
                                    .lengths = moments.lengths,
                                    .mean = moments.mean,
                                    .inverse_deviation = moments.deviation,
                                    .weight = op.norm.weight,
                                    .bias = op.norm.bias,
                                    .result = rows.of(out)},
                       .constants = {.activation = static_cast<int>(op.activation), .own_frames = own_frames},
                       .parameters = {.sequences = moments.batches,
                                      .frames = frames,
                                      .columns = out.cols,
                                      .first_frame = rows.first}},
                      recorder.grid_for(moments.batches * ceil_div(frames, own_frames) * row_quads));
  }
}

}  // namespace

void record(Recorder& recorder, const Moments& op) {
  const Tensor table = MomentTables::largest(op.x, op.batches);
  for (const RowRange sequences : recorder.split_sequences(op.batches, {op.x, table, op.mean, op.deviation})) {
    Moments part = op;
    part.x = sequences.times(op.x.rows / op.batches).of(op.x);
    part.batches = sequences.count;
    part.lengths = sequences.of(op.lengths);
    part.mean = sequences.of(op.mean);
    part.deviation = sequences.of(op.deviation);
    const MomentTables tables(recorder, part.x, part.batches);
    record_chunks(recorder, part, tables);
    record_merge(recorder, part, tables, op.x.cols, /*inverts=*/false);
  }
}

void record(Recorder& recorder, const GroupNorm& op) {
  const Tensor table = MomentTables::largest(op.x, op.batches);
  for (const RowRange sequences : recorder.split_sequences(op.batches, {op.x, table, op.out})) {
    const RowRange rows = sequences.times(op.x.rows / op.batches);
    const MomentTables tables(recorder, rows.of(op.x), sequences.count);
    const Moments moments{.x = rows.of(op.x),
                          .batches = sequences.count,
                          .lengths = sequences.of(op.lengths),
                          .epsilon = op.norm.epsilon,
                          .mean = tables.means(),
                          .deviation = tables.inverse_deviations()};
    record_chunks(recorder, moments, tables);
    record_merge(recorder, moments, tables, op.groups, /*inverts=*/true);
    record_normalisation(recorder, op, moments, rows.of(op.out));
  }
}

}  // namespace pinna::vulkan
