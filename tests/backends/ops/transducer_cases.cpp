// Cases for LstmCell and TransducerStep.
#include <cmath>

#include "backends/ops/reference.h"
#include "backends/ops/suite.h"
#include "compute/transducer_state.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr int32_t node_count = 4;
constexpr int32_t most_emissions = 8;

void add_lstm_cell(Case& test, int64_t rows, int64_t width, double spread) {
  const Tensor state = test.random(DType::f32, rows, 2 * width, {}, test.any_layout());
  const LstmCell op{.gates = test.random(DType::f32, rows, 4 * width, {.spread = spread}, test.any_layout()),
                    .active = Case::table(rows, 1),
                    .cell = state.column_range(0, width),
                    .hidden = state.column_range(width, width)};
  for (int64_t row = 0; row < rows; ++row) {
    const bool active = row % 3 != 1;
    record<int32_t>(op.active, row) = active ? 1 : 0;
    if (!active) fill_row(op.gates, row, not_a_number);
  }
  test.add(op);
}

// Multiples of 1/16 add up exactly, so every device sees the same ties, and ties are common.
float on_coarse_grid(Case& test, double least, double most) {
  return static_cast<float>(std::round(test.uniform(least, most) * 16) / 16);
}

void add_automaton(Case& test, int32_t tokens, TransducerStep& op) {
  op.nodes = Case::poisoned(DType::i32, node_count, words_of<Node>);
  std::vector<Edge> edges;
  for (int32_t node = 0; node < node_count; ++node) {
    const auto first = static_cast<int32_t>(edges.size());
    const int32_t spacing = std::max(2, tokens / (node == 0 ? 600 : 5));
    for (int32_t token = 0; token < tokens && node != node_count - 1; token += test.between(1, 2 * spacing)) {
      if (token != op.blank) edges.push_back({token, test.between(0, node_count - 1), on_coarse_grid(test, 0, 4)});
    }
    const auto count = static_cast<int32_t>(edges.size()) - first;
    record<Node>(op.nodes, node) = {first, count, 0, node == 0 ? 0 : on_coarse_grid(test, -1, 0)};
  }
  op.edges = Case::poisoned(DType::i32, std::ssize(edges), words_of<Edge>);
  for (int64_t index = 0; index < op.edges.rows; ++index) record<Edge>(op.edges, index) = edges[index];
}

TransducerStep random_step(Case& test, int64_t rows, int32_t tokens, const std::vector<int32_t>& durations) {
  const int64_t emission_words = most_emissions * words_of<Emission>;
  const Tensor table = Case::table(rows, words_of<TransducerRow> + emission_words);
  TransducerStep op{.logits = Case::poisoned(DType::f32, rows, tokens + std::ssize(durations), test.any_layout()),
                    .blank = test.pick({0, tokens - 1}),
                    .max_symbols = 3,
                    .rows = table.column_range(0, words_of<TransducerRow>),
                    .emissions = table.column_range(words_of<TransducerRow>, emission_words)};
  if (!durations.empty()) op.durations = Case::table(1, std::ssize(durations));
  for (int64_t index = 0; index < op.durations.cols; ++index) set(op.durations, 0, index, durations[index]);
  add_automaton(test, tokens, op);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < op.logits.cols; ++col) set(op.logits, row, col, on_coarse_grid(test, -8, 8));
    if (test.one_in(3)) set(op.logits, row, op.blank, 8.5);
    const int32_t frame = test.between(0, 900);
    record<TransducerRow>(op.rows, row) = {.frame = frame,
                                           .end_frame = frame + (row % 5 == 3 ? -test.between(0, 1) : 6),
                                           .token = 1,
                                           .emitted = test.between(0, 1),
                                           .symbols = test.between(0, 2),
                                           .node = test.between(no_node, node_count - 1),
                                           .emission_count = test.between(0, 3),
                                           .score = on_coarse_grid(test, -3, 0)};
  }
  return op;
}

void add_extreme_step(Case& test) {
  const TransducerStep op = random_step(test, 3, 1025, {0, 1, 2, 4});
  fill_row(op.logits, 0, not_a_number);
  set(op.logits, 1, 7, not_a_number);
  for (int64_t col = 1; col < op.logits.cols; col += 2) set(op.logits, 2, col, -infinity);
  test.add(op);
}

}  // namespace

void run_transducer_cases(Suite& suite) {
  for (const int64_t rows : {1, 33}) {
    for (const int64_t width : {5, 640}) {
      suite.run(concat("transducer lstm ", rows, "x", width), [&](Case& test) { add_lstm_cell(test, rows, width, 4); });
    }
    for (const int32_t tokens : {9, 1025, 8193}) {
      suite.run(concat("transducer step ", rows, "x", tokens),
                [&](Case& test) { test.add(random_step(test, rows, tokens, {})); });
      suite.run(concat("transducer steps with durations ", rows, "x", tokens), [&](Case& test) {
        test.add(random_step(test, rows, tokens, {0, 1, 2, 3, 8}));
        test.runs = 4;
      });
    }
  }
  suite.run("transducer lstm saturated", [](Case& test) { add_lstm_cell(test, 2, 64, 200); });
  suite.run("transducer step extremes", add_extreme_step);
}

}  // namespace pinna::test
