// Attention, CachedAttention and AttentionScores. The tensor cores take aligned f16 heads of 64 with a scale above 0.
#include <algorithm>

#include "backends/cuda/plan.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

constexpr int64_t head_bytes = head_size * size_of(DType::f16);
constexpr int64_t general_cached_threads = CachedAttentionArguments::general_threads;

bool is_aligned_halves(const Tensor& tensor) { return tensor.type == DType::f16 && is_aligned(tensor); }

bool suits_tensor_cores(const Plan& plan, const Tensor& q, float scale) {
  return plan.precision != Precision::exact && is_aligned_halves(q) && scale > 0;
}

Extent attention_grid(const Attention& op, int64_t block_queries) {
  return {op.batches * ceil_div(op.q.rows / op.batches, block_queries), op.heads};
}

// The fewest warpgroups in a block with which the busiest multiprocessor is done soonest.
int64_t best_warpgroups(const Gpu& gpu, const Attention& op) {
  const auto cost = [&](int64_t warpgroups) {
    const Extent grid = attention_grid(op, warpgroups * warpgroup_rows);
    return ceil_div(grid.x * grid.y, gpu.multiprocessors) * (warpgroups + 1);
  };
  int64_t best = 1;
  for (int64_t count = 2; count <= HopperAttentionArguments::max_warpgroups; ++count) {
    if (cost(count) < cost(best)) best = count;
  }
  return best;
}

void add_hopper_attention(Plan& plan, const Attention& op, const AttentionArguments& shape) {
  using Arguments = HopperAttentionArguments;
  constexpr int64_t barrier_bytes = 2 * Arguments::stages * sizeof(uint64_t);
  constexpr int64_t tile_bytes = 2 * Arguments::stages * Arguments::tile_keys * head_bytes;
  const int64_t warpgroups = best_warpgroups(plan.gpu, op);
  const auto map = [&](const View& view) {
    return map_tiles(plan.gpu, view, op.batches, shape.keys, op.q.cols, {Arguments::tile_keys});
  };
  const Extent grid{ceil_div(shape.queries, warpgroups * warpgroup_rows), op.heads, op.batches};
  plan.launch({"attention_hopper", "attention_hopper"},
              {grid, {warpgroups * warpgroup_size}, tile_bytes + barrier_bytes},
              Arguments{map(shape.k), map(shape.v), shape});
}

void add_split_attention(Plan& plan, const CachedAttention& op, const CachedAttentionArguments& attention) {
  using Arguments = SplitAttentionArguments;
  const KernelName name{"cached_attention_mma", "cached_attention_mma"};
  const int64_t chunks = ceil_div(op.cache->shape.positions, Arguments::chunk_keys);
  const int64_t row_tiles = op.q.rows / op.group * ceil_div(op.group, Arguments::tile_rows);
  const int64_t teams = row_tiles * op.cache->shape.heads;
  const int64_t warps = std::min<int64_t>(chunks, Arguments::max_parts);
  // Meeting costs about as much as a second chunk for each warp.
  const int64_t useful_splits =
      chunks <= 2 * warps ? 1 : std::min<int64_t>(ceil_div(chunks, warps), Arguments::max_parts);
  const int64_t splits = std::clamp<int64_t>(2 * plan.gpu.multiprocessors / teams, 1, useful_splits);
  const int64_t team_floats = splits * std::min<int64_t>(op.group, Arguments::tile_rows) * Arguments::part_floats;

  Arguments arguments{.attention = attention, .settled = !plan.is_being_written(op.cache.get())};
  LaunchShape shape{{splits, op.cache->shape.heads, row_tiles}, {warps * warp_size}, warps * Arguments::chunk_bytes};
  if (splits > 1 && plan.gpu.kernel(name).overlaps) {
    shape.cluster = splits;
    shape.shared_bytes += sizeof(uint64_t) + team_floats * size_of(DType::f32);
  } else if (splits > 1) {
    arguments.parts =
        static_cast<float*>(pointer_to(plan.workspace(Workspace::result, DType::f32, teams, team_floats)));
    arguments.tickets = static_cast<uint32_t*>(pointer_to(plan.workspace(Workspace::tickets, DType::i32, teams, 1)));
  }
  plan.early(op.slot_mapping);
  plan.early(op.beam_indirection);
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

void add_op(Plan& plan, const Attention& op) {
  using Arguments = AttentionArguments;
  const int32_t queries = narrow(op.q.rows / op.batches);
  const int32_t keys = narrow(op.k.rows / op.batches);
  narrow(int64_t{queries} + keys);
  const Arguments arguments{view_of(op.q),
                            view_of(op.k),
                            view_of(op.v),
                            view_of(op.out),
                            queries,
                            keys,
                            narrow(op.q.cols / op.heads),
                            op.causal ? keys - queries : keys,
                            op.scale};
  if (!suits_tensor_cores(plan, op.q, op.scale) || arguments.size != head_size || !is_aligned(op.k) ||
      !is_aligned(op.v) || !is_aligned_halves(op.out)) {
    plan.launch({"attention", "attention"},
                {attention_grid(op, Arguments::general_queries),
                 {Arguments::general_threads},
                 3 * sizeof(Arguments::GeneralTile)},
                arguments);
  } else if (plan.gpu.set == KernelSet::hopper && !op.causal && op.batches <= max_grid_height) {
    add_hopper_attention(plan, op, arguments);
  } else {
    plan.launch({"attention_mma", "attention_mma"},
                {attention_grid(op, Arguments::mma_queries), {Arguments::mma_queries}}, arguments);
  }
}

void add_op(Plan& plan, const CachedAttention& op) {
  CachedAttentionArguments arguments = cache_arguments(op);
  arguments.beam_indirection = table_of<int32_t>(op.beam_indirection);
  arguments.group = narrow(op.group);
  if (suits_tensor_cores(plan, op.q, op.scale) && arguments.cache.type == Element::f16 && is_aligned_halves(op.out)) {
    return add_split_attention(plan, op, arguments);
  }
  plan.launch({"cached_attention", "cached_attention"}, {{op.q.rows, op.cache->shape.heads}, {general_cached_threads}},
              arguments);
}

void add_op(Plan& plan, const AttentionScores& op) {
  plan.launch({"cached_attention", "attention_scores"}, {{op.q.rows}, {general_cached_threads}},
              ScoresArguments{cache_arguments(op), narrow(op.head), narrow(op.out.cols)});
}

}  // namespace pinna::cuda
