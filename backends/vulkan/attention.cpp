#include "backends/vulkan/attention_tiling.h"
#include "backends/vulkan/ops.h"
#include "core/integers.h"

namespace pinna::vulkan {

void record(Recorder& recorder, const Attention& op) {
  const int64_t queries = op.q.rows / op.batches;
  const int64_t keys = op.k.rows / op.batches;
  const AttentionTiling tiling = choose_attention_tiling(recorder.target, op, recorder.precision);
  // A dispatch needs whole sequences, so each is presented to split_rows as one long row.
  const auto by_sequence = [&](const Tensor& tensor) {
    return dense_shape(tensor.type, op.batches, tensor.rows / op.batches * tensor.stride);
  };
  for (const RowRange range :
       recorder.split_rows({by_sequence(op.q), by_sequence(op.k), by_sequence(op.v), by_sequence(op.out)})) {
    const RowRange query_rows{range.first * queries, range.count * queries};
    const RowRange key_rows{range.first * keys, range.count * keys};
    recorder.dispatch(*tiling.shader,
                      {.bindings = {.q = query_rows.of(op.q),
                                    .k = key_rows.of(op.k),
                                    .v = key_rows.of(op.v),
                                    .result = query_rows.of(op.out)},
                       .constants = tiling.constants(),
                       .parameters = {.queries = queries,
                                      .keys = keys,
                                      .heads = op.heads,
                                      .lookahead = op.causal ? keys - queries : keys,
                                      .scale = op.scale}},
                      {range.count * op.heads * ceil_div(queries, tiling.tile.queries), tiling.threads});
  }
}

}  // namespace pinna::vulkan
