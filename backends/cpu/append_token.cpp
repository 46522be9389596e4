// AppendToken and BeamSelect. Both update only a few records for each row, so they are scalar code that normally runs
// as a single tile.
#include <array>
#include <cmath>
#include <utility>

#include "backends/cpu/plan.h"
#include "compute/decode_rules.h"

namespace pinna::cpu {
namespace {

RuleTables tables_of(const Rules& rules) {
  return {row_of<int32_t>(rules.phases, 0), rules.phases.stride,     row_of<Node>(rules.nodes, 0),
          row_of<Edge>(rules.edges, 0),     rules.first_timestamp(), rules.end_token};
}

void append_token(const AppendToken& op, int64_t index) {
  DecodeRow& row = *row_of<DecodeRow>(op.rows, index);
  if (row.self.slot == no_slot) return;
  const Candidate& candidate = *row_of<Candidate>(op.candidates, index);
  row_of<Choice>(op.choices, index)[row.step] = {candidate.token, candidate.logprob, 0, -INFINITY, -INFINITY};
  take_candidate(tables_of(op.rules), row, candidate);
}

// The hypotheses that one step of beam search keeps for one group of beams, best first, with their total scores.
struct Selection {
  std::array<Choice, max_beams> choices;
  std::array<float, max_beams> totals;
  int64_t kept = 0;
  int32_t endings = 0;  // This many hypotheses took the end token in this step.
};

// Scans the candidates of the group whose first row is `first`, in the order that BeamSelect specifies.
Selection scan_candidates(const BeamSelect& op, int64_t first) {
  const int64_t per_row = op.beams + 1;
  const auto candidate = [&](int64_t i) { return row_of<Candidate>(op.candidates, first + i / per_row)[i % per_row]; };
  std::array<float, size_t{max_beams} * (max_beams + 1)> storage;
  const std::span totals(storage.data(), op.beams * per_row);
  for (int64_t i = 0; i < std::ssize(totals); ++i) {
    const float score = row_of<DecodeRow>(op.rows, first + i / per_row)->score;
    // std::max turns NaN into minus infinity, so that such a candidate is never selected.
    totals[i] = std::max(-INFINITY, score + candidate(i).logprob + candidate(i).bias);
  }
  Selection selection;
  selection.choices.fill({op.rules.end_token, -INFINITY, 0, -INFINITY, -INFINITY});
  selection.totals.fill(-INFINITY);
  while (selection.kept < op.beams) {
    const int64_t best = std::ranges::max_element(totals) - totals.begin();
    const float total = std::exchange(totals[best], -INFINITY);
    if (total == -INFINITY) break;
    const auto parent = static_cast<int32_t>(best / per_row);
    if (candidate(best).token == op.rules.end_token) {
      selection.choices[parent].end_logprob = candidate(best).logprob;
      selection.choices[parent].end_score = total;
      ++selection.endings;
    } else {
      Choice& choice = selection.choices[selection.kept];
      choice = {candidate(best).token, candidate(best).logprob, parent, choice.end_logprob, choice.end_score};
      selection.totals[selection.kept++] = total;
    }
  }
  return selection;
}

// Runs one step of beam search for one group. `old_indirection` is scratch for a copy of the group's beam indirection.
void select_beams(const BeamSelect& op, int64_t first, int32_t* old_indirection) {
  const DecodeRow leader = *row_of<DecodeRow>(op.rows, first);
  if (leader.self.slot == no_slot) return;
  const Selection selection = scan_candidates(op, first);
  const int64_t length = std::min<int64_t>(leader.self.position + 1, op.beam_indirection.cols);
  std::array<DecodeRow, max_beams> old_rows;
  for (int64_t beam = 0; beam < op.beams; ++beam) {
    old_rows[beam] = *row_of<DecodeRow>(op.rows, first + beam);
    std::copy_n(row_of<int32_t>(op.beam_indirection, first + beam), length, old_indirection + beam * length);
  }
  for (int64_t beam = 0; beam < op.beams; ++beam) {
    const Choice& choice = selection.choices[beam];
    DecodeRow& row = *row_of<DecodeRow>(op.rows, first + beam);
    row = old_rows[choice.parent];
    row.self.slot = old_rows[beam].self.slot;
    row.seed = old_rows[beam].seed;
    row.score = selection.totals[beam];
    row.endings_left -= selection.endings;
    tables_of(op.rules).advance(row, choice.token);
    row_of<Choice>(op.choices, first + beam)[row.step++] = choice;
    std::copy_n(old_indirection + choice.parent * length, length, row_of<int32_t>(op.beam_indirection, first + beam));
    if (row.endings_left <= 0 || selection.kept == 0 || leader.self.position >= leader.last_position) go_idle(row);
  }
}

}  // namespace

void add_op(Plan& plan, const AppendToken& op) {
  plan.for_each_row(op.rows.rows, 1, [&op](int64_t row, const Scratch&) { append_token(op, row); });
}

void add_op(Plan& plan, const BeamSelect& op) {
  const auto old_indirection = plan.thread_array<int32_t>(op.beams * op.beam_indirection.cols);
  plan.for_each_row(op.rows.rows / op.beams, 1, [=, &op](int64_t group, const Scratch& scratch) {
    select_beams(op, group * op.beams, scratch[old_indirection]);
  });
}

}  // namespace pinna::cpu
