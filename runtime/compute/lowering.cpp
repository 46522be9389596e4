#include "compute/lowering.h"

#include <algorithm>
#include <utility>

#include "compute/operands.h"
#include "core/integers.h"

namespace pinna {
namespace {

Matmul choose_matmul(const MatmulSupport& support, int64_t rows) {
  return rows <= support.max_gemv_rows ? Matmul::gemv : Matmul::gemm;
}

const MatmulKernelSupport& kernel_of(const MatmulSupport& support, Matmul matmul) {
  return matmul == Matmul::gemv ? support.gemv : support.gemm;
}

// Returns whether the kernel can take the op's input and norm as they are.
bool can_run(const MatmulKernelSupport& kernel, const Linear& op) {
  if (!op.norm) return can_read(kernel.input, op.x);
  const std::optional<InputFormat>& format = kernel.fused_norm_input;
  return format && can_read(*format, op.x) && can_read(*format, op.norm.weight) && can_read(*format, op.norm.bias);
}

// Returns how many rows of `cols` values stay within the device's largest operand, whatever their type and padding.
int64_t max_rows(const MatmulSupport& support, int64_t cols) {
  const int64_t k_multiple = std::max(support.gemm.input.k_multiple, support.gemv.input.k_multiple);
  return std::max<int64_t>(support.max_operand_bytes / (round_up(cols, k_multiple) * size_of(DType::f32)), 1);
}

// Returns the convolution of one of the op's sequences.
Conv1d sequence_of(Conv1d op, int64_t batch) {
  const int64_t frames = op.x.rows / op.batches;
  const int64_t out_frames = op.out.rows / op.batches;
  op.x = op.x.row_range(batch * frames, frames);
  op.out = op.out.row_range(batch * out_frames, out_frames);
  op.batches = 1;
  return op;
}

// Narrows the convolution of one sequence to `count` output frames, from `first` on. The result's `padding` counts
// only the zero frames before its input, as Im2col's does.
Conv1d frame_range(Conv1d op, int64_t first, int64_t count) {
  const int64_t first_tap = first * op.stride - op.padding;
  const int64_t start = std::clamp<int64_t>(first_tap, 0, op.x.rows);
  const int64_t end = std::clamp(first_tap + (count - 1) * op.stride + op.kernel, start, op.x.rows);
  op.x = op.x.row_range(start, end - start);
  op.padding = std::max<int64_t>(-first_tap, 0);
  if (op.residual) op.residual = op.residual.row_range(first, count);
  op.out = op.out.row_range(first, count);
  return op;
}

class Lowering {
 public:
  // The temporaries become scratch tensors of `program`.
  Lowering(Program& program, const Device& device) : program_(program), device_(device) {}

  // Every op but Linear and Conv1d stays as it is.
  template <class Kind>
  void operator()(const Kind& op) {
    ops_.emplace_back(op);
  }

  void operator()(const Linear& whole) {
    const MatmulSupport support = device_.matmul_support(*whole.weights);
    Linear op = whole;
    op.matmul = choose_matmul(support, op.x.rows);
    const MatmulKernelSupport& kernel = kernel_of(support, op.matmul);
    if (can_run(kernel, op)) {
      ops_.emplace_back(std::move(op));
      return;
    }
    const int64_t step = std::min(max_rows(support, op.x.cols), op.x.rows);
    for (int64_t first = 0; first < op.x.rows; first += step) {
      add_with_temporaries(std::get<Linear>(row_range(op, first, std::min(step, op.x.rows - first))), kernel.input);
    }
  }

  void operator()(const Conv1d& op) {
    const MatmulSupport support = device_.matmul_support(*op.weights);
    if (support.fuses_im2col) {
      std::get<Conv1d>(ops_.emplace_back(op)).matmul = choose_matmul(support, op.out.rows);
      return;
    }
    // An output frame takes `kernel` input frames in the temporary, and spans up to `stride` frames of the input.
    const int64_t most_rows = max_rows(support, std::max(op.kernel, op.stride) * op.x.cols);
    if (support.repeats_residual && op.out.rows <= most_rows) return add_im2col_and_linear(op, support);
    const int64_t out_frames = op.out.rows / op.batches;
    const int64_t step = std::min(most_rows, out_frames);
    for (int64_t batch = 0; batch < op.batches; ++batch) {
      for (int64_t first = 0; first < out_frames; first += step) {
        add_im2col_and_linear(frame_range(sequence_of(op, batch), first, std::min(step, out_frames - first)), support);
      }
    }
  }

  std::vector<Op> take_ops() { return std::move(ops_); }

 private:
  Tensor padded_temporary(const InputFormat& format, int64_t rows, int64_t cols) {
    return program_.scratch(format.type, rows, round_up(cols, format.k_multiple));
  }

  void add_with_temporaries(Linear op, const InputFormat& format) {
    if (op.norm) {
      const Tensor normalised = program_.scratch(format.type, op.x.rows, op.x.cols);
      ops_.emplace_back(LayerNorm{
          .x = op.x, .norm = std::exchange(op.norm, {}), .out = normalised, .approximate = format.type != DType::f32});
      op.x = normalised;
    }
    if (!can_read(format, op.x)) {
      const Tensor readable = padded_temporary(format, op.x.rows, op.x.cols);
      ops_.emplace_back(Copy{op.x, readable});
      op.x = readable;
    }
    ops_.emplace_back(std::move(op));
  }

  void add_im2col_and_linear(const Conv1d& op, const MatmulSupport& support) {
    const Matmul matmul = choose_matmul(support, op.out.rows);
    const Tensor windows = padded_temporary(kernel_of(support, matmul).input, op.out.rows, op.weights->shape.cols);
    ops_.emplace_back(Im2col{op.x, op.kernel, op.stride, op.padding, op.batches, windows});
    ops_.emplace_back(Linear{.x = windows,
                             .weights = op.weights,
                             .bias = op.bias,
                             .activation = op.activation,
                             .residual = op.residual,
                             .out = op.out,
                             .matmul = matmul});
  }

  Program& program_;
  const Device& device_;
  std::vector<Op> ops_;
};

}  // namespace

Program lower(const Program& program, const Device& device) {
  Program lowered = program;
  Lowering lowering(lowered, device);
  for (const Op& op : program.ops()) std::visit(lowering, op);
  lowered.replace_ops(lowering.take_ops());
  return lowered;
}

}  // namespace pinna
