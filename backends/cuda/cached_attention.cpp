// Launches CachedAttention and AttentionScores. The tensor-core kernel takes aligned f16 queries and a scale above 0.
// Everything else, and all of `exact`, runs on the f32 kernels.
#include <algorithm>

#include "backends/cuda/kernels/shared_memory.h"
#include "backends/cuda/plan.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

constexpr int64_t f32_cached_threads = CachedAttentionArguments::f32_threads;

// Returns how many blocks divide one head's `chunks` KV chunks among them. Without splits the grid would have
// `head_tiles` blocks of `warps` warps.
int64_t choose_kv_splits(const Gpu& gpu, int64_t chunks, int64_t warps, int64_t head_tiles) {
  const SplitKvTuning& tuning = gpu.tuning.split_kv;
  if (chunks <= tuning.max_unsplit_chunks_per_warp * warps) return 1;
  const int64_t useful = std::min<int64_t>(ceil_div(chunks, warps), SplitKvArguments::max_partials);
  return std::clamp<int64_t>(tuning.blocks_per_sm * gpu.multiprocessors / head_tiles, 1, useful);
}

void add_split_kv_attention(Plan& plan, const CachedAttention& op, const CachedAttentionArguments& attention) {
  using Arguments = SplitKvArguments;
  const KernelName name{"cached_attention_mma", "cached_attention_mma"};
  const int64_t chunks = ceil_div(op.cache->shape.positions, Arguments::chunk_keys);
  const int64_t row_tiles = op.q.rows / op.group * ceil_div(op.group, Arguments::tile_rows);
  const int64_t head_tiles = row_tiles * op.cache->shape.heads;
  const int64_t warps = std::min<int64_t>(chunks, Arguments::max_partials);
  const int64_t splits = choose_kv_splits(plan.gpu, chunks, warps, head_tiles);
  const int64_t floats_per_head_tile =
      splits * std::min<int64_t>(op.group, Arguments::tile_rows) * Arguments::partial_floats;
  const SplitKvMemory<int64_t> memory{.start = 0, .warps = static_cast<unsigned>(warps)};

  Arguments arguments{.attention = attention, .cache_is_constant = !plan.is_being_written(op.cache.get())};
  LaunchShape shape{.grid = {splits, op.cache->shape.heads, row_tiles},
                    .block = {warps * warp_size},
                    .shared_bytes = memory.chunks_end()};
  if (splits > 1 && plan.gpu.kernel(name).has_hopper_features) {
    shape.cluster = splits;
    shape.shared_bytes = memory.cluster_partials() + floats_per_head_tile * size_of(DType::f32);
  } else if (splits > 1) {
    const Tensor partials = plan.workspace(WorkspaceKind::result, DType::f32, head_tiles, floats_per_head_tile);
    const Tensor counters = plan.workspace(WorkspaceKind::arrival_counters, DType::i32, head_tiles, 1);
    arguments.partials = static_cast<float*>(pointer_to(partials));
    arguments.arrival_counters = static_cast<uint32_t*>(pointer_to(counters));
  }
  plan.read_before_wait(op.slot_mapping);
  plan.read_before_wait(op.beam_indirection);
  plan.launch(name, shape, arguments);
}

template <class CacheReader>
CachedAttentionArguments cache_arguments(const CacheReader& op) {
  return {.q = view_of(op.q),
          .cache = on_gpu(*op.cache).from_layer(op.layer),
          .slot_mapping = table_of<KvSlot>(op.slot_mapping),
          .out = view_of(op.out),
          .scale = op.scale};
}

}  // namespace

void add_op(Plan& plan, const CachedAttention& op) {
  CachedAttentionArguments arguments = cache_arguments(op);
  arguments.beam_indirection = table_of<int32_t>(op.beam_indirection);
  arguments.group = narrow(op.group);
  if (plan.precision != Precision::exact && is_aligned_halves(op.q) && op.scale > 0 &&
      arguments.cache.type == Element::f16 && is_aligned_halves(op.out)) {
    return add_split_kv_attention(plan, op, arguments);
  }
  plan.launch({"cached_attention", "cached_attention"}, {{op.q.rows, op.cache->shape.heads}, {f32_cached_threads}},
              arguments);
}

void add_op(Plan& plan, const AttentionScores& op) {
  plan.launch({"cached_attention", "attention_scores"}, {{op.q.rows}, {f32_cached_threads}},
              ScoresArguments{cache_arguments(op), narrow(op.head), narrow(op.out.cols)});
}

}  // namespace pinna::cuda
