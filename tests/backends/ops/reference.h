// Every op in plain f64, on host memory. An op returns what it would write; only caches are changed at once.
#pragma once

#include <limits>
#include <string>
#include <unordered_map>

#include "backends/ops/host_memory.h"

namespace pinna::test {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// Part of one row of an output. Values past the tensor's last column are not written.
struct Write {
  const char* name = "";
  Tensor tensor;
  int64_t row = 0;
  Row values;
  int64_t first_col = 0;

  int64_t count() const { return std::min<int64_t>(std::ssize(*values), tensor.cols - first_col); }
};
using Writes = std::vector<Write>;

Writes reference(const Linear& op);
Writes reference(const Conv1d& op);
Writes reference(const Attention& op);
Writes reference(const CachedAttention& op);
Writes reference(const AttentionScores& op);
Writes reference(const Embed& op);
Writes reference(const ProcessLogits& op);
Writes reference(const AppendToken& op);
Writes reference(const BeamSelect& op);
Writes reference(const GatherLogprobs& op);
Writes reference(const Add& op);
Writes reference(const Gelu& op);
Writes reference(const Geglu& op);
Writes reference(const GegluBackward& op);
Writes reference(const LayerNorm& op);
Writes reference(const Softmax& op);
Writes reference(const RowMax& op);
Writes reference(const LogSumExp& op);

// ---- What the references share.

inline Row share(std::vector<Value> values) { return std::make_shared<const std::vector<Value>>(std::move(values)); }

Value activate(Activation form, const Value& x);
// Minus infinity for no values, or for none but minus infinity.
double log_sum_exp(const std::vector<double>& values);

struct Normalised {
  std::vector<Value> values;
  Value mean;
  Value inverse_deviation;
};
Normalised normalise(const std::vector<double>& x, const Norm& norm);

// Works out a row of results once for each distinct row of inputs.
class RowMemo {
 public:
  template <class Compute>
  Row get(const std::string& inputs, const Compute& compute) {
    Row& row = rows_[inputs];
    if (!row) row = share(compute());
    return row;
  }

  // Empty if the tensor was left out.
  static std::string key(const Tensor& tensor, int64_t row) {
    if (!tensor) return {};
    return {reinterpret_cast<const char*>(address_of(tensor, row)),
            static_cast<size_t>(tensor.cols * size_of(tensor.type))};
  }

 private:
  std::unordered_map<std::string, Row> rows_;
};

}  // namespace pinna::test
