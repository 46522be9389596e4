// The LstmCell and TransducerStep ops. A thread of lstm_cell takes one element, and a block of transducer_step takes
// one row. Latency bounds both.
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/log_sum.cuh"
#include "backends/cuda/kernels/sort_key.cuh"
#include "backends/cuda/kernels/transducer_arguments.h"

namespace pinna::cuda {
namespace {

using Arguments = TransducerStepArguments;

// Returns the id of the best key in the block, or `otherwise` if no thread has one.
PINNA_INLINE int best_id(uint64_t own, int otherwise) {
  const uint64_t best = reduce_block(own, Max{}, no_key);
  return best == no_key ? otherwise : id_of(best);
}

// Returns the best of the token and of those that have an edge from the node or from its fallback.
PINNA_INLINE int best_biased_token(const Arguments& op, const float* logits, int from, int token) {
  const auto key_of = [&](int id) { return candidate_key(logits[id] + op.automaton.follow(from, id).bias, id); };
  const Node node = op.automaton.nodes[from];
  const Node fallback = op.automaton.nodes[node.fallback];
  uint64_t own = threadIdx.x == blockDim.x - 1 ? key_of(token) : no_key;
  for (int i = threadIdx.x; i < node.edge_count + fallback.edge_count; i += blockDim.x) {
    const int edge = i < node.edge_count ? node.first_edge + i : fallback.first_edge + i - node.edge_count;
    own = Max{}(own, key_of(op.automaton.edges[edge].token));
  }
  return best_id(own, token);
}

// The whole warp calls this, and each lane gets the duration in frames.
PINNA_INLINE int best_duration(const Arguments& op, const float* logits) {
  if (op.duration_count == 0) return 0;
  uint64_t own = no_key;
  for (int i = lane_index(); i < op.duration_count; i += warp_size) own = Max{}(own, candidate_key(logits[i], i));
  const uint64_t best = reduce_lanes(own, Max{});
  return op.durations[best == no_key ? 0 : id_of(best)];
}

}  // namespace

PINNA_KERNEL(LstmCellArguments::max_block_threads) lstm_cell(const LstmCellArguments op) {
  pdl_launch_and_wait();
  const auto [row, col] = own_pack<1>(op.row_blocks);
  if (row >= op.rows || col >= op.width) return;
  const float* gates = row_of<float>(op.gates, row) + col;
  const bool is_active = *op.active[row] != 0;
  const float input = sigmoid(gates[0]) * tanhf(gates[2 * op.width]);
  const float cell = sigmoid(gates[op.width]) * row_of<float>(op.cell, row)[col] + input;
  const float hidden = sigmoid(gates[3 * op.width]) * tanhf(cell);
  if (!is_active) return;
  row_of<float>(op.cell, row)[col] = cell;
  row_of<float>(op.hidden, row)[col] = hidden;
}

// The last warp chooses the duration. It has the fewest logits to read.
PINNA_KERNEL(max_threads) transducer_step(const __grid_constant__ Arguments op) {
  pdl_launch_and_wait();
  TransducerRow row = *op.rows[blockIdx.x];
  const Row<UniformRows<Element::f32>> token_logits(op.logits, blockIdx.x);
  const float* logits = row_of<float>(op.logits, blockIdx.x);
  auto slice = slice_row<kept_packs>(token_logits, token_logits, op.tokens);
  uint64_t own = no_key;
  slice.first_pass([&] {
    slice.each([&]<int N>(int col, const Pack<N>& pack) {
#pragma unroll
      for (int i = 0; i < N; ++i) own = Max{}(own, candidate_key(pack[i], col + i));
    });
  });
  const bool is_last_warp = threadIdx.x >= blockDim.x - warp_size;
  const int duration = is_last_warp ? best_duration(op, logits + op.tokens) : 0;
  const LogSum total = log_sum_of(token_logits, op.tokens);
  int token = best_id(own, op.blank);

  const bool is_idle = row.frame >= row.end_frame;
  if (!is_idle && token != op.blank && row.node != no_node) token = best_biased_token(op, logits, row.node, token);
  if (threadIdx.x != blockDim.x - 1) return;
  if (is_idle) {
    op.rows[blockIdx.x]->emitted = 0;
    return;
  }
  take_transducer_token(op.automaton, op.blank, op.max_symbols, token, duration, log_softmax(logits[token], total), row,
                        op.emissions[blockIdx.x]);
  *op.rows[blockIdx.x] = row;
}

}  // namespace pinna::cuda
