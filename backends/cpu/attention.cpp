// Attention as two products. One stage encodes each head's keys and transposed values as right operands. The next takes
// a strip of queries at a time through scores, softmax and values, so only a strip's scores ever exist, and a head's
// keys and values are read again and again from the cache. Bound by arithmetic.
#include "backends/cpu/plan.h"
#include "backends/cpu/product.h"

namespace pinna::cpu {
namespace {

// A whole number of any format's strips.
constexpr int64_t tile_queries = 96;
// Rows of scores are whole panels, and an odd number of cache lines apart so that they use all of the cache's sets.
constexpr int64_t stride_step = 32;
// The keys' centre is the mean of at least so many, evenly spaced.
constexpr int64_t centre_keys = 128;

// A block's scale and the keys' centre depend on keys that a causal query may not see.
Precision precision_of_scores(const Plan& plan, const Attention& op) {
  return op.causal ? Precision::exact : std::min(plan.precision, plan.kernels.coarsest_scores);
}

// 8 bits are too few for probabilities.
Precision precision_of_mixing(const Plan& plan, const Attention& op) {
  return std::min(precision_of_scores(plan, op), Precision::balanced);
}

// One sequence of the batch.
class Sequence {
 public:
  Sequence(Plan& plan, const Attention& op, int64_t batch)
      : op_(op),
        kernels_(plan.row_kernels),
        size_(op.q.cols / op.heads),
        queries_(op.q.rows / op.batches),
        keys_(op.k.rows / op.batches),
        batch_(batch),
        centres_keys_(precision_of_scores(plan, op) == Precision::fast),
        scoring_(plan.kernels.product(precision_of_scores(plan, op), WeightUse::many_rows), size_, keys_),
        mixing_(plan.kernels.product(precision_of_mixing(plan, op), WeightUse::many_rows), keys_, size_),
        strip_rows_(std::min(scoring_.strip_rows(), mixing_.strip_rows())),
        scores_stride_(round_up(mixing_.depth(), stride_step) + stride_step / 2),
        encoded_keys_(plan.shared<Word>(op.heads * scoring_.right_words())),
        encoded_values_(plan.shared<Word>(op.heads * mixing_.right_words())),
        head_(plan.own<float>(scoring_.depth())),
        shift_(plan.own<float>(size_)),
        strip_(plan.own<Word>(std::max(scoring_.left_words(1), mixing_.left_words(1)))),
        scores_(plan.own<float>(std::max(scoring_.strip_rows(), size_) * scores_stride_)),
        totals_(plan.own<float>(strip_rows_)),
        results_(plan.own<float>(mixing_.strip_rows() * size_)) {}

  void encode_keys(int64_t head, const Scratch& scratch) const {
    if (centres_keys_) find_shift(head, scratch);
    for (int64_t key = 0; key < keys_; ++key) {
      read_head(op_.k, batch_ * keys_ + key, head, 1, scratch[head_]);
      if (centres_keys_) add_to(scratch[head_], scratch[shift_]);
      scoring_.encode_right(scratch[head_], keys_of(head, scratch), key);
    }
  }

  void encode_values(int64_t head, const Scratch& scratch) const {
    float* values = scratch[head_];
    float* transposed = scratch[scores_];
    for (int64_t key = 0; key < keys_; ++key) {
      read_head(op_.v, batch_ * keys_ + key, head, 1, values);
      for (int64_t i = 0; i < size_; ++i) transposed[i * scores_stride_ + key] = values[i];
    }
    for (int64_t i = 0; i < size_; ++i) {
      mixing_.encode_right(transposed + i * scores_stride_, values_of(head, scratch), i);
    }
  }

  int64_t tiles_per_head() const { return ceil_div(queries_, tile_queries); }

  void attend(int64_t tile, const Scratch& scratch) const {
    const int64_t first = tile % tiles_per_head() * tile_queries;
    const int64_t end = std::min(first + tile_queries, queries_);
    for (int64_t query = first; query < end; query += strip_rows_) {
      attend_strip(tile / tiles_per_head(), query, std::min(strip_rows_, end - query), scratch);
    }
  }

 private:
  Word* keys_of(int64_t head, const Scratch& scratch) const {
    return scratch[encoded_keys_] + head * scoring_.right_words();
  }
  Word* values_of(int64_t head, const Scratch& scratch) const {
    return scratch[encoded_values_] + head * mixing_.right_words();
  }
  int64_t visible_keys(int64_t query) const { return op_.causal ? query + keys_ - queries_ + 1 : keys_; }

  // Rows are too far apart for the hardware to see the pattern.
  void read_head(const Tensor& tensor, int64_t row, int64_t head, float factor, float* out) const {
    constexpr int64_t rows_ahead = 12;
    const auto* later =
        static_cast<char*>(values_at(tensor, std::min(row + rows_ahead, tensor.rows - 1), head * size_).data);
    for (int64_t byte = 0; byte < size_ * size_of(tensor.type); byte += cache_line) __builtin_prefetch(later + byte);
    kernels_.scale(values_at(tensor, row, head * size_), factor, values_at(out), size_);
  }

  void add_to(float* sum, float* term) const {
    kernels_.activate(values_at(sum), values_at(term), Activation::none, {}, values_at(sum), size_);
  }

  // Softmax ignores what all keys have in common. Without it they are shorter, and lose less to 8 bits.
  void find_shift(int64_t head, const Scratch& scratch) const {
    const int64_t step = std::max<int64_t>(keys_ / centre_keys, 1);
    const float share = 1 / static_cast<float>(ceil_div(keys_, step));
    std::fill_n(scratch[shift_], size_, 0.0F);
    for (int64_t key = 0; key < keys_; key += step) {
      read_head(op_.k, batch_ * keys_ + key, head, -share, scratch[head_]);
      add_to(scratch[shift_], scratch[head_]);
    }
  }

  void attend_strip(int64_t head, int64_t first, int64_t rows, const Scratch& scratch) const {
    const int64_t first_row = batch_ * queries_ + first;
    for (int64_t i = 0; i < rows; ++i) {
      read_head(op_.q, first_row + i, head, op_.scale, scratch[head_]);
      scoring_.encode_left(scratch[head_], scratch[strip_], i);
    }
    scoring_.multiply(scratch[strip_], rows, keys_of(head, scratch), 0, visible_keys(first + rows - 1),
                      scratch[scores_], scores_stride_);
    for (int64_t i = 0; i < rows; ++i) {
      float* scores = scratch[scores_] + i * scores_stride_;
      scratch[totals_][i] = mixing_.encode_exponentials(scores, visible_keys(first + i), scratch[strip_], i);
    }
    mixing_.multiply(scratch[strip_], rows, values_of(head, scratch), 0, size_, scratch[results_], size_);
    for (int64_t i = 0; i < rows; ++i) {
      kernels_.scale(values_at(scratch[results_] + i * size_), 1 / scratch[totals_][i],
                     values_at(op_.out, first_row + i, head * size_), size_);
    }
  }

  const Attention& op_;
  const RowKernels& kernels_;
  int64_t size_;
  int64_t queries_;
  int64_t keys_;
  int64_t batch_;
  bool centres_keys_;
  Product scoring_;  // queries by keys
  Product mixing_;   // probabilities by values
  int64_t strip_rows_;
  int64_t scores_stride_;
  Shared<Word> encoded_keys_;
  Shared<Word> encoded_values_;
  Own<float> head_;
  Own<float> shift_;
  Own<Word> strip_;
  Own<float> scores_;
  Own<float> totals_;
  Own<float> results_;
};

}  // namespace

void add_op(Plan& plan, const Attention& op) {
  for (int64_t batch = 0; batch < op.batches; ++batch) {
    plan.start_op();
    const Sequence sequence(plan, op, batch);
    plan.add_stage(2 * op.heads, 1, [sequence, &op](int64_t tile, int64_t, const Scratch& scratch) {
      if (tile < op.heads) return sequence.encode_values(tile, scratch);
      sequence.encode_keys(tile - op.heads, scratch);
    });
    plan.add_stage(op.heads * sequence.tiles_per_head(), 1,
                   [sequence](int64_t tile, int64_t, const Scratch& scratch) { sequence.attend(tile, scratch); });
  }
}

}  // namespace pinna::cpu
