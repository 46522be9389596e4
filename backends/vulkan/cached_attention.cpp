#include "backends/vulkan/attention_tiling.h"
#include "backends/vulkan/kv_cache.h"
#include "backends/vulkan/ops.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

// A partial softmax in cached_attention.comp holds a head's accumulators, then the maximum and the sum, which are
// padded to four floats so that the next partial stays aligned.
constexpr int64_t partial_floats = KvCacheShape::head_size + quad_size;

}  // namespace

void record(Recorder& recorder, const CachedAttention& op) {
  const auto& cache = static_cast<const PlanarKvCache&>(*op.cache);
  const int64_t heads = cache.shape.heads;
  const SplitKvTiling tiling = choose_split_kv_tiling(recorder.target, op);
  const int64_t chunks = tiling.chunks;
  const Tensor all_partials = dense_shape(DType::f32, op.q.rows, heads * chunks * partial_floats);
  for (const RowRange range :
       recorder.split_rows({op.q, op.out, op.slot_mapping, op.beam_indirection, all_partials}, op.group)) {
    const int64_t row_tiles = range.count / op.group * ceil_div(op.group, tiling.rows);
    recorder.dispatch(
        cached_attention_shader,
        {.bindings = {.q = range.of(op.q),
                      .keys = cache.keys(op.layer),
                      .values = cache.values(op.layer),
                      .slot_mapping = range.of(op.slot_mapping),
                      .beam_indirection = range.of(op.beam_indirection),
                      .result = range.of(op.out),
                      .partials = recorder.workspace(DType::f32, range.count * heads * chunks, partial_floats),
                      .counters = recorder.arrival_counters(row_tiles * heads)},
         .constants = tiling.constants(),
         .parameters = {.group = op.group, .heads = heads, .positions = cache.shape.positions, .scale = op.scale}},
        {row_tiles * heads * chunks, tiling.threads});
  }
}

void record(Recorder& recorder, const AttentionScores& op) {
  const auto& cache = static_cast<const PlanarKvCache&>(*op.cache);
  const Tensor q = op.q.column_range(op.head * KvCacheShape::head_size, KvCacheShape::head_size);
  for (const RowRange range : recorder.split_rows({q, op.out, op.slot_mapping})) {
    recorder.dispatch(attention_scores_shader,
                      {.bindings = {.q = range.of(q),
                                    .keys = cache.keys(op.layer),
                                    .slot_mapping = range.of(op.slot_mapping),
                                    .result = range.of(op.out)},
                       .parameters = {.rows = range.count,
                                      .columns = op.out.cols,
                                      .head = op.head,
                                      .heads = cache.shape.heads,
                                      .positions = cache.shape.positions,
                                      .scale = op.scale}},
                      recorder.grid_for(range.count * op.out.cols));
  }
}

}  // namespace pinna::vulkan
