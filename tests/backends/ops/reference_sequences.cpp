// The references of the ops that take statistics over time.
#include "backends/ops/reference.h"

namespace pinna::test {
namespace {

struct Statistics {
  Value mean;
  double squares = 0;  // The sum of the squared deviations from the mean.
};

// Returns the statistics of each group of `size` consecutive columns, over all rows of `x`.
std::vector<Statistics> statistics_of(const Tensor& x, int64_t size) {
  std::vector<Statistics> groups(x.cols / size);
  const auto for_each_value = [&](const auto& visit) {
    for (int64_t row = 0; row < x.rows; ++row) {
      const std::vector<double> values = read_row(x, row);
      for (int64_t col = 0; col < x.cols; ++col) visit(groups[col / size], values[col]);
    }
  };
  const auto count = static_cast<double>(x.rows * size);
  for_each_value([&](Statistics& group, double value) { group.mean = plus(group.mean, value / count); });
  for_each_value([](Statistics& group, double value) {
    group.squares += (value - group.mean.value) * (value - group.mean.value);
  });
  return groups;
}

template <class SequenceOp>
Tensor real_frames(const SequenceOp& op, int64_t batch) {
  const int64_t frames = op.x.rows / op.batches;
  return op.x.row_range(batch * frames, length_of(op.lengths, batch, frames));
}

}  // namespace

Writes reference(const Moments& op) {
  Writes writes;
  for (int64_t batch = 0; batch < op.batches; ++batch) {
    const Tensor x = real_frames(op, batch);
    const auto divisor = static_cast<double>(std::max<int64_t>(x.rows - op.correction, 1));
    std::vector<Value> means;
    std::vector<Value> deviations;
    for (const Statistics& column : statistics_of(x, 1)) {
      const double deviation = std::sqrt(column.squares / divisor + op.epsilon);
      means.push_back(column.mean);
      deviations.push_back({deviation, deviation + column.mean.magnitude});
    }
    writes.push_back({"mean", op.mean, batch, share(std::move(means))});
    if (op.deviation) writes.push_back({"deviation", op.deviation, batch, share(std::move(deviations))});
  }
  return writes;
}

Writes reference(const GroupNorm& op) {
  Writes writes;
  const int64_t frames = op.x.rows / op.batches;
  const int64_t size = op.x.cols / op.groups;
  const std::vector<double> weight = read_row(op.norm.weight, 0);
  const std::vector<double> bias = read_row(op.norm.bias, 0);
  const Row zeros = share(std::vector<Value>(op.x.cols));
  for (int64_t batch = 0; batch < op.batches; ++batch) {
    const Tensor x = real_frames(op, batch);
    const std::vector<Statistics> groups = statistics_of(x, size);
    const auto normalise_row = [&](int64_t row) {
      std::vector<Value> values = read_values(x, row);
      for (int64_t col = 0; col < x.cols; ++col) {
        const auto& [mean, squares] = groups[col / size];
        const double factor = weight[col] / std::sqrt(squares / static_cast<double>(x.rows * size) + op.norm.epsilon);
        const Value scaled{(values[col].value - mean.value) * factor,
                           (values[col].magnitude + mean.magnitude) * std::abs(factor)};
        values[col] = activate_computed(op.activation, plus(scaled, bias[col]));
      }
      return values;
    };
    RowMemo memo;
    for (int64_t row = 0; row < frames; ++row) {
      const Row values = row < x.rows ? memo.get(RowMemo::key(x, row), [&] { return normalise_row(row); }) : zeros;
      writes.push_back({"out", op.out, batch * frames + row, values});
    }
  }
  return writes;
}

}  // namespace pinna::test
