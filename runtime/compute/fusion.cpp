#include "compute/fusion.h"

#include <utility>

#include "compute/operands.h"
#include "core/integers.h"

namespace pinna {
namespace {

// ResidualNorm's kernels move four floats at a time.
constexpr InputFormat aligned_floats{.type = DType::f32,
                                     .k_multiple = 4,
                                     .reads_any_type = false,
                                     .reads_any_k = false,
                                     .alignment = 4 * size_of(DType::f32)};

template <class Kind>
const Kind* first_of(std::span<const Op> ops) {
  return ops.empty() ? nullptr : std::get_if<Kind>(&ops.front());
}

// The fused kernel reads a parameter while other rows of x are being written.
bool is_parameter_for(const Tensor& parameter, const Tensor& x) {
  return !parameter || (can_read(aligned_floats, parameter) && !overlap(parameter, x));
}

// Returns the first op if it is a LayerNorm of x with no further operands.
const LayerNorm* first_norm_of(std::span<const Op> ops, const Tensor& x) {
  const auto* op = first_of<LayerNorm>(ops);
  if (op == nullptr || op->residual || op->sum || op->mean || op->inverse_deviation) return nullptr;
  return same_view(op->x, x) && is_parameter_for(op->norm.weight, x) && is_parameter_for(op->norm.bias, x) ? op
                                                                                                           : nullptr;
}

bool is_gemm_input(const LayerNorm* op) {
  return op != nullptr && op->approximate && op->out.type == DType::f16 &&
         op->out.offset % aligned_floats.alignment == 0;
}

// Returns the most splits whose partial sums still run in one wave.
int64_t choose_k_splits(const Linear& op, const SplitKSupport& support) {
  const WeightsShape& weights = op.weights->shape;
  const bool only_adds = same_view(op.residual, op.out) && op.activation == Activation::none && !op.norm;
  if (op.matmul != Matmul::gemm || !only_adds || !is_parameter_for(op.bias, op.out)) return 1;
  if (weights.rows % SplitKSupport::tile != 0) return 1;
  const int64_t tiles = ceil_div(op.x.rows, SplitKSupport::tile) * (weights.rows / SplitKSupport::tile);
  for (int64_t splits = ResidualNorm::max_splits; splits > 1; splits /= 2) {
    const bool divides = weights.cols % (splits * SplitKSupport::tile) == 0 && weights.cols / splits >= support.min_k;
    if (divides && tiles * splits <= support.wave_tiles) return splits;
  }
  return 1;
}

// Moves the norms of fused.x from the front of `ops` into `fused`, and returns how many there were.
size_t fuse_norms(std::span<const Op> ops, ResidualNorm& fused) {
  size_t count = 0;
  if (const LayerNorm* op = first_norm_of(ops, fused.x); op != nullptr && same_view(op->out, fused.x)) {
    fused.x_norm = op->norm;
    ++count;
  }
  if (const LayerNorm* op = first_norm_of(ops.subspan(count), fused.x); is_gemm_input(op)) {
    fused.out_norm = op->norm;
    fused.out = op->out;
    ++count;
  }
  return count;
}

class Fusion {
 public:
  Fusion(Program& program, const Device& device) : program_(program), device_(device) {}

  // Adds the first op, with any that fuse with it, and returns how many those were.
  size_t add_first(std::span<const Op> ops) {
    if (const auto* linear = first_of<Linear>(ops); linear != nullptr && suits(linear->out)) {
      ResidualNorm fused{.x = linear->out};
      const int64_t splits = choose_k_splits(*linear, device_.matmul_support(*linear->weights).split_k);
      if (const size_t norms = fuse_norms(ops.subspan(1), fused); norms > 0 && splits > 1) {
        add_split(*linear, splits, std::move(fused));
        return 1 + norms;
      }
    } else if (const auto* norm = first_of<LayerNorm>(ops); norm != nullptr && suits(norm->x)) {
      ResidualNorm fused{.x = norm->x};
      if (const size_t norms = fuse_norms(ops, fused); norms > 1) {
        ops_.emplace_back(std::move(fused));
        return norms;
      }
    }
    ops_.push_back(ops.front());
    return 1;
  }

  std::vector<Op> take_ops() { return std::move(ops_); }

 private:
  bool suits(const Tensor& x) const {
    return x && can_read(aligned_floats, x) && x.cols <= device_.fusion_support().max_residual_norm_cols;
  }

  void add_split(Linear op, int64_t splits, ResidualNorm fused) {
    fused.partials = op.out = program_.scratch(DType::f32, op.out.rows, splits * op.out.cols);
    fused.bias = std::exchange(op.bias, {});
    op.residual = {};
    op.k_splits = splits;
    ops_.emplace_back(std::move(op));
    ops_.emplace_back(std::move(fused));
  }

  Program& program_;
  const Device& device_;
  std::vector<Op> ops_;
};

}  // namespace

std::vector<Op> fuse_residual_norms(std::span<const Op> ops, Program& program, const Device& device) {
  // In `exact`, a row's bits must not depend on the number of rows, as the choice of splits does.
  if (program.precision() == Precision::exact) return {ops.begin(), ops.end()};
  Fusion fusion(program, device);
  while (!ops.empty()) ops = ops.subspan(fusion.add_first(ops));
  return fusion.take_ops();
}

}  // namespace pinna
