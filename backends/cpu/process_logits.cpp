// ProcessLogits. A tile is a row, whose logits are still in the cache. Bans overwrite logits with minus infinity. The
// best are then found by a vector search for logits that could still make the list, so few are ranked one by one. Bound
// by the exponentials of the log-softmax.
#include <array>
#include <cfloat>
#include <utility>

#include "backends/cpu/plan.h"
#include "backends/cpu/softmax.h"

namespace pinna::cpu {
namespace {

// The best candidates so far, best first.
class Shortlist {
 public:
  Shortlist(const DecodeRow& row, const LogSum& sum, Candidate* candidates, int64_t size)
      : row_(row), sum_(sum), candidates_(candidates), size_(size) {
    std::fill_n(candidates, size, Candidate{no_token, -INFINITY, 0});
    ranks_.fill(-INFINITY);
  }

  void offer(int32_t id, float logit, float bonus) {
    float rank = logit + bonus;
    if (row_.temperature > 0) {
      rank = rank / row_.temperature - std::log(-std::log(uniform_draw(row_.seed, row_.text.position, id)));
    }
    const auto beats = [&](int64_t i) { return rank > ranks_[i] || (rank == ranks_[i] && id < candidates_[i].token); };
    int64_t place = size_ - 1;
    if (!beats(place)) return;
    for (; place > 0 && beats(place - 1); --place) {
      ranks_[place] = ranks_[place - 1];
      candidates_[place] = candidates_[place - 1];
    }
    ranks_[place] = rank;
    candidates_[place] = {id, sum_.logprob(logit), bonus};
  }

  // No logit below this makes the list with that bonus.
  float threshold(float bonus) const {
    constexpr float most_noise = 17;  // -log(-log(u)) of the largest draw
    const float worst = ranks_[size_ - 1];
    const float needed = row_.temperature > 0 ? (worst - most_noise) * row_.temperature : worst;
    const float rounding = 4 * FLT_EPSILON * (std::abs(needed) + std::abs(bonus));
    return std::max(-FLT_MAX, needed - bonus - rounding);
  }

 private:
  const DecodeRow& row_;
  LogSum sum_;
  Candidate* candidates_;
  int64_t size_;
  std::array<float, max_beams + 1> ranks_;
};

LogSum combine(LogSum a, LogSum b) {
  if (b.top > a.top) std::swap(a, b);
  if (b.top == -INFINITY) return a;
  return {a.top, std::log(std::exp(a.rest) + std::exp(b.top - a.top + b.rest))};
}

// Bans what the rules ban, and returns the log-softmax's denominator over the rest.
LogSum apply_bans(const RowKernels& kernels, const Rules& rules, const DecodeRow& row, float* logits, int64_t count) {
  const Phase* phase = row_of<Phase>(rules.phases, row.phase);
  kernels.ban(logits, reinterpret_cast<const uint32_t*>(phase + 1), count);
  const int64_t others = std::clamp<int64_t>(rules.first_timestamp, 0, count);
  const int64_t lowest = std::clamp(int64_t{row.last_timestamp} + phase->min_advance, others, count);
  const int64_t end = std::clamp(int64_t{row.max_timestamp} + 1, lowest, count);
  std::fill(logits + others, logits + lowest, -INFINITY);
  std::fill(logits + end, logits + count, -INFINITY);

  const LogSum rising = log_sum(kernels, values_at(logits + lowest), end - lowest);
  const float best_other = kernels.maximum(values_at(logits), others);
  if (rising.total() > best_other) {
    std::fill_n(logits, others, -INFINITY);
    return rising;
  }
  return combine(log_sum(kernels, values_at(logits), others, best_other), rising);
}

// Offers the tokens of a node's edges, and takes them out of the logits.
void offer_edges(const Rules& rules, const Node& node, float backoff_penalty, float* logits, Shortlist& shortlist) {
  for (const Edge& edge : std::span(row_of<Edge>(rules.edges, node.first_edge), node.edge_count)) {
    shortlist.offer(edge.token, std::exchange(logits[edge.token], -INFINITY), edge.bonus + backoff_penalty);
  }
}

void process_logits_row(const RowKernels& kernels, const ProcessLogits& op, int64_t index) {
  const DecodeRow& row = *row_of<DecodeRow>(op.rows, index);
  if (row.text.slot == no_slot) return;
  float* logits = row_of<float>(op.logits, index);
  const int64_t count = op.logits.cols;
  Shortlist shortlist(row, apply_bans(kernels, op.rules, row, logits, count), row_of<Candidate>(op.candidates, index),
                      op.candidates.cols / words_of<Candidate>);
  float backoff_penalty = 0;
  if (row.node != no_node) {
    const Node& node = *row_of<Node>(op.rules.nodes, row.node);
    backoff_penalty = node.backoff_penalty;
    offer_edges(op.rules, node, backoff_penalty, logits, shortlist);
    if (node.fallback == no_node) return;
    offer_edges(op.rules, *row_of<Node>(op.rules.nodes, node.fallback), backoff_penalty, logits, shortlist);
  }
  const auto next = [&](int64_t id) {
    return kernels.find_at_least(logits, id, count, shortlist.threshold(backoff_penalty));
  };
  for (int64_t id = next(0); id < count; id = next(id + 1))
    shortlist.offer(static_cast<int32_t>(id), logits[id], backoff_penalty);
}

}  // namespace

void add_op(Plan& plan, const ProcessLogits& op) {
  plan.for_each_row(op.logits.rows, op.logits.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    process_logits_row(kernels, op, row);
  });
}

}  // namespace pinna::cpu
