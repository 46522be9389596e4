// ProcessLogits. A tile is normally one row, whose logits are still in the CPU caches. Suppressed tokens are
// overwritten with minus infinity. Top-k then uses a SIMD scan to skip every logit that is too low to enter the list,
// so only a few tokens are ranked one by one. The op is bound by the exponentials of the log-softmax.
#include <array>
#include <cfloat>
#include <utility>

#include "backends/cpu/plan.h"
#include "backends/cpu/softmax.h"

namespace pinna::cpu {
namespace {

// Keeps the k best tokens offered so far in `candidates`, best first, by insertion sort.
class BestCandidates {
 public:
  BestCandidates(const DecodeRow& row, const LogNormaliser& normaliser, Candidate* candidates, int64_t k)
      : row_(row), normaliser_(normaliser), candidates_(candidates), k_(k) {
    std::fill_n(candidates, k, Candidate{no_token, -INFINITY, 0});
    ranks_.fill(-INFINITY);
  }

  void offer(int32_t id, float logit, float bias) {
    float rank = logit + bias;
    if (row_.temperature > 0) {
      // This is the Gumbel-max trick: after adding Gumbel noise, the best rank is a sample from the softmax.
      rank = rank / row_.temperature - std::log(-std::log(uniform_draw(row_.seed, row_.self.position, id)));
    }
    const auto beats = [&](int64_t i) { return rank > ranks_[i] || (rank == ranks_[i] && id < candidates_[i].token); };
    int64_t index = k_ - 1;
    if (!beats(index)) return;
    for (; index > 0 && beats(index - 1); --index) {
      ranks_[index] = ranks_[index - 1];
      candidates_[index] = candidates_[index - 1];
    }
    ranks_[index] = rank;
    candidates_[index] = {id, normaliser_.logprob(logit), bias};
  }

  // Returns a lower bound on the logit that a token with this bias needs to enter the list.
  float threshold(float bias) const {
    constexpr float max_gumbel_noise = 17;  // This bounds -log(-log(u)) for every u that uniform_draw returns.
    const float worst = ranks_[k_ - 1];
    const float needed = row_.temperature > 0 ? (worst - max_gumbel_noise) * row_.temperature : worst;
    const float rounding_margin = 4 * FLT_EPSILON * (std::abs(needed) + std::abs(bias));
    return std::max(-FLT_MAX, needed - bias - rounding_margin);
  }

 private:
  const DecodeRow& row_;
  LogNormaliser normaliser_;
  Candidate* candidates_;
  int64_t k_;
  std::array<float, max_beams + 1> ranks_;
};

// Returns the normaliser of the union of two disjoint sets of logits.
LogNormaliser combine(LogNormaliser a, LogNormaliser b) {
  if (b.max > a.max) std::swap(a, b);
  if (b.max == -INFINITY) return a;
  return {a.max, std::log(std::exp(a.log_sum) + std::exp(b.max - a.max + b.log_sum))};
}

// Applies the suppression mask and the timestamp rules (steps 1 and 2 of ProcessLogits), and returns the log-softmax's
// normaliser over the tokens that remain.
LogNormaliser suppress_tokens(const RowKernels& kernels, const Rules& rules, const DecodeRow& row, float* logits,
                              int64_t count) {
  const Phase* phase = row_of<Phase>(rules.phases, row.phase);
  kernels.suppress(logits, reinterpret_cast<const uint32_t*>(phase + 1), count);
  const int64_t text_tokens = std::clamp<int64_t>(rules.first_timestamp(), 0, count);
  const int64_t lowest = std::clamp(int64_t{row.last_timestamp} + phase->min_advance, text_tokens, count);
  const int64_t end = std::clamp(int64_t{row.max_timestamp} + 1, lowest, count);
  std::fill(logits + text_tokens, logits + lowest, -INFINITY);
  std::fill(logits + end, logits + count, -INFINITY);

  const LogNormaliser timestamps = log_sum_exp(kernels, floats_at(logits + lowest), end - lowest);
  const float best_text = kernels.maximum(floats_at(logits), text_tokens);
  if (timestamps.total() > best_text) {
    std::fill_n(logits, text_tokens, -INFINITY);
    return timestamps;
  }
  return combine(log_sum_exp(kernels, floats_at(logits), text_tokens, best_text), timestamps);
}

// Offers each token that has an edge from this automaton node, with the edge's bias. The token's logit becomes minus
// infinity, so that the token is not offered a second time.
void offer_edges(const Rules& rules, const Node& node, float backoff_penalty, float* logits, BestCandidates& top_k) {
  for (const Edge& edge : std::span(row_of<Edge>(rules.edges, node.first_edge), node.edge_count)) {
    top_k.offer(edge.token, std::exchange(logits[edge.token], -INFINITY), edge.bias + backoff_penalty);
  }
}

void process_logits_row(const RowKernels& kernels, const ProcessLogits& op, int64_t index) {
  const DecodeRow& row = *row_of<DecodeRow>(op.rows, index);
  if (row.self.slot == no_slot) return;
  float* logits = row_of<float>(op.logits, index);
  const int64_t count = op.logits.cols;
  BestCandidates top_k(row, suppress_tokens(kernels, op.rules, row, logits, count),
                       row_of<Candidate>(op.candidates, index), op.candidates.cols / words_of<Candidate>);
  float backoff_penalty = 0;
  if (row.node != no_node) {
    const Node& node = *row_of<Node>(op.rules.nodes, row.node);
    backoff_penalty = node.backoff_penalty;
    offer_edges(op.rules, node, backoff_penalty, logits, top_k);
    if (node.fallback == no_node) return;
    offer_edges(op.rules, *row_of<Node>(op.rules.nodes, node.fallback), backoff_penalty, logits, top_k);
  }
  const auto next = [&](int64_t id) {
    return kernels.find_at_least(logits, id, count, top_k.threshold(backoff_penalty));
  };
  for (int64_t id = next(0); id < count; id = next(id + 1)) {
    top_k.offer(static_cast<int32_t>(id), logits[id], backoff_penalty);
  }
}

}  // namespace

void add_op(Plan& plan, const ProcessLogits& op) {
  plan.for_each_row(op.logits.rows, op.logits.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    process_logits_row(kernels, op, row);
  });
}

}  // namespace pinna::cpu
