#include "backends/vulkan/ops.h"
#include "backends/vulkan/weights.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

void record(Recorder& recorder, const Embed& op) {
  for (const RowRange range : recorder.split_rows({op.out, op.tokens, op.slot_mapping})) {
    for (const PackedWeights::Piece& piece : static_cast<const PackedWeights&>(*op.table).pieces) {
      recorder.dispatch(embed_shader,
                        {.bindings = {.tokens = range.of(op.tokens),
                                      .slot_mapping = range.of(op.slot_mapping),
                                      .weights = piece.values,
                                      .scales = piece.scales,
                                      .positions = op.positions,
                                      .result = range.of(op.out)},
                         .parameters = {.rows = range.count,
                                        .columns = op.out.cols,
                                        .first_token = piece.first_row,
                                        .token_count = piece.values.rows}},
                        recorder.grid_for(range.count * ceil_div(op.out.cols, vec8_size)));
    }
  }
}

}  // namespace pinna::vulkan
