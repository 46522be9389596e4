// Launches LstmCell and TransducerStep.
#include "backends/cuda/kernels/transducer_arguments.h"
#include "backends/cuda/pack_grid.h"

namespace pinna::cuda {

void add_op(Plan& plan, const LstmCell& op) {
  constexpr int64_t threads = LstmCellArguments::max_block_threads;
  narrow(op.gates.cols);
  const PackGrid grid(op.cell.cols, threads);
  plan.launch({"transducer", "lstm_cell"}, grid.over_rows(op.cell.rows, threads),
              LstmCellArguments{view_of(op.gates), table_of<int32_t>(op.active), view_of(op.cell), view_of(op.hidden),
                                narrow(op.cell.rows), narrow(op.cell.cols), divisor_of(grid.row_blocks)});
}

void add_op(Plan& plan, const TransducerStep& op) {
  constexpr int64_t logits_per_thread = 16;
  const int32_t tokens = narrow(op.logits.cols - op.durations.cols);
  const int64_t threads = std::min<int64_t>(round_up(ceil_div(tokens, logits_per_thread), warp_size), max_threads);
  plan.launch({"transducer", "transducer_step"}, {{op.rows.rows}, {threads}},
              TransducerStepArguments{.logits = view_of(op.logits),
                                      .tokens = tokens,
                                      .durations = static_cast<const int32_t*>(pointer_to(op.durations)),
                                      .duration_count = narrow(op.durations.cols),
                                      .automaton = {.nodes = static_cast<const Node*>(pointer_to(op.nodes)),
                                                    .edges = static_cast<const Edge*>(pointer_to(op.edges))},
                                      .blank = op.blank,
                                      .max_symbols = op.max_symbols,
                                      .rows = table_of<TransducerRow>(op.rows),
                                      .emissions = table_of<Emission>(op.emissions)});
}

}  // namespace pinna::cuda
