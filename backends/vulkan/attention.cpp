#include "backends/vulkan/attention_tiling.h"
#include "backends/vulkan/ops.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

// The scores of relative positions pass through a workspace, which holds as many tiles as fit in this many bytes.
constexpr int64_t max_position_score_bytes = int64_t{120} << 20;

// Returns a window that shows the same keys, and whose bounds fit the kernels' 32-bit arithmetic.
AttentionWindow clamped(AttentionWindow window, int64_t keys) {
  window.chunk = std::min(window.chunk, keys);
  window.before = std::min(window.before, keys / window.chunk);
  window.after = std::min(window.after, keys / window.chunk);
  return window;
}

// Returns at least as many keys as lie between any tile's key_begin and key_end (attention.glsl).
int64_t keys_per_tile(const AttentionKernel& kernel, const AttentionTile& tile) {
  const int64_t chunk = kernel.constants.window_chunk.bits;
  const int64_t keys = kernel.parameters.keys.bits;
  if (chunk == 0) return keys;
  const int64_t chunks = int64_t{kernel.parameters.chunks_before.bits} + kernel.parameters.chunks_after.bits + 2;
  return std::min(keys, chunks * chunk + tile.queries + tile.keys);
}

void dispatch_with_positions(Recorder& recorder, const Attention& op, const AttentionTiling& tiling,
                             AttentionKernel attention, int64_t tiles) {
  const int64_t columns = round_up(keys_per_tile(attention, tiling.tile), tiling.tile.keys);
  const int64_t tile_bytes = tiling.tile.queries * columns * size_of(DType::f32);
  const int64_t most_tiles = std::clamp<int64_t>(max_position_score_bytes / tile_bytes, 1, tiles);
  // Each of a tile's workgroups loads all its queries, so there are only as many as fill the device.
  const int64_t workgroups = std::clamp<int64_t>(recorder.target.attention_workgroups() / most_tiles, 1,
                                                 ceil_div(columns + tiling.tile.queries - 1, tiling.tile.keys));
  const Tensor scores = recorder.workspace(DType::f32, most_tiles * tiling.tile.queries, columns);

  AttentionKernel scoring = attention;
  scoring.bindings.k = scoring.bindings.v = op.positions;
  scoring.bindings.position_bias = op.position_bias;
  scoring.bindings.result = scores;
  scoring.constants.scores_positions = true;
  scoring.parameters.position_workgroups = workgroups;
  attention.bindings.bias = scores;
  attention.constants.bias_by_tile = true;
  attention.parameters.bias_columns = columns;
  for (int64_t first = 0; first < tiles; first += most_tiles) {
    const int64_t count = std::min(most_tiles, tiles - first);
    scoring.parameters.first_tile = attention.parameters.first_tile = first;
    recorder.dispatch(*tiling.shader, scoring, {count * workgroups, tiling.threads});
    recorder.dispatch(*tiling.shader, attention, {count, tiling.threads});
  }
}

}  // namespace

void record(Recorder& recorder, const Attention& op) {
  const int64_t queries = op.q.rows / op.batches;
  const int64_t keys = op.k.rows / op.batches;
  const AttentionTiling tiling = choose_attention_tiling(recorder.target, op, recorder.precision);
  const AttentionWindow window = op.window ? clamped(*op.window, keys) : AttentionWindow{.chunk = 0};
  for (const RowRange sequences : recorder.split_sequences(op.batches, {op.q, op.k, op.v, op.out})) {
    AttentionKernel kernel{.bindings = {.q = sequences.times(queries).of(op.q),
                                        .k = sequences.times(keys).of(op.k),
                                        .v = sequences.times(keys).of(op.v),
                                        .result = sequences.times(queries).of(op.out),
                                        .lengths = sequences.of(op.lengths),
                                        .first_keys = sequences.of(op.first_keys),
                                        .bias = op.bias},
                           .constants = tiling.constants(),
                           .parameters = {.queries = queries,
                                          .keys = keys,
                                          .heads = op.heads,
                                          .lookahead = op.causal ? keys - queries : keys,
                                          .chunks_before = window.before,
                                          .chunks_after = window.after,
                                          .bias_columns = keys,
                                          .bias_head_rows = op.bias.rows > queries ? queries : 0,
                                          .scale = op.scale}};
    kernel.constants.window_chunk = window.chunk;
    const int64_t tiles = sequences.count * op.heads * ceil_div(queries, tiling.tile.queries);
    if (op.positions && !tiling.reads_positions) {
      dispatch_with_positions(recorder, op, tiling, kernel, tiles);
    } else {
      kernel.bindings.positions = op.positions;
      kernel.bindings.position_bias = op.position_bias;
      recorder.dispatch(*tiling.shader, kernel, {tiles, tiling.threads});
    }
  }
}

}  // namespace pinna::vulkan
