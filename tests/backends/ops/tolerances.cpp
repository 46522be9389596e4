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

// The kernel sets in each of these groups round alike.
constexpr const char* vnni = "cpu/avx512-vnni cpu/avx-vnni";
constexpr const char* cuda = "cuda/hopper cuda/mma cuda/turing";
constexpr const char* nvidia_coopmat = "nvidia-vulkan/coopmat2 nvidia-vulkan/coopmat";
constexpr const char* nvidia_plain = "nvidia-vulkan/plain nvidia-vulkan/minimum";
constexpr const char* lavapipe = "lavapipe/coopmat lavapipe/plain lavapipe/minimum";

template <class... Kinds>
bool is_one_of(const Op& op) {
  return (std::holds_alternative<Kinds>(op) || ...);
}

}  // namespace

// clang-format off
const ToleranceTable& op_tolerances() {
  static const ToleranceTable table{"Ops",
                                  {"matmul", "attention", "embed", "activation", "norm", "softmax", "add, max"}, {
      // A device may round both operands of a matmul to bf16 in `balanced`, and to 8 bits in `fast`.
      {other_kernel_sets, exact,    {4e-6,   4e-6,        2e-7,    1e-6,         1e-6,   2e-6,      0}},
      {other_kernel_sets, balanced, {4e-3,   8e-3,        4e-3,    5e-4,         2e-6,   1e-5,      0}},
      {other_kernel_sets, fast,     {3e-2,   4e-2,        4e-2,    5e-4,         2e-6,   1e-5,      0}},
      {"cpu/amx",         exact,    {2e-6,   4e-6,        2e-7,    1e-6,         9e-7,   5e-7,      0}},
      {"cpu/amx",         balanced, {4e-3,   8e-3,        4e-3,    1e-6,         9e-7,   5e-7,      0}},
      {"cpu/amx",         fast,     {3e-2,   4e-2,        4e-2,    1e-6,         9e-7,   5e-7,      0}},
      {vnni,              exact,    {2e-6,   4e-6,        2e-7,    1e-6,         1e-6,   8e-7,      0}},
      {vnni,              balanced, {4e-4,   2e-3,        4e-4,    1e-6,         1e-6,   8e-7,      0}},
      {vnni,              fast,     {3e-2,   4e-2,        4e-2,    1e-6,         1e-6,   8e-7,      0}},
      {"cpu/avx512",      exact,    {2e-6,   4e-6,        2e-7,    1e-6,         9e-7,   5e-7,      0}},
      {"cpu/avx512",      balanced, {4e-4,   2e-3,        4e-4,    1e-6,         9e-7,   5e-7,      0}},
      {"cpu/avx512",      fast,     {3e-2,   4e-2,        4e-2,    1e-6,         9e-7,   5e-7,      0}},
      {"cpu/avx2",        exact,    {2e-6,   4e-6,        2e-7,    1e-6,         1e-6,   8e-7,      0}},
      {"cpu/avx2",        balanced, {4e-4,   2e-3,        4e-4,    1e-6,         1e-6,   8e-7,      0}},
      {"cpu/avx2",        fast,     {3e-2,   4e-2,        4e-2,    1e-6,         1e-6,   8e-7,      0}},
      {"cpu/baseline",    exact,    {2e-6,   4e-6,        2e-7,    1e-6,         1e-6,   1e-6,      0}},
      {"cpu/baseline",    balanced, {4e-4,   2e-3,        4e-4,    1e-6,         2e-6,   1e-6,      0}},
      {"cpu/baseline",    fast,     {4e-4,   4e-2,        4e-4,    1e-6,         2e-6,   1e-6,      0}},
      {cuda,              exact,    {1e-6,   3e-6,        2e-7,    1e-6,         6e-7,   5e-7,      0}},
      {cuda,              balanced, {9e-4,   3e-3,        1e-3,    1e-4,         6e-7,   5e-7,      0}},
      {cuda,              fast,     {2e-2,   1e-2,        1e-3,    1e-4,         6e-7,   5e-7,      0}},
      {nvidia_coopmat,    exact,    {3e-6,   3e-6,        2e-7,    1e-6,         6e-7,   7e-7,      0}},
      {nvidia_coopmat,    balanced, {9e-4,   2e-3,        1e-3,    1e-6,         6e-7,   7e-7,      0}},
      {nvidia_coopmat,    fast,     {2e-2,   1e-2,        1e-3,    1e-6,         6e-7,   7e-7,      0}},
      {nvidia_plain,      exact,    {3e-6,   3e-6,        2e-7,    1e-6,         1e-6,   7e-7,      0}},
      {nvidia_plain,      balanced, {6e-4,   2e-3,        1e-3,    1e-6,         1e-6,   7e-7,      0}},
      {nvidia_plain,      fast,     {2e-2,   1e-2,        1e-3,    1e-6,         1e-6,   7e-7,      0}},
      {lavapipe,          exact,    {3e-6,   3e-6,        2e-7,    1e-6,         6e-7,   7e-7,      0}},
      {lavapipe,          balanced, {7e-4,   2e-3,        1e-3,    1e-6,         6e-7,   7e-7,      0}},
  }};
  return table;
}

const ToleranceTable& speech_tolerances() {
  static const ToleranceTable table{"Speech",
                                  {"frames L2", "logits max", "KL", "tokens"}, {
      {other_kernel_sets, exact,    {1e-4,      1e-3,         1e-8, 0}},
      {other_kernel_sets, balanced, {3e-2,      unbounded,    2e-4, 0.05}},
      {other_kernel_sets, fast,     {2e-1,      unbounded,    5e-3, 0.1}},
      {"cpu/amx",         exact,    {6e-6,      2e-4,         8e-12, 0}},
      {"cpu/amx",         balanced, {3e-2,      1,            5e-5, 5e-2}},
      {"cpu/amx",         fast,     {1e-1,      4,            1e-3, 1e-1}},
      {vnni,              exact,    {6e-6,      2e-4,         8e-12, 0}},
      {vnni,              balanced, {9e-3,      1e-1,         2e-6, 5e-2}},
      {vnni,              fast,     {1e-1,      4,            2e-3, 1e-1}},
      {"cpu/avx512",      exact,    {6e-6,      2e-4,         8e-12, 0}},
      {"cpu/avx512",      balanced, {9e-3,      1e-1,         2e-6, 5e-2}},
      {"cpu/avx512",      fast,     {2e-1,      8,            5e-3, 1e-1}},
      {"cpu/avx2",        exact,    {6e-6,      2e-4,         8e-12, 0}},
      {"cpu/avx2",        balanced, {8e-3,      1e-1,         2e-6, 5e-2}},
      {"cpu/avx2",        fast,     {1e-1,      4,            4e-3, 1e-1}},
      {"cpu/baseline",    exact,    {6e-6,      2e-4,         8e-12, 0}},
      {"cpu/baseline",    balanced, {8e-3,      1e-1,         2e-6, 5e-2}},
      {"cpu/baseline",    fast,     {7e-3,      6e-1,         4e-5, 1e-1}},
      {cuda,              exact,    {8e-6,      4e-4,         1e-11, 0}},
      {cuda,              balanced, {6e-3,      1e-1,         4e-6, 5e-2}},
      {cuda,              fast,     {1e-1,      4,            2e-3, 1e-1}},
      {nvidia_coopmat,    exact,    {1e-5,      8e-4,         5e-11, 0}},
      {nvidia_coopmat,    balanced, {4e-3,      1e-1,         2e-6, 5e-2}},
      {nvidia_coopmat,    fast,     {1e-1,      4,            2e-3, 1e-1}},
      {nvidia_plain,      exact,    {1e-5,      8e-4,         5e-11, 0}},
      {nvidia_plain,      balanced, {4e-3,      1e-1,         1e-6, 5e-2}},
      {nvidia_plain,      fast,     {1e-1,      4,            2e-3, 1e-1}},
  }};
  return table;
}

const ToleranceTable& wide_model_tolerances() {
  static const ToleranceTable table{"Wide model",
                                  {"frames L2", "logits max", "KL"}, {
      {other_kernel_sets, exact,    {1e-4,      1e-3,         1e-8}},
      {other_kernel_sets, balanced, {3e-2,      unbounded,    2e-4}},
      {other_kernel_sets, fast,     {2e-1,      unbounded,    5e-3}},
      {cuda,              exact,    {2e-6,      1e-5,         1e-12}},
      {cuda,              balanced, {1e-3,      8e-3,         3e-7}},
      {cuda,              fast,     {7e-2,      4e-1,         9e-4}},
  }};
  return table;
}
// clang-format on

const char* tolerance_column(const Op& op) {
  const auto* depthwise = std::get_if<DepthwiseConv>(&op);
  if (is_one_of<Linear, Conv>(op) || (depthwise != nullptr && depthwise->source)) return "matmul";
  if (is_one_of<Attention, CachedAttention, AttentionScores>(op)) return "attention";
  if (is_one_of<LstmCell, TransducerStep>(op)) return "softmax";
  if (is_one_of<Embed>(op)) return "embed";
  // This column has every op that may end in an activation, apart from the matmuls.
  if (is_one_of<Activate, Glu, GluBackward, DepthwiseConv, GroupNorm>(op)) return "activation";
  if (const auto* add = std::get_if<Add>(&op); add != nullptr && add->activation != Activation::none)
    return "activation";
  if (is_one_of<LayerNorm, Moments, Multiply>(op)) return "norm";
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
