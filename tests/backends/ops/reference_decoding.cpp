#include <algorithm>
#include <cmath>

#include "backends/ops/reference.h"
#include "compute/transducer_state.h"

namespace pinna::test {
namespace {

constexpr float minus_infinity = -std::numeric_limits<float>::infinity();
constexpr Value unspecified{.kind = Value::Kind::unspecified};

Value field(int32_t value) { return {static_cast<double>(value)}; }
Value field(double value) { return {value, 1 + std::abs(value), 0, Value::Kind::float_bits}; }

// Returns the expected words of a DecodeRow. Once a row is idle, the fields that describe its next input may hold
// anything, since the host does not read them.
Row fields_of(const DecodeRow& row) {
  const auto live = [&](auto value) { return row.self.slot == no_slot ? unspecified : field(value); };
  return share({field(row.self.slot), live(row.self.position), field(row.cross.slot), field(row.cross.position),
                live(row.token), field(row.last_position), field(row.step), live(row.phase), live(row.node),
                live(row.last_timestamp), field(row.max_timestamp), field(row.endings_left), field(row.score),
                field(row.temperature), field(static_cast<int32_t>(row.seed)), unspecified});
}

Write write_choice(const Tensor& choices, int64_t row, int32_t step, const Choice& choice) {
  const Row fields = share({field(choice.token), field(choice.logprob), field(choice.parent), field(choice.end_logprob),
                            field(choice.end_score)});
  return {"choices", choices, row, fields, step * words_of<Choice>};
}

const Edge* find_edge(const Rules& rules, int32_t node_index, int32_t token) {
  const Node& node = record<Node>(rules.nodes, node_index);
  for (int32_t index = node.first_edge; index < node.first_edge + node.edge_count; ++index) {
    if (record<Edge>(rules.edges, index).token == token) return &record<Edge>(rules.edges, index);
  }
  return nullptr;
}

// Returns the edge that a token takes, with the node's back-off penalty added to its bias. A token that the automaton
// forbids gets a bias of minus infinity.
Edge follow(const Rules& rules, int32_t node_index, int32_t token) {
  if (node_index == no_node) return {token, no_node, 0};
  const Node& node = record<Node>(rules.nodes, node_index);
  const Edge* edge = find_edge(rules, node_index, token);
  if (edge == nullptr && node.fallback == no_node) return {token, no_node, minus_infinity};
  if (edge == nullptr) edge = find_edge(rules, node.fallback, token);
  return edge != nullptr ? Edge{token, edge->next, edge->bias + node.backoff_penalty}
                         : Edge{token, node.fallback, node.backoff_penalty};
}

void apply_suppression_mask(const Rules& rules, const DecodeRow& row, std::vector<double>& logits) {
  for (int32_t id = 0; id < std::ssize(logits); ++id) {
    const uint32_t word = record<uint32_t>(rules.phases, row.phase, words_of<Phase> + id / 32);
    if ((word >> (id % 32) & 1U) != 0) logits[id] = -infinity;
  }
}

void apply_timestamp_rule(const TimestampRule& rule, const Phase& phase, const DecodeRow& row,
                          std::vector<double>& logits) {
  for (int32_t id = rule.first_token; id < std::ssize(logits); ++id) {
    if (id < row.last_timestamp + phase.min_advance || id > row.max_timestamp) logits[id] = -infinity;
  }
  const auto timestamps = logits.begin() + std::min<int64_t>(rule.first_token, std::ssize(logits));
  if (log_sum_exp({timestamps, logits.end()}) > *std::max_element(logits.begin(), timestamps)) {
    std::fill(logits.begin(), timestamps, -infinity);
  }
}

std::vector<Value> best_candidates(const ProcessLogits& op, const DecodeRow& row, std::vector<double> logits) {
  apply_suppression_mask(op.rules, row, logits);
  if (op.rules.timestamps) {
    apply_timestamp_rule(*op.rules.timestamps, record<Phase>(op.rules.phases, row.phase), row, logits);
  }
  std::vector<std::pair<double, int32_t>> ranking;  // Ranks are negated, so that the best token sorts first.
  for (int32_t id = 0; id < std::ssize(logits); ++id) {
    double rank = logits[id] + follow(op.rules, row.node, id).bias;
    if (row.temperature > 0) {
      rank = rank / row.temperature - std::log(-std::log(double{uniform_draw(row.seed, row.self.position, id)}));
    }
    if (rank > -infinity) ranking.emplace_back(-rank, id);
  }
  std::ranges::sort(ranking);

  const double total = log_sum_exp(logits);
  std::vector<Value> fields;
  for (int64_t index = 0; index < op.candidates.cols / words_of<Candidate>; ++index) {
    if (index >= std::ssize(ranking)) {
      fields.insert(fields.end(), {field(no_token), field(-infinity), field(0.0)});
      continue;
    }
    const int32_t id = ranking[index].second;
    fields.insert(fields.end(), {field(id), field(logits[id] - total), field(follow(op.rules, row.node, id).bias)});
    fields[fields.size() - 2].magnitude += std::abs(total);
  }
  return fields;
}

void advance(const Rules& rules, DecodeRow& row, int32_t token) {
  const Phase& phase = record<Phase>(rules.phases, row.phase);
  const bool is_timestamp = rules.timestamps && token >= rules.timestamps->first_token;
  row.token = token;
  row.self.position += 1;
  row.phase = is_timestamp ? phase.after_timestamp : phase.after_other;
  if (is_timestamp) row.last_timestamp = token;
  row.node = follow(rules, row.node, token).next;
}

struct Continuation {
  float total;
  int32_t parent;
  Candidate candidate;
};

// Scans a group's candidates from the best down. Records end tokens in `choices`, and returns the tokens that it keeps.
std::vector<Continuation> scan_beams(const BeamSelect& op, int64_t first, std::vector<Choice>& choices) {
  std::vector<Continuation> all;
  for (int32_t beam = 0; beam < op.beams; ++beam) {
    for (int64_t index = 0; index <= op.beams; ++index) {
      const Candidate& candidate = record<Candidate>(op.candidates, first + beam, index);
      const float total = record<DecodeRow>(op.rows, first + beam).score + candidate.logprob + candidate.bias;
      if (total > minus_infinity) all.push_back({total, beam, candidate});
    }
  }
  std::ranges::stable_sort(all, std::greater{}, &Continuation::total);
  std::vector<Continuation> kept;
  for (const Continuation& next : all) {
    if (std::ssize(kept) == op.beams) break;
    if (next.candidate.token != op.rules.end_token) {
      kept.push_back(next);
      continue;
    }
    choices[next.parent].end_logprob = next.candidate.logprob;
    choices[next.parent].end_score = next.total;
  }
  return kept;
}

void select_beams(const BeamSelect& op, int64_t first, Writes& writes) {
  std::vector<Choice> choices(op.beams, {.end_logprob = minus_infinity, .end_score = minus_infinity});
  std::vector<Continuation> kept = scan_beams(op, first, choices);
  const auto endings = std::ranges::count_if(choices, [](const Choice& at) { return at.end_score > minus_infinity; });
  const DecodeRow& leader = record<DecodeRow>(op.rows, first);
  const bool done = leader.endings_left <= endings || kept.empty() || leader.self.position >= leader.last_position;
  kept.resize(op.beams, {minus_infinity, 0, {op.rules.end_token, minus_infinity, 0}});

  for (int64_t beam = 0; beam < op.beams; ++beam) {
    const auto& [total, parent, candidate] = kept[beam];
    const DecodeRow& before = record<DecodeRow>(op.rows, first + beam);
    DecodeRow row = record<DecodeRow>(op.rows, first + parent);
    if (candidate.token == op.rules.end_token) {
      row.token = candidate.token;
      row.self.position += 1;
    } else {
      advance(op.rules, row, candidate.token);
    }
    row.self.slot = before.self.slot;
    row.seed = before.seed;
    row.score = total;
    row.step += 1;
    row.endings_left -= static_cast<int32_t>(endings);
    if (done) go_idle(row);

    std::vector<Value> beam_indirection;
    for (int32_t position = 0; position <= leader.self.position; ++position) {
      beam_indirection.push_back(done ? unspecified
                                      : field(record<int32_t>(op.beam_indirection, first + parent, position)));
    }
    const Choice choice{candidate.token, candidate.logprob, parent, choices[beam].end_logprob, choices[beam].end_score};
    writes.push_back({"rows", op.rows, first + beam, fields_of(row)});
    writes.push_back({"beam_indirection", op.beam_indirection, first + beam, share(std::move(beam_indirection))});
    writes.push_back(write_choice(op.choices, first + beam, before.step, choice));
  }
}

// Returns the first index of the highest value, or `otherwise` if none is above minus infinity.
int32_t arg_max(const std::vector<double>& values, int32_t otherwise) {
  int32_t best = -1;
  for (int32_t index = 0; index < std::ssize(values); ++index) {
    if (values[index] > (best < 0 ? -infinity : values[best])) best = index;
  }
  return best < 0 ? otherwise : best;
}

int32_t transducer_token(const TransducerStep& op, int32_t node, std::vector<double> ranks) {
  const int32_t best = arg_max(ranks, op.blank);
  if (best == op.blank || node == no_node) return best;
  const Rules rules{.nodes = op.nodes, .edges = op.edges};
  for (int32_t id = 0; id < std::ssize(ranks); ++id) {
    const bool has_edge =
        find_edge(rules, node, id) != nullptr || find_edge(rules, record<Node>(op.nodes, node).fallback, id) != nullptr;
    ranks[id] = id == best || has_edge ? ranks[id] + follow(rules, node, id).bias : -infinity;
  }
  return arg_max(ranks, best);
}

}  // namespace

Writes reference(const Embed& op) {
  const auto& table = static_cast<const HostWeights&>(*op.table);
  Writes writes;
  for (int64_t row = 0; row < op.out.rows; ++row) {
    const KvSlot place = record<KvSlot>(op.slot_mapping, row);
    std::vector<Value> out(op.out.cols);
    if (place.slot != no_slot) {
      const std::vector<double> position = read_row(op.positions, place.position);
      const float* token = &table.floats[record<int32_t>(op.tokens, row) * op.out.cols];
      const double largest = std::abs(
          *std::max_element(token, token + op.out.cols, [](float a, float b) { return std::abs(a) < std::abs(b); }));
      for (size_t col = 0; col < out.size(); ++col) {
        out[col] = {token[col] + position[col], largest + std::abs(position[col])};
      }
    }
    writes.push_back({"out", op.out, row, share(std::move(out))});
  }
  return writes;
}

Writes reference(const ProcessLogits& op) {
  Writes writes;
  const Row anything = share(std::vector(op.logits.cols, unspecified));
  for (int64_t index = 0; index < op.rows.rows; ++index) {
    const DecodeRow& row = record<DecodeRow>(op.rows, index);
    if (row.self.slot == no_slot) continue;
    writes.push_back({"candidates", op.candidates, index, share(best_candidates(op, row, read_row(op.logits, index)))});
    writes.push_back({"logits", op.logits, index, anything});
  }
  return writes;
}

Writes reference(const AppendToken& op) {
  Writes writes;
  for (int64_t index = 0; index < op.rows.rows; ++index) {
    DecodeRow row = record<DecodeRow>(op.rows, index);
    if (row.self.slot == no_slot) continue;
    const auto [token, logprob, bias] = record<Candidate>(op.candidates, index);
    writes.push_back(write_choice(op.choices, index, row.step, {token, logprob, 0, minus_infinity, minus_infinity}));
    row.step += 1;
    row.score += logprob + bias;
    if (token == op.rules.end_token || token == no_token || row.self.position >= row.last_position) {
      go_idle(row);
    } else {
      advance(op.rules, row, token);
    }
    writes.push_back({"rows", op.rows, index, fields_of(row)});
  }
  return writes;
}

Writes reference(const BeamSelect& op) {
  Writes writes;
  for (int64_t first = 0; first < op.rows.rows; first += op.beams) {
    if (record<DecodeRow>(op.rows, first).self.slot != no_slot) select_beams(op, first, writes);
  }
  return writes;
}

Writes reference(const GatherLogprobs& op) {
  Writes writes;
  for (int64_t row = 0; row < op.out.rows; ++row) {
    const std::vector<double> logits = read_row(op.logits, row);
    const double total = log_sum_exp(logits);
    std::vector<Value> out;
    for (int64_t index = 0; index < op.ids.cols; ++index) {
      const double logit = logits[record<int32_t>(op.ids, row, index)];
      out.push_back({logit - total, 1 + std::abs(logit) + std::abs(total)});
    }
    writes.push_back({"out", op.out, row, share(std::move(out))});
  }
  return writes;
}

Writes reference(const LstmCell& op) {
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const int64_t width = op.cell.cols;
  Writes writes;
  for (int64_t row = 0; row < op.gates.rows; ++row) {
    if (record<int32_t>(op.active, row) == 0) continue;
    const std::vector<double> gates = read_row(op.gates, row);
    const std::vector<double> before = read_row(op.cell, row);
    std::vector<Value> cell(width);
    std::vector<Value> hidden(width);
    for (int64_t i = 0; i < width; ++i) {
      const double value = sigmoid(gates[width + i]) * before[i] + sigmoid(gates[i]) * std::tanh(gates[2 * width + i]);
      cell[i] = {value, 1 + std::abs(before[i])};
      hidden[i] = {sigmoid(gates[3 * width + i]) * std::tanh(value), 1 + std::abs(before[i])};
    }
    writes.push_back({"cell", op.cell, row, share(std::move(cell))});
    writes.push_back({"hidden", op.hidden, row, share(std::move(hidden))});
  }
  return writes;
}

Writes reference(const TransducerStep& op) {
  Writes writes;
  for (int64_t index = 0; index < op.logits.rows; ++index) {
    TransducerRow row = record<TransducerRow>(op.rows, index);
    Value score = field(row.score);
    row.emitted = 0;
    if (row.frame < row.end_frame) {
      std::vector<double> logits = read_row(op.logits, index);
      const std::vector<double> duration_logits(logits.end() - op.durations.cols, logits.end());
      logits.resize(logits.size() - duration_logits.size());
      const int32_t token = transducer_token(op, row.node, logits);
      int32_t duration = op.durations ? record<int32_t>(op.durations, 0, arg_max(duration_logits, 0)) : 0;
      const bool has_nan = std::ranges::any_of(logits, [](double logit) { return std::isnan(logit); });
      const double total = has_nan ? not_a_number : log_sum_exp(logits);
      Value logprob = field(logits[token] - total);
      logprob.magnitude += std::abs(total);
      score.value += logprob.value;
      score.magnitude += logprob.magnitude;
      if (token != op.blank) {
        writes.push_back({"emissions", op.emissions, index,
                          share({field(token), field(row.frame), field(duration), logprob}),
                          row.emission_count++ * words_of<Emission>});
        row.token = token;
        row.emitted = 1;
        row.node = follow({.nodes = op.nodes, .edges = op.edges}, row.node, token).next;
        ++row.symbols;
      }
      if (token == op.blank || row.symbols >= op.max_symbols) duration = std::max(duration, 1);
      row.frame += duration;
      if (duration > 0) row.symbols = 0;
    }
    writes.push_back({"rows", op.rows, index,
                      share({field(row.frame), field(row.end_frame), field(row.token), field(row.emitted),
                             field(row.symbols), field(row.node), field(row.emission_count), score})});
  }
  return writes;
}

}  // namespace pinna::test
