// Each kernel set's tolerances are at most about four times the largest error that was measured with it, so that a
// kernel which loses precision fails. pinna-test-ops ends by printing the measured errors in the layout of these
// tables.
//
// A kernel set that has not been measured gets the rows marked `other_kernel_sets`. Those rows hold the bounds that the
// documentation promises for any device.
#include "backends/ops/tolerances.h"

#include <algorithm>
#include <limits>

#include "core/error.h"

namespace pinna::test {
namespace {

using enum Precision;

constexpr double unbounded = std::numeric_limits<double>::infinity();

template <class... Kinds>
bool is_one_of(const Op& op) {
  return (std::holds_alternative<Kinds>(op) || ...);
}

}  // namespace

// clang-format off
const ToleranceTable& op_tolerances() {
  static const ToleranceTable table{"Ops",
                                  {"matmul", "attention", "embed", "gelu", "norm", "softmax", "add, max"}, {
      // A device may round both operands of a matmul to bf16 in `balanced`, and to 8 bits in `fast`.
      {other_kernel_sets, exact,    {4e-6,   4e-6,        2e-7,    1e-6,   1e-6,   2e-6,      0}},
      {other_kernel_sets, balanced, {4e-3,   8e-3,        4e-3,    5e-4,   2e-6,   1e-5,      0}},
      {other_kernel_sets, fast,     {3e-2,   4e-2,        4e-2,    5e-4,   2e-6,   1e-5,      0}},
  }};
  return table;
}

const ToleranceTable& speech_tolerances() {
  static const ToleranceTable table{"Speech",
                                  {"frames L2", "logits max", "KL", "tokens"}, {
      {other_kernel_sets, exact,    {1e-4,      1e-3,         1e-8, 0}},
      {other_kernel_sets, balanced, {3e-2,      unbounded,    2e-4, 0.05}},
      {other_kernel_sets, fast,     {2e-1,      unbounded,    5e-3, 0.1}},
  }};
  return table;
}

const ToleranceTable& wide_model_tolerances() {
  static const ToleranceTable table{"Wide model",
                                  {"frames L2", "logits max", "KL"}, {
      {other_kernel_sets, exact,    {1e-4,      1e-3,         1e-8}},
      {other_kernel_sets, balanced, {3e-2,      unbounded,    2e-4}},
      {other_kernel_sets, fast,     {2e-1,      unbounded,    5e-3}},
  }};
  return table;
}
// clang-format on

const char* tolerance_column(const Op& op) {
  if (is_one_of<Linear, Conv1d>(op)) return "matmul";
  if (is_one_of<Attention, CachedAttention, AttentionScores>(op)) return "attention";
  if (is_one_of<Embed>(op)) return "embed";
  if (is_one_of<Gelu, Geglu, GegluBackward>(op)) return "gelu";
  if (is_one_of<LayerNorm>(op)) return "norm";
  if (is_one_of<Softmax, LogSumExp, ProcessLogits, AppendToken, BeamSelect, GatherLogprobs>(op)) return "softmax";
  return "add, max";
}

double ToleranceTable::tolerance(const std::string& kernel_set, Precision precision, const std::string& column) const {
  const auto row_for = [&](const std::string& name) {
    return std::ranges::find_if(rows, [&](const Row& row) {
      return row.precision == precision &&
             concat(" ", row.kernel_sets, " ").find(concat(" ", name, " ")) != std::string::npos;
    });
  };
  const auto own = row_for(kernel_set);
  const Row& row = own != rows.end() ? *own : *row_for(other_kernel_sets);
  return row.tolerances.at(std::ranges::find(columns, column) - columns.begin());
}

std::string kernel_set_name(const DeviceInfo& device, const std::string& kernels) {
  if (device.backend == BackendId::cpu) return "cpu/" + kernels;
  if (device.backend == BackendId::cuda) return "cuda/" + kernels;
  if (device.name.starts_with("llvmpipe")) return "lavapipe/" + kernels;
  return (device.name.starts_with("NVIDIA") ? "nvidia-vulkan/" : "vulkan/") + kernels;
}

}  // namespace pinna::test
