#include <algorithm>

#include "backends/vulkan/ops.h"
#include "backends/vulkan/storage.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

struct AttentionTiling {
  const Shader<AttentionKernel>* shader = &attention_shader;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t threads = 0;
};

AttentionTiling plain_attention_tiling(const Limits& limits, int64_t head_size) {
  AttentionTiling tiling{.queries = 64, .keys = 32, .threads = 128};
  const auto shared_bytes = [&] {
    const int64_t floats = (tiling.queries + tiling.keys) * (head_size + 4) + tiling.keys * (tiling.queries + 4);
    return (floats + tiling.threads) * size_of(DType::f32);
  };
  while (shared_bytes() > limits.shared_bytes) {
    tiling.queries /= 2;
    tiling.keys /= 2;
  }
  return tiling;
}

#if PINNA_VULKAN_MATRICES
std::optional<AttentionTiling> matrix_attention_tiling(const Recorder& recorder, const Attention& op) {
  const Limits& limits = recorder.limits;
  if (!limits.matrices || !limits.matrices->has_f16_sums || recorder.precision == Precision::exact) return {};
  if (op.q.type != DType::f16 || !(op.scale > 0) || !is_aligned(op.q, 8) || !is_aligned(op.k, 8) ||
      !is_aligned(op.v, 8)) {
    return {};
  }
  const int64_t head_size = op.q.cols / op.heads;
  if (limits.workgroup_matrices && op.out.type == DType::f16 && is_aligned(op.out, 8)) {
    return AttentionTiling{
        .shader = &attention_coopmat2_shader, .queries = 64, .keys = 64, .threads = workgroup_matrix_threads};
  }
  constexpr int64_t subgroups = 4;
  const AttentionTiling tiling{.shader = &attention_coopmat_shader,
                               .queries = subgroups * limits.matrices->rows,
                               .keys = (head_size > 64 || limits.short_kernels ? 2 : 4) * limits.matrices->columns,
                               .threads = subgroups * limits.subgroup};
  const int64_t halves = 2 * tiling.keys * (head_size + 8) + tiling.queries * (std::max(tiling.keys, head_size) + 8);
  if (halves * size_of(DType::f16) > limits.shared_bytes || tiling.threads > limits.threads) return {};
  return tiling;
}
#else
std::optional<AttentionTiling> matrix_attention_tiling(const Recorder& /*recorder*/, const Attention& /*op*/) {
  return {};
}
#endif

// What a workgroup of cached_attention.comp takes.
struct ChunkTiling {
  int64_t rows = 0;
  int64_t passes = 0;
  int64_t threads = 0;
};

constexpr int64_t lanes_a_key = 8;
constexpr int64_t partial_floats = KvCacheShape::head_size + 4;

// Only `rows` depends on the op's rows, and it does not change the order of any sum.
ChunkTiling chunk_tiling(const Recorder& recorder, const CachedAttention& op) {
  const int64_t threads = recorder.grid_for(1).threads;
  const int64_t teams = threads / std::max(recorder.limits.subgroup, lanes_a_key);
  const int64_t row_bytes = (teams + 1) * partial_floats * size_of(DType::f32);
  const int64_t most_rows = std::min<int64_t>(max_beams, recorder.limits.shared_bytes / row_bytes);
  return {.rows = op.group == 1 ? 1 : most_rows, .passes = recorder.limits.short_kernels ? 4 : 8, .threads = threads};
}

}  // namespace

void record(Recorder& recorder, const Attention& op) {
  const int64_t head_size = op.q.cols / op.heads;
  const int64_t queries = op.q.rows / op.batches;
  const int64_t keys = op.k.rows / op.batches;
  const AttentionTiling tiling =
      matrix_attention_tiling(recorder, op).value_or(plain_attention_tiling(recorder.limits, head_size));
  const MatrixShape matrix = tiling.shader == &attention_shader ? MatrixShape{} : *recorder.limits.matrices;
  const auto by_sequence = [&](const Tensor& tensor) {
    return dense_shape(tensor.type, op.batches, tensor.rows / op.batches * tensor.stride);
  };
  for (const RowRun run :
       recorder.split_rows({by_sequence(op.q), by_sequence(op.k), by_sequence(op.v), by_sequence(op.out)})) {
    const RowRun query_rows{run.first * queries, run.count * queries};
    const RowRun key_rows{run.first * keys, run.count * keys};
    recorder.dispatch(*tiling.shader,
                      {.bindings = {.q = query_rows.of(op.q),
                                    .k = key_rows.of(op.k),
                                    .v = key_rows.of(op.v),
                                    .result = query_rows.of(op.out)},
                       .constants = {head_size, tiling.queries, tiling.keys, matrix.rows, matrix.columns, matrix.depth},
                       .parameters = {.queries = queries,
                                      .keys = keys,
                                      .heads = op.heads,
                                      .lookahead = op.causal ? keys - queries : keys,
                                      .scale = op.scale}},
                      {run.count * op.heads * ceil_div(queries, tiling.queries), tiling.threads});
  }
}

void record(Recorder& recorder, const CachedAttention& op) {
  const auto& cache = static_cast<const PlanarCache&>(*op.cache);
  const int64_t heads = cache.shape.heads;
  const ChunkTiling tiling = chunk_tiling(recorder, op);
  const int64_t chunks = ceil_div(cache.shape.positions, tiling.passes * tiling.threads / lanes_a_key);
  const Tensor all_partials = dense_shape(DType::f32, op.q.rows, heads * chunks * partial_floats);
  for (const RowRun run :
       recorder.split_rows({op.q, op.out, op.slot_mapping, op.beam_indirection, all_partials}, op.group)) {
    const int64_t blocks = run.count / op.group * ceil_div(op.group, tiling.rows);
    recorder.dispatch(
        cached_attention_shader,
        {.bindings = {.q = run.of(op.q),
                      .keys = cache.keys(op.layer),
                      .values = cache.values(op.layer),
                      .slot_mapping = run.of(op.slot_mapping),
                      .beam_indirection = run.of(op.beam_indirection),
                      .result = run.of(op.out),
                      .partials =
                          recorder.workspace(Workspace::first, DType::f32, run.count * heads * chunks, partial_floats),
                      .counters = recorder.workspace(Workspace::counters, DType::i32, 1, blocks * heads)},
         .constants = {.rows = tiling.rows, .passes = tiling.passes, .chunks = chunks},
         .parameters = {.group = op.group, .heads = heads, .positions = cache.shape.positions, .scale = op.scale}},
        {blocks * heads * chunks, tiling.threads});
  }
}

void record(Recorder& recorder, const AttentionScores& op) {
  const auto& cache = static_cast<const PlanarCache&>(*op.cache);
  const Tensor q = op.q.column_range(op.head * KvCacheShape::head_size, KvCacheShape::head_size);
  for (const RowRun run : recorder.split_rows({q, op.out, op.slot_mapping})) {
    recorder.dispatch(attention_scores_shader,
                      {.bindings = {.q = run.of(q),
                                    .keys = cache.keys(op.layer),
                                    .slot_mapping = run.of(op.slot_mapping),
                                    .result = run.of(op.out)},
                       .parameters = {.rows = run.count,
                                      .columns = op.out.cols,
                                      .head = op.head,
                                      .heads = cache.shape.heads,
                                      .positions = cache.shape.positions,
                                      .scale = op.scale}},
                      recorder.grid_for(run.count * op.out.cols));
  }
}

}  // namespace pinna::vulkan
