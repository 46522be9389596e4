// Attention as two GEMMs, Q K^T and P V. One stage packs each head's keys and transposed values as B operands. The next
// takes MR queries at a time through Q K^T, softmax and P V, so the full score matrix never exists and the head's
// packed keys and values stay in the CPU caches. A tile is a range of queries of one head. The op is bound by
// arithmetic.
#include "backends/cpu/packed_gemm.h"
#include "backends/cpu/plan.h"

namespace pinna::cpu {
namespace {

// The mean key is estimated from at least this many evenly spaced keys, or from all keys if there are fewer.
constexpr int64_t mean_key_samples = 128;

// Causal attention stays in f32. A K block's scale and the mean key depend on later positions, so quantising would let
// those positions affect an earlier query's result.
Precision qk_precision(const Plan& plan, const Attention& op) {
  return op.causal ? Precision::exact : std::min(plan.precision, plan.tuning.lowest_qk_precision);
}

// P V never runs in int8, because 8 bits are too few for probabilities.
Precision pv_precision(const Plan& plan, const Attention& op) {
  return std::min(qk_precision(plan, op), Precision::balanced);
}

// Returns the distance between rows of scores, in floats. A row has room for a multiple of every microkernel's NR, and
// rows are an odd number of cache lines apart, so that they spread over all cache sets.
int64_t scores_stride_for(int64_t keys) {
  constexpr int64_t floats_per_cache_line = cache_line / sizeof(float);
  return round_up(keys, 2 * floats_per_cache_line) + floats_per_cache_line;
}

// Computes attention for one sequence of the batch.
class SequenceAttention {
 public:
  SequenceAttention(Plan& plan, const Attention& op, int64_t batch)
      : op_(op),
        kernels_(plan.row_kernels),
        tuning_(plan.tuning),
        head_size_(op.q.cols / op.heads),
        queries_(op.q.rows / op.batches),
        keys_(op.k.rows / op.batches),
        batch_(batch),
        centres_keys_(qk_precision(plan, op) == Precision::fast),
        qk_(plan.kernels.gemm(qk_precision(plan, op), WeightUse::many_rows), head_size_, keys_),
        pv_(plan.kernels.gemm(pv_precision(plan, op), WeightUse::many_rows), keys_, head_size_),
        mr_(std::min(qk_.mr(), pv_.mr())),
        scores_stride_(scores_stride_for(pv_.padded_k())),
        packed_keys_(plan.shared_array<PackedLane>(op.heads * qk_.b_size())),
        packed_values_(plan.shared_array<PackedLane>(op.heads * pv_.b_size())),
        head_row_(plan.thread_array<float>(qk_.padded_k())),
        minus_mean_key_(plan.thread_array<float>(head_size_)),
        packed_a_(plan.thread_array<PackedLane>(std::max(qk_.a_size(1), pv_.a_size(1)))),
        scores_(plan.thread_array<float>(std::max(qk_.mr(), head_size_) * scores_stride_)),
        denominators_(plan.thread_array<float>(mr_)),
        accumulators_(plan.thread_array<float>(pv_.mr() * head_size_)) {}

  void pack_keys(int64_t head, const Scratch& scratch) const {
    if (centres_keys_) estimate_mean_key(head, scratch);
    for (int64_t key = 0; key < keys_; ++key) {
      read_head(op_.k, batch_ * keys_ + key, head, 1, scratch[head_row_]);
      if (centres_keys_) add_to(scratch[head_row_], scratch[minus_mean_key_]);
      qk_.pack_b(scratch[head_row_], keys_of(head, scratch), key);
    }
  }

  void pack_values(int64_t head, const Scratch& scratch) const {
    float* values = scratch[head_row_];
    float* transposed = scratch[scores_];  // No scores exist yet, so their array is free.
    for (int64_t key = 0; key < keys_; ++key) {
      read_head(op_.v, batch_ * keys_ + key, head, 1, values);
      for (int64_t i = 0; i < head_size_; ++i) transposed[i * scores_stride_ + key] = values[i];
    }
    for (int64_t i = 0; i < head_size_; ++i) pv_.pack_b(transposed + i * scores_stride_, values_of(head, scratch), i);
  }

  int64_t tiles_per_head() const { return ceil_div(queries_, tuning_.attention_tile_queries); }

  void attend(int64_t tile, const Scratch& scratch) const {
    const int64_t first = tile % tiles_per_head() * tuning_.attention_tile_queries;
    const int64_t end = std::min(first + tuning_.attention_tile_queries, queries_);
    for (int64_t query = first; query < end; query += mr_) {
      attend_panel(tile / tiles_per_head(), query, std::min(mr_, end - query), scratch);
    }
  }

 private:
  PackedLane* keys_of(int64_t head, const Scratch& scratch) const {
    return scratch[packed_keys_] + head * qk_.b_size();
  }
  PackedLane* values_of(int64_t head, const Scratch& scratch) const {
    return scratch[packed_values_] + head * pv_.b_size();
  }
  int64_t visible_keys(int64_t query) const { return op_.causal ? query + keys_ - queries_ + 1 : keys_; }

  // Reads one head's part of a row as f32, multiplied by `factor`. It also prefetches a later row, because rows are too
  // far apart for the hardware prefetcher to follow.
  void read_head(const Tensor& tensor, int64_t row, int64_t head, float factor, float* out) const {
    const int64_t later_row = std::min(row + tuning_.attention_prefetch_rows, tensor.rows - 1);
    const auto* later = static_cast<char*>(floats_at(tensor, later_row, head * head_size_).data);
    const int64_t bytes = head_size_ * size_of(tensor.type);
    for (int64_t byte = 0; byte < bytes; byte += cache_line) __builtin_prefetch(later + byte);
    kernels_.scale(floats_at(tensor, row, head * head_size_), factor, floats_at(out), head_size_);
  }

  void add_to(float* sum, float* term) const {
    kernels_.activate(floats_at(sum), floats_at(term), Activation::none, {}, floats_at(sum), head_size_);
  }

  // Subtracting the same vector from every key leaves the softmax unchanged. Keys without their mean are smaller, so
  // they lose less when they are quantised to int8.
  void estimate_mean_key(int64_t head, const Scratch& scratch) const {
    const int64_t step = std::max<int64_t>(keys_ / mean_key_samples, 1);
    const float weight = 1 / static_cast<float>(ceil_div(keys_, step));
    std::fill_n(scratch[minus_mean_key_], head_size_, 0.0F);
    for (int64_t key = 0; key < keys_; key += step) {
      read_head(op_.k, batch_ * keys_ + key, head, -weight, scratch[head_row_]);
      add_to(scratch[minus_mean_key_], scratch[head_row_]);
    }
  }

  // Computes the output of `rows` queries, which is at most one micro-panel of A, starting at query `first`.
  void attend_panel(int64_t head, int64_t first, int64_t rows, const Scratch& scratch) const {
    const int64_t first_row = batch_ * queries_ + first;
    PackedLane* a = scratch[packed_a_];
    for (int64_t i = 0; i < rows; ++i) {
      read_head(op_.q, first_row + i, head, op_.scale, scratch[head_row_]);
      qk_.pack_a(scratch[head_row_], a, i);
    }
    qk_.multiply(a, rows, keys_of(head, scratch), 0, visible_keys(first + rows - 1), scratch[scores_], scores_stride_);
    for (int64_t i = 0; i < rows; ++i) {
      float* scores = scratch[scores_] + i * scores_stride_;
      scratch[denominators_][i] = pv_.pack_a_softmax(scores, visible_keys(first + i), a, i);
    }
    pv_.multiply(a, rows, values_of(head, scratch), 0, head_size_, scratch[accumulators_], head_size_);
    for (int64_t i = 0; i < rows; ++i) {
      kernels_.scale(floats_at(scratch[accumulators_] + i * head_size_), 1 / scratch[denominators_][i],
                     floats_at(op_.out, first_row + i, head * head_size_), head_size_);
    }
  }

  const Attention& op_;
  const RowKernels& kernels_;
  const Tuning& tuning_;
  int64_t head_size_;
  int64_t queries_;
  int64_t keys_;
  int64_t batch_;
  bool centres_keys_;
  PackedGemm qk_;
  PackedGemm pv_;
  int64_t mr_;
  int64_t scores_stride_;
  SharedArray<PackedLane> packed_keys_;
  SharedArray<PackedLane> packed_values_;
  ThreadArray<float> head_row_;
  ThreadArray<float> minus_mean_key_;
  ThreadArray<PackedLane> packed_a_;
  ThreadArray<float> scores_;
  ThreadArray<float> denominators_;
  ThreadArray<float> accumulators_;
};

}  // namespace

void add_op(Plan& plan, const Attention& op) {
  for (int64_t batch = 0; batch < op.batches; ++batch) {
    plan.start_op();
    const SequenceAttention sequence(plan, op, batch);
    plan.add_stage(2 * op.heads, 1, [sequence, &op](int64_t tile, int64_t, const Scratch& scratch) {
      if (tile < op.heads) return sequence.pack_values(tile, scratch);
      sequence.pack_keys(tile - op.heads, scratch);
    });
    plan.add_stage(op.heads * sequence.tiles_per_head(), 1,
                   [sequence](int64_t tile, int64_t, const Scratch& scratch) { sequence.attend(tile, scratch); });
  }
}

}  // namespace pinna::cpu
