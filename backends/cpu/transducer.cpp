// LstmCell and TransducerStep. A tile is a row or a few. Both ops are small beside the GEMVs between them, and are
// bound by their exponentials.
#include <cmath>

#include "backends/cpu/plan.h"
#include "backends/cpu/softmax.h"
#include "compute/transducer_state.h"

namespace pinna::cpu {
namespace {

// `gates` is scratch for one row's activated gates.
void lstm_cell_row(const RowKernels& kernels, const LstmCell& op, int64_t row, float* gates) {
  if (*row_of<int32_t>(op.active, row) == 0) return;
  const int64_t width = op.cell.cols;
  const auto activate = [&](FloatPointer x, Activation form, float* out) {
    kernels.activate(x, {}, form, {}, floats_at(out), width);
    return out;
  };
  const auto gate = [&](int64_t index, Activation form) {
    return activate(floats_at(op.gates, row, index * width), form, gates + index * width);
  };
  const float* input = gate(0, Activation::sigmoid);
  const float* forget = gate(1, Activation::sigmoid);
  const float* candidate = gate(2, Activation::tanh);
  const float* output = gate(3, Activation::sigmoid);
  float* cell = row_of<float>(op.cell, row);
  for (int64_t i = 0; i < width; ++i) cell[i] = forget[i] * cell[i] + input[i] * candidate[i];
  float* hidden = activate(floats_at(cell), Activation::tanh, row_of<float>(op.hidden, row));
  for (int64_t i = 0; i < width; ++i) hidden[i] *= output[i];
}

// Returns the index of the highest value, or `otherwise` if none is above minus infinity.
int32_t arg_max(const float* values, int64_t count, int32_t otherwise) {
  float highest = -INFINITY;
  int32_t best = otherwise;
  for (int32_t index = 0; index < count; ++index) {
    if (values[index] > highest) {
      highest = values[index];
      best = index;
    }
  }
  return best;
}

int32_t biased_token(const RuleTables& automaton, int32_t node, const float* logits, int32_t best) {
  const auto rank_of = [&](int32_t token) { return logits[token] + automaton.follow(node, token).bias; };
  float best_rank = rank_of(best);
  for (const int32_t from : {node, automaton.nodes[node].fallback}) {
    const Node& source = automaton.nodes[from];
    for (const Edge& edge : std::span(automaton.edges + source.first_edge, source.edge_count)) {
      const float rank = rank_of(edge.token);
      if (rank > best_rank || (rank == best_rank && edge.token < best)) {
        best_rank = rank;
        best = edge.token;
      }
    }
  }
  return best;
}

void transducer_step_row(const RowKernels& kernels, const TransducerStep& op, int64_t index) {
  TransducerRow& row = *row_of<TransducerRow>(op.rows, index);
  if (row.frame >= row.end_frame) {
    row.emitted = 0;
    return;
  }
  const RuleTables automaton{.nodes = row_of<Node>(op.nodes, 0), .edges = row_of<Edge>(op.edges, 0)};
  float* logits = row_of<float>(op.logits, index);
  const int64_t tokens = op.logits.cols - op.durations.cols;
  int32_t token = arg_max(logits, tokens, op.blank);
  if (token != op.blank && row.node != no_node) token = biased_token(automaton, row.node, logits, token);
  const int32_t duration =
      op.durations ? row_of<int32_t>(op.durations, 0)[arg_max(logits + tokens, op.durations.cols, 0)] : 0;
  const float logprob = log_sum_exp(kernels, floats_at(logits), tokens).logprob(logits[token]);
  take_transducer_token(automaton, op.blank, op.max_symbols, token, duration, logprob, row,
                        row_of<Emission>(op.emissions, index));
}

}  // namespace

void add_op(Plan& plan, const LstmCell& op) {
  const auto gates = plan.thread_array<float>(op.gates.cols);
  plan.for_each_row(op.gates.rows, op.gates.cols,
                    [gates, &op, &kernels = plan.row_kernels](int64_t row, const Scratch& scratch) {
                      lstm_cell_row(kernels, op, row, scratch[gates]);
                    });
}

void add_op(Plan& plan, const TransducerStep& op) {
  plan.for_each_row(op.logits.rows, op.logits.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    transducer_step_row(kernels, op, row);
  });
}

}  // namespace pinna::cpu
