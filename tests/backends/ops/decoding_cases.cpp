// Cases for Embed, ProcessLogits, AppendToken, BeamSelect and GatherLogprobs, on random rules and on the states that
// are easy to get wrong.
#include <algorithm>
#include <cmath>

#include "backends/ops/reference.h"
#include "backends/ops/suite.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::test {
namespace {

constexpr int32_t phase_count = 4;
constexpr int32_t all_suppressed_phase = 3;
// The automaton's first nodes fall back to node 0. Two more nodes follow them, which allow only their own edges.
constexpr int32_t open_nodes = 5;
constexpr int32_t history = 48;  // The number of positions that a row can have.
constexpr int32_t most_steps = 8;

// Returns a random multiple of 1/64. Such values add up exactly, so every device sees the same ties, and ties are
// common.
float on_grid(Case& test, double least, double most) {
  return static_cast<float>(std::round(test.uniform(least, most) * 64) / 64);
}

Tensor random_phases(Case& test, int32_t vocabulary) {
  Tensor phases = Case::poisoned(DType::i32, phase_count, words_of<Phase> + round_up(ceil_div(vocabulary, 32), 4));
  for (int32_t phase = 0; phase < phase_count; ++phase) {
    fill_row(phases, phase, 0);
    record<Phase>(phases, phase) = {phase % 2, test.between(0, 2), test.between(0, 2), 0};
    for (int32_t id = 0; id < vocabulary; ++id) {
      const bool suppressed = phase == all_suppressed_phase || test.one_in(phase == 0 ? 50 : 3);
      record<uint32_t>(phases, phase, words_of<Phase> + id / 32) |= (suppressed ? 1U : 0U) << (id % 32);
    }
  }
  return phases;
}

Rules random_rules(Case& test, int32_t vocabulary) {
  const int32_t first_timestamp = vocabulary - std::min(1501, vocabulary / 3);
  Rules rules{.phases = random_phases(test, vocabulary),
              .nodes = Case::poisoned(DType::i32, open_nodes + 2, words_of<Node>),
              .timestamps = TimestampRule{first_timestamp},
              .end_token = first_timestamp - 3};
  std::vector<Edge> edges;
  for (int32_t node = 0; node < rules.nodes.rows; ++node) {
    const auto first = static_cast<int32_t>(edges.size());
    const int32_t spacing = std::max(2, vocabulary / (node == 0 ? 150 : test.pick({1, 3, 20})));
    for (int32_t token = test.between(0, spacing); token < vocabulary; token += test.between(1, 2 * spacing)) {
      edges.push_back(
          {token, test.between(0, node < open_nodes ? open_nodes - 1 : open_nodes + 1), on_grid(test, -1, 4)});
    }
    const float backoff_penalty = node == 0 ? 0 : on_grid(test, -2, 0);
    record<Node>(rules.nodes, node) = {first, static_cast<int32_t>(edges.size()) - first,
                                       node < open_nodes ? 0 : no_node, backoff_penalty};
  }
  rules.edges = Case::poisoned(DType::i32, std::ssize(edges), words_of<Edge>);
  for (int64_t index = 0; index < rules.edges.rows; ++index) record<Edge>(rules.edges, index) = edges[index];
  return rules;
}

// A random decoder state. As in a model, its tensors are column ranges of one table.
struct State {
  State(Case& test, int32_t its_vocabulary, int64_t count, int64_t candidate_count)
      : vocabulary(its_vocabulary),
        rules(random_rules(test, vocabulary)),
        candidates(Case::poisoned(DType::i32, count, candidate_count * words_of<Candidate>)) {
    const int64_t choice_words = most_steps * words_of<Choice>;
    const Tensor table =
        Case::poisoned(DType::i32, count, words_of<DecodeRow> + choice_words + history, test.any_layout());
    rows = table.column_range(0, words_of<DecodeRow>);
    choices = table.column_range(words_of<DecodeRow>, choice_words);
    beam_indirection = table.column_range(words_of<DecodeRow> + choice_words, history);
    for (int32_t index = 0; index < count; ++index) row(index) = random_row(test, index);
  }

  DecodeRow& row(int64_t index) const { return record<DecodeRow>(rows, index); }

  DecodeRow random_row(Case& test, int32_t slot) const {
    const int32_t position = test.between(0, history - most_steps);
    const int32_t last_timestamp = test.between(rules.first_timestamp() - 1, vocabulary - 1);
    return {.self = {slot, position},
            .cross = {7, 1499},
            .token = 1,
            .last_position = position + test.pick({0, 1, 2, 6, 6, 6}),
            .step = test.between(0, 3),
            .phase = test.between(0, all_suppressed_phase - 1),
            .node = test.between(no_node, open_nodes - 1),
            .last_timestamp = last_timestamp,
            .max_timestamp = test.one_in(2) ? vocabulary - 1 : test.between(last_timestamp, vocabulary - 1),
            .endings_left = test.between(1, 6),
            .score = on_grid(test, -3, 0),
            .seed = mix_bits(test.between(0, 1 << 30))};
  }

  void make_idle(int64_t index) const { row(index).self.slot = row(index).cross.slot = no_slot; }

  // In some rows the timestamps together are likelier than the best other token, and in some rows they are not.
  Tensor random_logits(Case& test) const {
    Tensor logits = Case::poisoned(DType::f32, rows.rows, vocabulary, {.gap = round_up(vocabulary, 64) - vocabulary});
    for (int64_t index = 0; index < rows.rows; ++index) {
      const double timestamp_shift = test.pick({-12, -6, 0});
      for (int32_t id = 0; id < vocabulary; ++id) {
        set(logits, index, id, on_grid(test, -8, 8) + (id >= rules.first_timestamp() ? timestamp_shift : 0));
      }
    }
    return logits;
  }

  // Writes random candidates as ProcessLogits would: with distinct tokens, and the best first.
  void draw_candidates(Case& test, int64_t index) const {
    const int64_t count = candidates.cols / words_of<Candidate>;
    const int64_t left = test.one_in(5) ? test.between(0, count) : count;
    const int64_t ending = test.between(0, 3 * count);
    const int64_t spacing = vocabulary / count;
    const int64_t rotation = test.between(0, count - 1);
    float logprob = 0;
    for (int64_t rank = 0; rank < count; ++rank) {
      int32_t token = static_cast<int32_t>((rank + rotation) % count * spacing) + test.between(1, spacing - 1);
      if (token == rules.end_token) token = 0;
      logprob -= test.pick({0.0F, 0.25F, 0.5F, 1.0F});
      record<Candidate>(candidates, index, rank) =
          rank < left
              ? Candidate{rank == ending ? rules.end_token : token, logprob, row(index).node == no_node ? 0 : 0.5F}
              : Candidate{no_token, -INFINITY, 0};
    }
  }

  int32_t vocabulary;
  Rules rules;
  Tensor candidates;
  Tensor rows;
  Tensor choices;
  Tensor beam_indirection;
};

void add_embed(Case& test, int64_t rows, int64_t width, Storage storage) {
  constexpr int64_t vocabulary = 301;
  const Tensor state = Case::table(rows, words_of<DecodeRow>);
  for (int64_t row = 0; row < rows; ++row) {
    auto& fields = record<DecodeRow>(state, row);
    fields.self = {row % 4 == 2 ? no_slot : 3, test.between(0, history - 1)};
    fields.token = row == 0 ? vocabulary - 1 : test.between(0, vocabulary - 1);
  }
  test.add(Embed{.tokens = state.column_range(offsetof(DecodeRow, token) / sizeof(int32_t), 1),
                 .slot_mapping = state.column_range(0, words_of<KvSlot>),
                 .table = test.weights(vocabulary, width, WeightUse::few_rows, storage),
                 .positions = test.random(DType::f32, history, width, {.spread = 0.05, .period = history}),
                 .out = Case::poisoned(DType::f32, rows, width, test.any_layout())});
}

void add_process_logits(Case& test, int32_t vocabulary, int64_t rows, int64_t candidate_count) {
  const State state(test, vocabulary, rows, candidate_count);
  for (int64_t index = 0; index < rows; ++index) {
    state.row(index).node = test.between(no_node, open_nodes + 1);
    state.row(index).temperature = test.pick({0.0F, 0.0F, 0.2F, 1.0F});
    if (index % 4 == 2) state.make_idle(index);
  }
  test.add(ProcessLogits{state.random_logits(test), state.rows, state.rules, state.candidates});
}

void add_process_logits_extremes(Case& test, int32_t vocabulary) {
  const State state(test, vocabulary, 7, 3);
  const Tensor logits = state.random_logits(test);
  const int32_t first_timestamp = state.rules.first_timestamp();
  fill_row(logits, 0, -infinity);
  fill_row(logits, 1, not_a_number);
  fill_row(logits, 2, 1.5);  // Every token of this row ties.
  state.row(3).phase = all_suppressed_phase;
  state.row(4).max_timestamp = first_timestamp - 1;  // No timestamp is allowed, so their NaNs must not count.
  fill_row(logits.column_range(first_timestamp, vocabulary - first_timestamp), 4, not_a_number);
  fill_row(logits.column_range(0, first_timestamp), 5, -infinity);
  for (int32_t id = 0; id < vocabulary; ++id) set(logits, 6, id, 1000 + on_grid(test, -8, 8));
  test.add(ProcessLogits{logits, state.rows, state.rules, state.candidates});
}

void add_append_token(Case& test, int64_t rows, int runs) {
  const State state(test, 60, rows, test.between(1, 3));
  for (int64_t index = 0; index < rows; ++index) {
    state.draw_candidates(test, index);
    if (index % 7 == 2) state.make_idle(index);
  }
  test.runs = runs;
  test.add(AppendToken{state.candidates, state.rows, state.rules, state.choices});
}

// Adds several steps to one executable, so that each step reads the state that the step before it left.
void add_sampled_steps(Case& test, int32_t vocabulary) {
  const State state(test, vocabulary, 4, 1);
  state.row(0).node = open_nodes;
  state.row(1).temperature = 0.6F;
  for (int step = 0; step < 3; ++step) {
    test.add(ProcessLogits{state.random_logits(test), state.rows, state.rules, state.candidates});
    test.add(AppendToken{state.candidates, state.rows, state.rules, state.choices});
  }
}

void add_beam_select(Case& test, int64_t beams, int64_t groups, int runs) {
  const State state(test, 90, groups * beams, beams + 1);
  for (int64_t index = 0; index < groups * beams; ++index) {
    const int64_t group = index / beams;
    const DecodeRow& leader = state.row(group * beams);
    DecodeRow& row = state.row(index);
    row.self.position = leader.self.position;
    row.last_position = leader.last_position;
    row.step = leader.step;
    row.endings_left = leader.endings_left;
    // A search starts with one live beam, and may end with none.
    if ((group % 5 == 1 && index % beams > 0) || group == 8) row.score = -INFINITY;
    fill_row(state.beam_indirection, index, row.self.slot);
    for (int32_t position = 0; position < row.self.position; ++position) {
      set(state.beam_indirection, index, position, test.between(group * beams, group * beams + beams - 1));
    }
    state.draw_candidates(test, index);
    if (group == 2) state.make_idle(index);
  }
  test.runs = runs;
  test.add(BeamSelect{state.candidates, state.rows, beams, state.rules, state.beam_indirection, state.choices});
}

// The rows keep their random timestamp bounds and the logits their likely timestamps, so a kernel that still applied
// the rule would choose other tokens.
void run_cases_without_timestamp_rule(Suite& suite) {
  const auto remove_rule = [](auto& op) {
    if constexpr (requires { op.rules; }) op.rules.timestamps.reset();
  };
  const auto run = [&](const std::string& name, const std::function<void(Case&)>& build) {
    suite.run(name + " without timestamps", [&](Case& test) {
      build(test);
      for (Op& op : test.ops) std::visit(remove_rule, op);
    });
  };
  for (const int32_t vocabulary : {33, 1024, 51865}) {
    run(concat("process_logits ", vocabulary), [&](Case& test) { add_process_logits(test, vocabulary, 8, 6); });
    run(concat("sampled steps ", vocabulary), [&](Case& test) { add_sampled_steps(test, vocabulary); });
  }
  run("append token", [](Case& test) { add_append_token(test, 70, 4); });
  run("beam select", [](Case& test) { add_beam_select(test, 5, 24, 4); });
}

void add_gather_logprobs(Case& test, int64_t rows, int64_t vocabulary, int64_t count) {
  const Tensor logits = test.random(DType::f32, rows, vocabulary, {.spread = 10, .mean = 90}, test.any_layout());
  const Tensor ids = Case::table(rows, count);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t index = 0; index < count; ++index) set(ids, row, index, test.between(0, vocabulary - 1));
  }
  if (vocabulary > 1) set(logits, 0, record<int32_t>(ids, 0), -infinity);
  test.add(GatherLogprobs{logits, ids, Case::poisoned(DType::f32, rows, count, test.any_layout())});
}

}  // namespace

void run_decoding_cases(Suite& suite) {
  for (const Storage storage : all_storages) {
    const std::string name = concat("embed format #", static_cast<int>(storage), " rows ");
    for (const int64_t rows : {1, 40})
      suite.run(concat(name, rows), [&](Case& test) { add_embed(test, rows, 384, storage); });
  }
  suite.run("embed width 33", [](Case& test) { add_embed(test, 5, 33, Storage::f16); });
  for (const int32_t vocabulary : {33, 1500, 51865}) {
    for (const int64_t candidates : {1, 6, max_beams + 1}) {
      for (const int64_t rows : {1, vocabulary > 1500 ? 5 : 40}) {
        suite.run(concat("process_logits ", rows, "x", vocabulary, " for ", candidates),
                  [&](Case& test) { add_process_logits(test, vocabulary, rows, candidates); });
      }
    }
    suite.run(concat("process_logits extremes ", vocabulary),
              [&](Case& test) { add_process_logits_extremes(test, vocabulary); });
    suite.run(concat("sampled steps ", vocabulary), [&](Case& test) { add_sampled_steps(test, vocabulary); });
    suite.run(concat("gather logprobs ", vocabulary),
              [&](Case& test) { add_gather_logprobs(test, 3, vocabulary, 100); });
  }
  run_cases_without_timestamp_rule(suite);
  suite.run("gather logprobs of one id", [](Case& test) { add_gather_logprobs(test, 1, 1, 1); });
  for (const int runs : {1, 4}) {
    for (const int64_t rows : {1, 70}) {
      suite.run(concat("append token rows ", rows, " runs ", runs),
                [&](Case& test) { add_append_token(test, rows, runs); });
    }
    for (const int64_t beams : {1, 2, 5, max_beams}) {
      suite.run(concat("beam select ", beams, " runs ", runs),
                [&](Case& test) { add_beam_select(test, beams, 24, runs); });
    }
  }
}

}  // namespace pinna::test
