#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/ops/reference.h"
#include "backends/ops/tolerances.h"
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

// Returns activation(x weights^T + bias) + residual, for a Linear or a Conv.
template <class Matmul>
std::vector<Value> project(const Matmul& op, const std::vector<Value>& x, int64_t residual_row) {
  const auto& weights = static_cast<const HostWeights&>(*op.weights);
  const std::vector<double> bias = read_row(op.bias, 0);
  const std::vector<double> residual = read_row(op.residual, residual_row);
  std::vector<Value> out(weights.shape.rows);
  for (size_t col = 0; col < out.size(); ++col) {
    const Value sum = plus(dot(x.data(), &weights.floats[col * x.size()], std::ssize(x)), op.bias ? bias[col] : 0);
    out[col] = plus(activate_computed(op.activation, sum), op.residual ? residual[col] : 0);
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

// `entries` has a key and then a value, each as wide as `q`, for every position that the query sees. `score_term`
// returns what is added to an entry's score in the head that starts at a column.
std::vector<Value> attend(const std::vector<double>& q, const std::vector<const Value*>& entries, int64_t head_size,
                          double scale, const std::function<double(size_t entry, size_t column)>& score_term = {}) {
  std::vector<Value> out(q.size());
  std::vector<double> scores(entries.size());
  for (size_t head = 0; head < q.size(); head += head_size) {
    for (size_t key = 0; key < entries.size(); ++key) {
      scores[key] =
          scale * dot(entries[key] + head, &q[head], head_size).value + (score_term ? score_term(key, head) : 0);
    }
    const double total = log_sum_exp(scores);
    double magnitude = 0;
    for (size_t key = 0; key < entries.size(); ++key) {
      if (scores[key] == -infinity) continue;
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

// The keys and values of one sequence of an Attention.
class AttendedSequence {
 public:
  AttendedSequence(const Attention& op, int64_t batch)
      : op_(op), queries_(op.q.rows / op.batches), keys_(op.k.rows / op.batches), batch_(batch) {
    for (int64_t row = batch * keys_; row < (batch + 1) * keys_; ++row) {
      std::ranges::copy(read_values(op.k, row), std::back_inserter(entries_));
      std::ranges::copy(read_values(op.v, row), std::back_inserter(entries_));
    }
    for (int64_t row = 0; row < op.positions.rows; ++row) positions_.push_back(read_values(op.positions, row));
  }

  std::vector<Value> attend_query(int64_t query) const {
    const std::vector<double> q = read_row(op_.q, batch_ * queries_ + query);
    // A query of NaN is a padding frame.
    if (std::isnan(q[0])) return std::vector<Value>(q.size(), {.kind = Value::Kind::unspecified});
    const int64_t position = query + keys_ - queries_;
    std::vector<int64_t> seen;
    std::vector<const Value*> entries;
    for (int64_t key = 0; key < keys_; ++key) {
      if (!sees(position, key)) continue;
      seen.push_back(key);
      entries.push_back(&entries_[key * 2 * op_.k.cols]);
    }
    std::vector<double> biased = q;
    const std::vector<double> position_bias = read_row(op_.position_bias, 0);
    for (size_t col = 0; col < position_bias.size(); ++col) biased[col] += position_bias[col];
    const int64_t size = op_.q.cols / op_.heads;
    return attend(q, entries, size, op_.scale, [&](size_t entry, size_t column) {
      const int64_t key = seen[entry];
      const int64_t bias_row =
          op_.bias.rows == queries_ ? query : static_cast<int64_t>(column) / size * queries_ + query;
      const double bias = op_.bias ? load(op_.bias.type, address_of(op_.bias, bias_row, key)) : 0;
      if (!op_.positions) return bias;
      return bias + op_.scale * dot(&positions_[keys_ - 1 - (position - key)][column], &biased[column], size).value;
    });
  }

 private:
  bool sees(int64_t position, int64_t key) const {
    if (key >= length_of(op_.lengths, batch_, keys_) || (op_.causal && key > position)) return false;
    if (op_.first_keys && key < record<int32_t>(op_.first_keys, batch_)) return false;
    if (!op_.window) return true;
    const int64_t chunks_ahead = key / op_.window->chunk - position / op_.window->chunk;
    return chunks_ahead >= -op_.window->before && chunks_ahead <= op_.window->after;
  }

  const Attention& op_;
  int64_t queries_;
  int64_t keys_;
  int64_t batch_;
  std::vector<Value> entries_;
  std::vector<std::vector<Value>> positions_;
};

constexpr int64_t zero_tap = -1;

// Returns the row of x under each tap of one output row of a convolution, or `zero_tap`.
template <class Convolution>
std::vector<int64_t> tap_rows(const Convolution& op, int64_t row, int64_t first_frame = 0) {
  const ConvShape& shape = op.shape;
  const int64_t frames = shape.frames_of(op.x);
  const int64_t out_frame = row / shape.out_width() % shape.out_frames_of(op.out);
  const int64_t batch = row / (op.out.rows / shape.batches);
  const int64_t length = length_of(shape.lengths, batch, first_frame + frames) - first_frame;
  const auto input = [](const ConvAxis& axis, int64_t output, int64_t tap) {
    return output * axis.stride + tap * axis.dilation - axis.padding_before;
  };
  std::vector<int64_t> rows;
  for (int64_t tap = 0; tap < shape.taps(); ++tap) {
    const int64_t frame = input(shape.time, out_frame, tap / shape.frequency.kernel);
    const int64_t position = input(shape.frequency, row % shape.out_width(), tap % shape.frequency.kernel);
    const bool inside = frame >= 0 && frame < length && position >= 0 && position < shape.width;
    rows.push_back(inside ? (batch * frames + frame) * shape.width + position : zero_tap);
  }
  return rows;
}

std::vector<Value> read_taps(const Tensor& x, const std::vector<int64_t>& rows) {
  std::vector<Value> window(rows.size() * x.cols);
  for (size_t tap = 0; tap < rows.size(); ++tap) {
    if (rows[tap] != zero_tap) std::ranges::copy(read_values(x, rows[tap]), &window[tap * x.cols]);
  }
  return window;
}

// Passes each tap of a window through the gate. A device may round the results to x's type.
std::vector<Value> gated_taps(const Tensor& x, const std::vector<Value>& window) {
  const int64_t channels = x.cols / 2;
  std::vector<Value> gated(window.size() / 2);
  for (int64_t i = 0; i < std::ssize(gated); ++i) {
    const int64_t gate = i / channels * x.cols + i % channels;
    gated[i] = exactly(activate(Activation::sigmoid, window[gate]).value * window[gate + channels].value);
    gated[i].slack = storage_error(x.type, gated[i].magnitude);
  }
  return gated;
}

struct DepthwiseParameters {
  std::vector<double> weights;
  std::vector<double> bias;
};

DepthwiseParameters read_parameters(const DepthwiseConv& op) {
  return {read_row(op.weights.reshaped(1, op.weights.rows * op.weights.cols), 0), read_row(op.bias, 0)};
}

// Returns one row of a depthwise convolution's result.
std::vector<Value> convolve_channels(const DepthwiseConv& op, const DepthwiseParameters& parameters,
                                     std::vector<Value> window) {
  constexpr double steepest_activation = 1.13;  // This is GELU's largest slope.
  if (op.gated) window = gated_taps(op.x, window);
  const auto& [weights, bias] = parameters;
  std::vector<Value> out(op.out.cols);
  for (size_t i = 0; i < window.size(); ++i) {
    Value& sum = out[i % out.size()];
    sum.value += window[i].value * weights[i];
    sum.magnitude += window[i].magnitude * std::abs(weights[i]);
    sum.slack += window[i].slack * std::abs(weights[i]);
  }
  for (size_t col = 0; col < out.size(); ++col) {
    const double input_slack = std::exchange(out[col].slack, 0);
    out[col] = activate_computed(op.activation, plus(out[col], op.bias ? bias[col] : 0));
    out[col].slack += steepest_activation * input_slack;
  }
  return out;
}

// A device may round the source's results to x's type, and need not store them.
Writes convolve_source(const DepthwiseConv& op, const DepthwiseParameters& parameters) {
  const Writes inputs = reference(op.source_into_x());
  Writes writes = each_row("out", op.out, [&](int64_t row) {
    std::vector<Value> window;
    for (const int64_t from : tap_rows(op, row)) {
      for (Value value : from == zero_tap ? std::vector<Value>(op.x.cols) : *inputs[from].values) {
        value.slack += storage_error(op.x.type, std::abs(value.value));
        window.push_back(value);
      }
    }
    return convolve_channels(op, parameters, window);
  });
  const Row anything = share(std::vector(op.x.cols, Value{.kind = Value::Kind::unspecified}));
  for (int64_t row = 0; row < op.x.rows; ++row) writes.push_back({"x", op.x, row, anything});
  return writes;
}

std::string key_of_taps(const Tensor& x, const std::vector<int64_t>& rows) {
  std::string key;
  for (const int64_t row : rows) key += row == zero_tap ? "0" : "x" + RowMemo::key(x, row);
  return key;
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

Writes reference(const Conv& op) {
  Writes writes;
  RowMemo memo;
  for (int64_t row = 0; row < op.out.rows; ++row) {
    const std::vector<int64_t> taps = tap_rows(op, row);
    const int64_t residual_row = op.residual ? row % op.residual.rows : 0;
    const auto convolve = [&] { return project(op, read_taps(op.x, taps), residual_row); };
    writes.push_back(
        {"out", op.out, row, memo.get(key_of_taps(op.x, taps) + RowMemo::key(op.residual, residual_row), convolve)});
  }
  return writes;
}

Writes reference(const Im2col& op) {
  return each_row("out", op.out, [&](int64_t row) {
    std::vector<Value> window = read_taps(op.x, tap_rows(op, row, op.first_frame));
    window.resize(op.out.cols);
    return window;
  });
}

Writes reference(const DepthwiseConv& op) {
  const DepthwiseParameters parameters = read_parameters(op);
  if (op.source) return convolve_source(op, parameters);
  Writes writes;
  RowMemo memo;
  for (int64_t row = 0; row < op.out.rows; ++row) {
    const std::vector<int64_t> taps = tap_rows(op, row);
    const auto convolve = [&] { return convolve_channels(op, parameters, read_taps(op.x, taps)); };
    writes.push_back({"out", op.out, row, memo.get(key_of_taps(op.x, taps), convolve)});
  }
  return writes;
}

Writes reference(const Attention& op) {
  Writes writes;
  const int64_t queries = op.q.rows / op.batches;
  const bool depends_on_position = op.causal || op.bias || op.positions || op.window;
  for (int64_t batch = 0; batch < op.batches; ++batch) {
    const AttendedSequence sequence(op, batch);
    RowMemo memo;
    for (int64_t query = 0; query < queries; ++query) {
      const int64_t row = batch * queries + query;
      const std::string key = depends_on_position ? concat(query) : RowMemo::key(op.q, row);
      writes.push_back({"out", op.out, row, memo.get(key, [&] { return sequence.attend_query(query); })});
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
