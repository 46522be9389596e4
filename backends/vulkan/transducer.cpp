// Records the ops of a transducer's decoding step.
#include "backends/vulkan/ops.h"
#include "compute/transducer_state.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

// transducer_step.comp repeats the layout of these records.
static_assert(words_of<TransducerRow> == 8 && words_of<Emission> == 4);

void record(Recorder& recorder, const LstmCell& op) {
  for (const RowRange range : recorder.split_rows({op.gates, op.active, op.cell, op.hidden})) {
    recorder.dispatch(lstm_cell_shader,
                      {.bindings = {.gates = range.of(op.gates),
                                    .is_active = range.of(op.active),
                                    .cell = range.of(op.cell),
                                    .hidden = range.of(op.hidden)},
                       .parameters = {.rows = range.count, .width = op.cell.cols}},
                      recorder.grid_for(range.count * op.cell.cols));
  }
}

void record(Recorder& recorder, const TransducerStep& op) {
  const int64_t tokens = op.logits.cols - op.durations.cols;
  const int64_t threads = std::max(recorder.target.lanes_for(tokens), recorder.target.tuning.row_reduction.min_threads);
  for (const RowRange range : recorder.split_rows({op.logits, op.rows, op.emissions})) {
    recorder.dispatch(transducer_step_shader,
                      {.bindings = {.logits = range.of(op.logits),
                                    .durations = op.durations,
                                    .nodes = op.nodes,
                                    .edges = op.edges,
                                    .rows = range.of(op.rows),
                                    .emissions = range.of(op.emissions)},
                       .parameters = {.tokens = tokens,
                                      .durations = op.durations.cols,
                                      .blank = op.blank,
                                      .max_symbols = op.max_symbols}},
                      {range.count, threads});
  }
}

}  // namespace pinna::vulkan
