#include <algorithm>
#include <cmath>

#include "backends/ops/reference.h"
#include "core/error.h"

namespace pinna::test {
namespace {

// The rounding errors of many terms partly cancel, so a long sum's magnitude is capped at this many times the root of
// their summed squares. Without the cap, a kernel could drop a tile of terms and pass.
constexpr double root_sum_squares_cap = 6;

// For an attention score larger than this, the score's own rounding error outweighs that of the probabilities and the
// values, so the allowed error grows with the score.
constexpr double ordinary_score = 8;

template <class Factor>
Value dot(const Value* x, const Factor* factors, int64_t count) {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double magnitude = x[i].magnitude * std::abs(factors[i]);
    sum += x[i].value * factors[i];
    magnitudes += magnitude;
    squares += magnitude * magnitude;
  }
  return {sum, std::min(magnitudes, root_sum_squares_cap * std::sqrt(squares))};
}

std::vector<Value> read_values(const Tensor& tensor, int64_t row) {
  std::vector<Value> values;
  for (const double value : read_row(tensor, row)) values.push_back({value, std::abs(value)});
  return values;
}

Value plus(const Value& x, double term) { return {x.value + term, x.magnitude + std::abs(term), x.slack}; }

// Returns activation(x weights^T + bias) + residual, for a Linear or a Conv1d.
template <class Matmul>
std::vector<Value> project(const Matmul& op, const std::vector<Value>& x, int64_t residual_row) {
  const auto& weights = static_cast<const HostWeights&>(*op.weights);
  const std::vector<double> bias = read_row(op.bias, 0);
  const std::vector<double> residual = read_row(op.residual, residual_row);
  std::vector<Value> out(weights.shape.rows);
  for (size_t col = 0; col < out.size(); ++col) {
    const Value sum = plus(dot(x.data(), &weights.floats[col * x.size()], std::ssize(x)), op.bias ? bias[col] : 0);
    out[col] = plus(activate(op.activation, sum), op.residual ? residual[col] : 0);
    // gelu_ggml rounds its input to f16, and a small error in the sum can move that rounding by a whole step.
    if (op.activation == Activation::gelu_ggml) out[col].slack += 0x1p-9 * std::abs(sum.value);
  }
  return out;
}

void write_to_cache(const Linear& op, int64_t row, const Row& values) {
  auto& cache = static_cast<HostCache&>(*op.to_cache.cache);
  const KvSlot place = record<KvSlot>(op.to_cache.slot_mapping, row);
  if (place.slot == no_slot) return;
  int64_t layer = op.to_cache.first_layer;
  for (int64_t col = op.out.cols; col < std::ssize(*values); col += 2 * cache.shape.width()) {
    cache.at(layer++, place) = HostCache::Entry(values, &(*values)[col]);
  }
}

// `entries` has a key and then a value, each as wide as `q`, for every position that the query sees.
std::vector<Value> attend(const std::vector<double>& q, const std::vector<const Value*>& entries, int64_t head_size,
                          double scale) {
  std::vector<Value> out(q.size());
  std::vector<double> scores(entries.size());
  for (size_t head = 0; head < q.size(); head += head_size) {
    for (size_t key = 0; key < entries.size(); ++key) {
      scores[key] = scale * dot(entries[key] + head, &q[head], head_size).value;
    }
    const double total = log_sum_exp(scores);
    double magnitude = 0;
    for (size_t key = 0; key < entries.size(); ++key) {
      const double weight = std::exp(scores[key] - total);
      const Value* value = entries[key] + q.size() + head;
      double largest = 0;
      for (int64_t i = 0; i < head_size; ++i) {
        out[head + i].value += weight * value[i].value;
        largest = std::max(largest, value[i].magnitude);
      }
      magnitude += weight * largest * std::max(1.0, std::abs(scores[key]) / ordinary_score);
    }
    for (int64_t i = 0; i < head_size; ++i) out[head + i].magnitude = magnitude;
  }
  return out;
}

const Value* cached(KvCache& cache, int64_t layer, KvSlot place) {
  const HostCache::Entry& entry = static_cast<HostCache&>(cache).at(layer, place);
  if (!entry) fail(ErrorCode::internal, "the case reads position ", place.position, " before it is written");
  return entry.get();
}

}  // namespace

Writes reference(const Linear& op) {
  Writes writes;
  RowMemo memo;
  for (int64_t row = 0; row < op.x.rows; ++row) {
    const Row values = memo.get(RowMemo::key(op.x, row) + RowMemo::key(op.residual, row), [&] {
      return project(op, op.norm ? normalise(read_row(op.x, row), op.norm).values : read_values(op.x, row), row);
    });
    if (op.out) writes.push_back({"out", op.out, row, values});
    if (op.to_cache.cache) write_to_cache(op, row, values);
  }
  return writes;
}

Writes reference(const Conv1d& op) {
  Writes writes;
  RowMemo memo;
  const int64_t frames = op.x.rows / op.batches;
  const int64_t out_frames = op.out.rows / op.batches;
  for (int64_t row = 0; row < op.out.rows; ++row) {
    const int64_t sequence_start = row / out_frames * frames;
    const int64_t first = row % out_frames * op.stride - op.padding;
    const int64_t begin = std::max<int64_t>(first, 0);
    const int64_t end = std::min(first + op.kernel, frames);
    std::string key = concat(begin - first, ":", RowMemo::key(op.residual, row % out_frames));
    for (int64_t frame = begin; frame < end; ++frame) key += RowMemo::key(op.x, sequence_start + frame);
    const auto convolve = [&] {
      std::vector<Value> taps(op.kernel * op.x.cols);
      for (int64_t frame = begin; frame < end; ++frame) {
        std::ranges::copy(read_values(op.x, sequence_start + frame), &taps[(frame - first) * op.x.cols]);
      }
      return project(op, taps, row % out_frames);
    };
    writes.push_back({"out", op.out, row, memo.get(key, convolve)});
  }
  return writes;
}

Writes reference(const Im2col& op) {
  Writes writes;
  const int64_t frames = op.x.rows / op.batches;
  const int64_t out_frames = op.out.rows / op.batches;
  for (int64_t row = 0; row < op.out.rows; ++row) {
    std::vector<Value> window(op.out.cols);
    for (int64_t tap = 0; tap < op.kernel; ++tap) {
      const int64_t frame = row % out_frames * op.stride - op.padding + tap;
      if (frame < 0 || frame >= frames) continue;
      std::ranges::copy(read_values(op.x, row / out_frames * frames + frame), &window[tap * op.x.cols]);
    }
    writes.push_back({"out", op.out, row, share(std::move(window))});
  }
  return writes;
}

Writes reference(const Copy& op) { return reference(Im2col{.x = op.x, .out = op.out}); }

Writes reference(const Attention& op) {
  Writes writes;
  const int64_t queries = op.q.rows / op.batches;
  const int64_t keys = op.k.rows / op.batches;
  for (int64_t batch = 0; batch < op.batches; ++batch) {
    std::vector<Value> sequence;
    for (int64_t row = batch * keys; row < (batch + 1) * keys; ++row) {
      std::ranges::copy(read_values(op.k, row), std::back_inserter(sequence));
      std::ranges::copy(read_values(op.v, row), std::back_inserter(sequence));
    }
    RowMemo memo;
    for (int64_t query = 0; query < queries; ++query) {
      const int64_t row = batch * queries + query;
      const int64_t seen = op.causal ? query + keys - queries + 1 : keys;
      const auto attend_row = [&] {
        std::vector<const Value*> entries(seen);
        for (int64_t key = 0; key < seen; ++key) entries[key] = &sequence[key * 2 * op.k.cols];
        return attend(read_row(op.q, row), entries, op.q.cols / op.heads, op.scale);
      };
      writes.push_back({"out", op.out, row, memo.get(concat(seen, ":", RowMemo::key(op.q, row)), attend_row)});
    }
  }
  return writes;
}

Writes reference(const CachedAttention& op) {
  Writes writes;
  RowMemo memo;
  for (int64_t row = 0; row < op.q.rows; ++row) {
    const KvSlot place = record<KvSlot>(op.slot_mapping, row);
    const auto attend_row = [&] {
      std::vector<const Value*> entries;
      for (int32_t position = 0; place.slot != no_slot && position <= place.position; ++position) {
        const int32_t slot = op.beam_indirection ? record<int32_t>(op.beam_indirection, row, position) : place.slot;
        entries.push_back(cached(*op.cache, op.layer, {slot, position}));
      }
      return attend(read_row(op.q, row), entries, KvCacheShape::head_size, op.scale);
    };
    const std::string key =
        RowMemo::key(op.q, row) + RowMemo::key(op.slot_mapping, row) + RowMemo::key(op.beam_indirection, row);
    writes.push_back({"out", op.out, row, memo.get(key, attend_row)});
  }
  return writes;
}

Writes reference(const AttentionScores& op) {
  Writes writes;
  const int64_t head = op.head * KvCacheShape::head_size;
  for (int64_t row = 0; row < op.q.rows; ++row) {
    const KvSlot place = record<KvSlot>(op.slot_mapping, row);
    const std::vector<double> q = read_row(op.q, row);
    std::vector<Value> scores(op.out.cols);
    const int64_t seen = place.slot == no_slot ? 0 : std::min<int64_t>(place.position + 1, op.out.cols);
    for (int32_t position = 0; position < seen; ++position) {
      const Value sum =
          dot(cached(*op.cache, op.layer, {place.slot, position}) + head, &q[head], KvCacheShape::head_size);
      scores[position] = {sum.value * op.scale, sum.magnitude * std::abs(op.scale)};
    }
    writes.push_back({"out", op.out, row, share(std::move(scores))});
  }
  return writes;
}

}  // namespace pinna::test
