// Attention as two GEMMs, Q K^T and P V. One stage packs each head's keys and transposed values as B operands. The next
// takes MR queries at a time through Q K^T, softmax and P V, so the full score matrix never exists and the head's
// packed keys and values stay in the CPU caches. A tile is a range of queries of one head. The op is bound by
// arithmetic.
//
// Only a sequence's real keys are packed, and both GEMMs skip the keys that none of the MR queries sees. Relative
// positions are a third GEMM, over the band of distances between those queries and keys.
#include "backends/cpu/packed_gemm.h"
#include "backends/cpu/plan.h"

namespace pinna::cpu {
namespace {

// The mean key is estimated from at least this many evenly spaced keys, or from all keys if there are fewer.
constexpr int64_t mean_key_samples = 128;

// A window, a bias or relative positions can leave a query only a few keys that matter. The errors of int8 and of bf16
// do not average out over those, so such attention gets the precise 16-bit kernels.
bool may_see_few_keys(const Attention& op) { return op.window || op.bias || op.positions; }

WeightUse use_of(const Attention& op) {
  return may_see_few_keys(op) ? WeightUse::many_rows_precise : WeightUse::many_rows;
}

// Causal attention stays in f32. A K block's scale and the mean key depend on later positions, so quantising would let
// those positions affect an earlier query's result.
Precision qk_precision(const Plan& plan, const Attention& op) {
  if (op.causal) return Precision::exact;
  return std::min(plan.precision, may_see_few_keys(op) ? Precision::balanced : plan.tuning.lowest_qk_precision);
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

// A range of keys, from `first` up to, but not including, `end`.
struct KeyRange {
  int64_t first = 0;
  int64_t end = 0;

  int64_t count() const { return end - first; }
};

// One head of one sequence.
struct Head {
  int64_t batch;
  int64_t index;
  KeyRange real_keys;  // These are the keys that are packed.
  PackedLane* packed_keys;
  PackedLane* packed_values;
};

// Computes attention. Items are numbered by sequence and then by head, and `sequences_per_group` sequences at a time
// have their keys and values packed.
class AttentionKernel {
 public:
  AttentionKernel(Plan& plan, const Attention& op)
      : op_(op),
        kernels_(plan.row_kernels),
        tuning_(plan.tuning),
        head_size_(op.q.cols / op.heads),
        queries_(op.q.rows / op.batches),
        keys_(op.k.rows / op.batches),
        // No query is further behind a key than the first query is behind the last key.
        distances_(op.positions ? keys_ + queries_ - 1 : 0),
        centres_keys_(qk_precision(plan, op) != Precision::exact),
        qk_(plan.kernels.gemm(qk_precision(plan, op), use_of(op)), head_size_, keys_),
        pv_(plan.kernels.gemm(pv_precision(plan, op), use_of(op)), keys_, head_size_),
        qp_(pv_.resized(head_size_, distances_)),
        mr_(std::min(qk_.mr(), pv_.mr())),
        scores_stride_(scores_stride_for(pv_.padded_k())),
        band_stride_(op.positions ? scores_stride_for(keys_ + mr_ + qp_.nr()) : 0),
        accumulators_stride_(round_up(head_size_, pv_.nr())),
        sequences_per_group_(std::clamp<int64_t>(
            tuning_.attention_group_bytes / (op.heads * (qk_.b_size() + pv_.b_size()) * int64_t{sizeof(PackedLane)}), 1,
            op.batches)),
        packed_keys_(plan.shared_array<PackedLane>(sequences_per_group_ * op.heads * qk_.b_size())),
        packed_values_(plan.shared_array<PackedLane>(sequences_per_group_ * op.heads * pv_.b_size())),
        packed_positions_(plan.shared_array<PackedLane>(op.positions ? op.heads * qp_.b_size() : 0)),
        head_row_(plan.thread_array<float>(std::max(qk_.padded_k(), qp_.padded_k()))),
        minus_mean_key_(plan.thread_array<float>(head_size_)),
        packed_a_(plan.thread_array<PackedLane>(std::max({qk_.a_size(1), pv_.a_size(1), qp_.a_size(1)}))),
        scores_(plan.thread_array<float>(std::max(qk_.mr(), head_size_) * scores_stride_)),
        band_(plan.thread_array<float>(qp_.mr() * band_stride_)),
        inverse_denominators_(plan.thread_array<float>(mr_)),
        accumulators_(plan.thread_array<float>(pv_.mr() * accumulators_stride_)) {}

  int64_t sequences_per_group() const { return sequences_per_group_; }
  int64_t tiles_per_head() const { return ceil_div(queries_, tuning_.attention_tile_queries); }

  void pack_positions(int64_t head, const Scratch& scratch) const {
    for (int64_t row = 0; row < distances_; ++row) {
      read_head(op_.positions, row, head, 1, scratch[head_row_]);
      qp_.pack_b(scratch[head_row_], scratch[packed_positions_] + head * qp_.b_size(), row);
    }
  }

  void pack_keys(int64_t item, const Scratch& scratch) const {
    const Head head = head_of(item, scratch);
    if (centres_keys_ && head.real_keys.count() > 0) estimate_mean_key(head, scratch);
    for (int64_t key = 0; key < head.real_keys.count(); ++key) {
      read_head(op_.k, key_row(head, key), head.index, 1, scratch[head_row_]);
      if (centres_keys_) add_to(scratch[head_row_], floats_at(scratch[minus_mean_key_]), head_size_);
      qk_.pack_b(scratch[head_row_], head.packed_keys, key);
    }
  }

  void pack_values(int64_t item, const Scratch& scratch) const {
    const Head head = head_of(item, scratch);
    const PackedGemm pv = pv_.resized(head.real_keys.count(), head_size_);
    float* values = scratch[head_row_];
    float* transposed = scratch[scores_];  // No scores exist yet, so their array is free.
    for (int64_t key = 0; key < head.real_keys.count(); ++key) {
      read_head(op_.v, key_row(head, key), head.index, 1, values);
      for (int64_t i = 0; i < head_size_; ++i) transposed[i * scores_stride_ + key] = values[i];
    }
    for (int64_t i = 0; i < head_size_; ++i) pv.pack_b(transposed + i * scores_stride_, head.packed_values, i);
  }

  void attend(int64_t item, int64_t tile, const Scratch& scratch) const {
    const Head head = head_of(item, scratch);
    const int64_t first = tile * tuning_.attention_tile_queries;
    const int64_t end = std::min(first + tuning_.attention_tile_queries, queries_);
    for (int64_t query = first; query < end; query += mr_)
      attend_panel(head, query, std::min(mr_, end - query), scratch);
  }

 private:
  Head head_of(int64_t item, const Scratch& scratch) const {
    const int64_t batch = item / op_.heads;
    const int64_t end = length_of(op_.lengths, batch, keys_);
    const int64_t first = op_.first_keys ? length_of(op_.first_keys, batch, end) : 0;
    const int64_t slot = item % (sequences_per_group_ * op_.heads);
    return {batch,
            item % op_.heads,
            {first, end},
            scratch[packed_keys_] + slot * qk_.b_size(),
            scratch[packed_values_] + slot * pv_.b_size()};
  }

  // From here on, a key is numbered among the packed keys, so the first real key is 0.
  int64_t key_row(const Head& head, int64_t key) const { return head.batch * keys_ + head.real_keys.first + key; }

  // Neither end of the result falls as the query rises.
  KeyRange visible_keys(const Head& head, int64_t query) const {
    const int64_t position = query + keys_ - queries_;
    KeyRange seen{0, op_.causal ? position + 1 : keys_};
    if (const auto& window = op_.window) {
      seen.first = (position / window->chunk - window->before) * window->chunk;
      seen.end = std::min(seen.end, (position / window->chunk + window->after + 1) * window->chunk);
    }
    const KeyRange& real = head.real_keys;
    return {std::clamp(seen.first, real.first, real.end) - real.first,
            std::clamp(seen.end, real.first, real.end) - real.first};
  }

  // Reads one head's part of a row as f32, multiplied by `factor`. It also prefetches a later row, because rows are too
  // far apart for the hardware prefetcher to follow.
  void read_head(const Tensor& tensor, int64_t row, int64_t head, float factor, float* out) const {
    const int64_t later_row = std::min(row + tuning_.attention_prefetch_rows, tensor.rows - 1);
    const auto* later = static_cast<char*>(floats_at(tensor, later_row, head * head_size_).data);
    const int64_t bytes = head_size_ * size_of(tensor.type);
    for (int64_t byte = 0; byte < bytes; byte += cache_line) __builtin_prefetch(later + byte);
    kernels_.scale(floats_at(tensor, row, head * head_size_), factor, floats_at(out), head_size_);
  }

  void add_to(float* sum, FloatPointer term, int64_t count) const {
    kernels_.activate(floats_at(sum), term, Activation::none, {}, floats_at(sum), count);
  }

  // Subtracting the same vector from every key leaves the softmax unchanged. Keys without their mean are smaller, so
  // they lose less when they are rounded. wav2vec2's keys are mostly their mean, and would not survive bf16.
  void estimate_mean_key(const Head& head, const Scratch& scratch) const {
    const int64_t keys = head.real_keys.count();
    const int64_t step = std::max<int64_t>(keys / mean_key_samples, 1);
    const float weight = 1 / static_cast<float>(ceil_div(keys, step));
    std::fill_n(scratch[minus_mean_key_], head_size_, 0.0F);
    for (int64_t key = 0; key < keys; key += step) {
      read_head(op_.k, key_row(head, key), head.index, -weight, scratch[head_row_]);
      add_to(scratch[minus_mean_key_], floats_at(scratch[head_row_]), head_size_);
    }
  }

  // Computes the scores of `rows` queries, from `first` on, for a range of keys. Each score is stored at its key's
  // number.
  void compute_scores(const Head& head, int64_t first, int64_t rows, KeyRange keys, const Scratch& scratch) const {
    for (int64_t i = 0; i < rows; ++i) {
      read_head(op_.q, head.batch * queries_ + first + i, head.index, op_.scale, scratch[head_row_]);
      qk_.pack_a(scratch[head_row_], scratch[packed_a_], i);
    }
    const int64_t start = keys.first - keys.first % qk_.nr();
    qk_.multiply(scratch[packed_a_], rows, head.packed_keys, start, keys.end - start, scratch[scores_] + start,
                 scores_stride_);
    if (op_.positions) add_position_scores(head, first, rows, keys, scratch);
    if (!op_.bias) return;
    const int64_t bias_row = (op_.bias.rows == queries_ ? 0 : head.index * queries_) + first;
    for (int64_t i = 0; i < rows; ++i) {
      add_to(scratch[scores_] + i * scores_stride_ + keys.first,
             floats_at(op_.bias, bias_row + i, head.real_keys.first + keys.first), keys.count());
    }
  }

  // Query i and key j use row queries - 1 - i + j of the positions, so each query's part of the band starts one column
  // before that of the query above it.
  void add_position_scores(const Head& head, int64_t first, int64_t rows, KeyRange keys, const Scratch& scratch) const {
    float* query = scratch[head_row_];
    for (int64_t i = 0; i < rows; ++i) {
      kernels_.activate(floats_at(op_.q, head.batch * queries_ + first + i, head.index * head_size_),
                        floats_at(op_.position_bias, 0, head.index * head_size_), Activation::none, {},
                        floats_at(query), head_size_);
      kernels_.scale(floats_at(query), op_.scale, floats_at(query), head_size_);
      qp_.pack_a(query, scratch[packed_a_], i);
    }
    const int64_t highest = queries_ - 1 - first + head.real_keys.first + keys.first;
    const int64_t lowest = highest - (rows - 1);
    const int64_t start = lowest - lowest % qp_.nr();
    qp_.multiply(scratch[packed_a_], rows, scratch[packed_positions_] + head.index * qp_.b_size(), start,
                 highest + keys.count() - start, scratch[band_], band_stride_);
    for (int64_t i = 0; i < rows; ++i) {
      add_to(scratch[scores_] + i * scores_stride_ + keys.first,
             floats_at(scratch[band_] + i * band_stride_ + highest - i - start), keys.count());
    }
  }

  // Packs the softmax numerators of row i of the scores, from key `start` on, and returns the inverse of their sum. The
  // result is 0 if the query sees no key.
  float pack_probabilities(const PackedGemm& part, int64_t start, KeyRange seen, int64_t i,
                           const Scratch& scratch) const {
    float* scores = scratch[scores_] + i * scores_stride_;
    if (seen.count() == 0) return 0;
    if (op_.bias && kernels_.maximum(floats_at(scores + seen.first), seen.count()) == -INFINITY) return 0;
    std::fill(scores + start, scores + seen.first, -INFINITY);
    return 1 / part.pack_a_softmax(scores + start, seen.end - start, scratch[packed_a_], i);
  }

  // Computes the output of `rows` queries, which is at most one micro-panel of A, starting at query `first`.
  void attend_panel(const Head& head, int64_t first, int64_t rows, const Scratch& scratch) const {
    const KeyRange keys{visible_keys(head, first).first, visible_keys(head, first + rows - 1).end};
    float* factors = scratch[inverse_denominators_];
    std::fill_n(factors, rows, 0.0F);
    if (keys.count() > 0) {
      compute_scores(head, first, rows, keys, scratch);
      const int64_t start = keys.first - keys.first % k_block;
      const PackedGemm part = pv_.resized(keys.end - start, head_size_);
      for (int64_t i = 0; i < rows; ++i)
        factors[i] = pack_probabilities(part, start, visible_keys(head, first + i), i, scratch);
      pv_.resized(head.real_keys.count(), head_size_)
          .multiply_part(part, scratch[packed_a_], rows, head.packed_values, start, scratch[accumulators_],
                         accumulators_stride_);
    }
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t row = head.batch * queries_ + first + i;
      if (factors[i] == 0) {
        fill_zeros(op_.out, row, head.index * head_size_, head_size_);
      } else {
        kernels_.scale(floats_at(scratch[accumulators_] + i * accumulators_stride_), factors[i],
                       floats_at(op_.out, row, head.index * head_size_), head_size_);
      }
    }
  }

  const Attention& op_;
  const RowKernels& kernels_;
  const Tuning& tuning_;
  int64_t head_size_;
  int64_t queries_;
  int64_t keys_;
  int64_t distances_;  // This many rows of the relative positions are used.
  bool centres_keys_;
  PackedGemm qk_;
  PackedGemm pv_;
  PackedGemm qp_;  // This multiplies the queries by the relative positions.
  int64_t mr_;
  int64_t scores_stride_;
  int64_t band_stride_;
  int64_t accumulators_stride_;
  int64_t sequences_per_group_;
  SharedArray<PackedLane> packed_keys_;
  SharedArray<PackedLane> packed_values_;
  SharedArray<PackedLane> packed_positions_;
  ThreadArray<float> head_row_;
  ThreadArray<float> minus_mean_key_;
  ThreadArray<PackedLane> packed_a_;
  ThreadArray<float> scores_;
  ThreadArray<float> band_;
  ThreadArray<float> inverse_denominators_;
  ThreadArray<float> accumulators_;
};

}  // namespace

void add_op(Plan& plan, const Attention& op) {
  const auto kernel = std::make_shared<const AttentionKernel>(plan, op);
  if (op.positions) {
    plan.add_stage(op.heads, 1,
                   [kernel](int64_t head, int64_t, const Scratch& scratch) { kernel->pack_positions(head, scratch); });
  }
  const int64_t tiles = kernel->tiles_per_head();
  for (int64_t batch = 0; batch < op.batches; batch += kernel->sequences_per_group()) {
    const int64_t first = batch * op.heads;
    const int64_t items = std::min(kernel->sequences_per_group(), op.batches - batch) * op.heads;
    plan.add_stage(2 * items, 1, [=](int64_t tile, int64_t, const Scratch& scratch) {
      if (tile < items) return kernel->pack_values(first + tile, scratch);
      kernel->pack_keys(first + tile - items, scratch);
    });
    plan.add_stage(items * tiles, 1, [=](int64_t tile, int64_t, const Scratch& scratch) {
      kernel->attend(first + tile / tiles, tile % tiles, scratch);
    });
  }
}

}  // namespace pinna::cpu
