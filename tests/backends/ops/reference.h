// The reference for every op, in plain f64 on host memory. A reference returns the writes that the op must make, and
// changes nothing itself except KV caches.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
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
Writes reference(const Conv& op);
Writes reference(const Im2col& op);
Writes reference(const DepthwiseConv& op);
Writes reference(const Attention& op);
Writes reference(const CachedAttention& op);
Writes reference(const AttentionScores& op);
Writes reference(const Embed& op);
Writes reference(const ProcessLogits& op);
Writes reference(const AppendToken& op);
Writes reference(const BeamSelect& op);
Writes reference(const GatherLogprobs& op);
Writes reference(const LstmCell& op);
Writes reference(const TransducerStep& op);
Writes reference(const Copy& op);
Writes reference(const Transpose& op);
Writes reference(const Gather& op);
Writes reference(const Moments& op);
Writes reference(const GroupNorm& op);
Writes reference(const Add& op);
Writes reference(const Multiply& op);
Writes reference(const Activate& op);
Writes reference(const Glu& op);
Writes reference(const GluBackward& op);
Writes reference(const LayerNorm& op);
Writes reference(const ResidualNorm& op);
Writes reference(const Softmax& op);
Writes reference(const RowMax& op);
Writes reference(const LogSumExp& op);
Writes reference(const TopK& op);

// ---- Helpers that several references use.

inline Row share(std::vector<Value> values) { return std::make_shared<const std::vector<Value>>(std::move(values)); }

inline Value exactly(double value) { return {value, std::abs(value)}; }
inline Value plus(const Value& x, double term) { return {x.value + term, x.magnitude + std::abs(term), x.slack}; }
std::vector<Value> read_values(const Tensor& tensor, int64_t row);
Writes each_row(const char* name, const Tensor& out, const std::function<std::vector<Value>(int64_t)>& compute);

inline int64_t length_of(const Tensor& lengths, int64_t batch, int64_t frames) {
  return lengths ? std::clamp<int64_t>(record<int32_t>(lengths, batch), 0, frames) : frames;
}

Value activate(Activation form, const Value& x);
// As `activate`, for an input that a kernel has computed with some error.
Value activate_computed(Activation form, const Value& x);
// Returns minus infinity if there are no values, or if all are minus infinity.
double log_sum_exp(const std::vector<double>& values);

struct Normalised {
  std::vector<Value> values;
  Value mean;
  Value inverse_deviation;
};
Normalised normalise(const std::vector<double>& x, const Norm& norm);

// Memoises rows of results, keyed by the bytes of their input rows.
class RowMemo {
 public:
  template <class Compute>
  Row get(const std::string& inputs, const Compute& compute) {
    Row& row = rows_[inputs];
    if (!row) row = share(compute());
    return row;
  }

  // Returns the bytes of a row, or no bytes if the tensor is an operand that was left out.
  static std::string key(const Tensor& tensor, int64_t row) {
    if (!tensor) return {};
    return {reinterpret_cast<const char*>(address_of(tensor, row)),
            static_cast<size_t>(tensor.cols * size_of(tensor.type))};
  }

 private:
  std::unordered_map<std::string, Row> rows_;
};

}  // namespace pinna::test
