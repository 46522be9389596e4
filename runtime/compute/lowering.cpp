#include "compute/lowering.h"

#include <algorithm>
#include <utility>

#include "compute/fusion.h"
#include "compute/long_ops.h"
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

bool repeats_residual(const Conv& op) { return op.residual && op.residual.rows != op.out.rows; }

// Returns the convolution of `count` of the op's sequences, from `first` on.
Conv sequence_range(Conv op, int64_t first, int64_t count) {
  const auto narrow = [first, count, batches = op.shape.batches](Tensor& tensor) {
    const int64_t rows = tensor.rows / batches;
    if (tensor) tensor = tensor.row_range(first * rows, count * rows);
  };
  if (!repeats_residual(op)) narrow(op.residual);
  narrow(op.x);
  narrow(op.shape.lengths);
  narrow(op.out);
  op.shape.batches = count;
  return op;
}

// Part of one sequence's convolution, whose input starts at `first_frame` of that sequence.
struct ConvPiece {
  Conv op;
  int64_t first_frame = 0;
};

// Narrows the convolution of one sequence to `count` output frames, from `first` on. The result's padding_after is
// stale, which does not matter to an Im2col.
ConvPiece frame_range(Conv op, int64_t first, int64_t count) {
  ConvAxis& time = op.shape.time;
  const int64_t frames = op.shape.frames_of(op.x);
  const int64_t first_tap = first * time.stride - time.padding_before;
  const int64_t start = std::clamp<int64_t>(first_tap, 0, frames);
  const int64_t end = std::clamp(first_tap + (count - 1) * time.stride + time.span(), start, frames);
  op.x = op.x.row_range(start * op.shape.width, (end - start) * op.shape.width);
  time.padding_before = std::max<int64_t>(-first_tap, 0);
  const int64_t width = op.shape.out_width();
  if (op.residual) op.residual = op.residual.row_range(first * width, count * width);
  op.out = op.out.row_range(first * width, count * width);
  return {std::move(op), start};
}

// Returns how many output frames an Im2col can take at once, so that its input and its result are both small enough.
int64_t max_output_frames(const MatmulSupport& support, const Conv& op) {
  const ConvShape& shape = op.shape;
  const int64_t frame_bytes = shape.width * std::max(op.x.stride, op.x.cols) * size_of(op.x.type);
  const int64_t by_input = (support.max_operand_bytes / frame_bytes - shape.time.span()) / shape.time.stride + 1;
  return std::max<int64_t>(std::min(by_input, max_rows(support, op.weights->shape.cols) / shape.out_width()), 1);
}

// Returns the convolution's im2col matrix as a view of x, if each window is consecutive in memory and the windows are
// evenly spaced. The view's rows overlap where the windows do.
std::optional<Tensor> windows_in_place(const Conv& op) {
  const ConvShape& shape = op.shape;
  const ConvAxis& time = shape.time;
  const bool reads_zeros = shape.lengths || time.padding_before > 0 || time.padding_after > 0;
  const bool consecutive = time.kernel == 1 || (time.dilation == 1 && op.x.dense());
  const bool evenly_spaced = shape.batches == 1 || op.out.rows * time.stride == op.x.rows;
  if (reads_zeros || !shape.is_one_dimensional() || !consecutive || !evenly_spaced) return std::nullopt;
  Tensor windows = op.x;
  windows.rows = op.out.rows;
  windows.cols *= time.kernel;
  windows.stride = windows.rows == 1 ? windows.cols : windows.stride * time.stride;
  return windows;
}

// As windows_in_place, but only if the device's kernel can read that view.
std::optional<Tensor> readable_windows(const Conv& op, const MatmulSupport& support) {
  const std::optional<Tensor> windows = windows_in_place(op);
  const InputFormat& format = kernel_of(support, choose_matmul(support, op.out.rows)).input;
  return windows && can_read(format, *windows) && windows->bytes() <= support.max_operand_bytes ? windows
                                                                                                : std::nullopt;
}

int64_t sequences_per_gemm(const Conv& op, const MatmulSupport& support) {
  if (repeats_residual(op) && !support.repeats_residual) return 1;
  if (readable_windows(op, support)) return op.shape.batches;
  // A long sequence fills the device by itself, and may then need no Im2col.
  const int64_t frames = op.shape.out_frames_of(op.out);
  const Conv first = sequence_range(op, 0, 1);
  if (frames >= least_piece_rows && readable_windows(first, support)) return 1;
  const int64_t by_input =
      support.max_operand_bytes / (first.x.rows * std::max(op.x.stride, op.x.cols) * size_of(op.x.type));
  return std::clamp<int64_t>(std::min(max_output_frames(support, op) / frames, by_input), 1, op.shape.batches);
}

bool fuses_gate(const DepthwiseConv& op, const FusionSupport& support) {
  constexpr InputFormat half_pairs{
      .type = DType::f16, .k_multiple = 2, .reads_any_type = false, .reads_any_k = false, .alignment = 4};
  const ConvAxis& time = op.shape.time;
  return op.shape.is_one_dimensional() && time.kernel <= support.max_gated_conv_taps && time.stride == 1 &&
         time.dilation == 1 && can_read(half_pairs, op.x) && can_read(half_pairs, op.out);
}

bool fuses_source(const DepthwiseConv& op, const Conv& source, const FusionSupport& support) {
  constexpr InputFormat aligned_halves{
      .type = DType::f16, .k_multiple = 16, .reads_any_type = false, .reads_any_k = false, .alignment = 16};
  const auto is_f32 = [](const Tensor& tensor) { return !tensor || tensor.type == DType::f32; };
  const bool suits_source = source.x.cols == 1 && is_f32(source.x) && is_f32(source.bias) &&
                            source.weights->shape.precision != Precision::exact &&
                            source.activation == Activation::relu;
  return suits_source && std::max(op.shape.taps(), source.shape.taps()) <= support.max_stem_conv_taps && !op.gated &&
         is_f32(op.bias) && op.activation == Activation::none && can_read(aligned_halves, op.out);
}

class Lowering {
 public:
  // The temporaries become scratch tensors of `program`.
  Lowering(Program& program, const Device& device) : program_(program), device_(device) {}

  // Most ops stay as they are.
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

  void operator()(const Conv& op) {
    const MatmulSupport support = device_.matmul_support(*op.weights);
    if (support.fuses_im2col) {
      std::get<Conv>(ops_.emplace_back(op)).matmul = choose_matmul(support, op.out.rows);
      return;
    }
    const int64_t step = sequences_per_gemm(op, support);
    for (int64_t first = 0; first < op.shape.batches; first += step) {
      add_sequences(sequence_range(op, first, std::min(step, op.shape.batches - first)), support);
    }
  }

  void operator()(const DepthwiseConv& whole) {
    DepthwiseConv op = whole;
    if (op.source && !fuses_source(op, *op.source, device_.fusion_support())) {
      if (op.x.rows > 0) (*this)(op.source_into_x());
      op.source.reset();
    }
    if (op.gated && !fuses_gate(op, device_.fusion_support())) {
      op.x = program_.scratch(op.x.type, op.x.rows, op.out.cols);
      op.gated = false;
      if (op.x.rows > 0) ops_.emplace_back(Glu{.x = whole.x, .form = Activation::sigmoid, .out = op.x});
    }
    ops_.emplace_back(std::move(op));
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

  void add_sequences(const Conv& op, const MatmulSupport& support) {
    if (const std::optional<Tensor> windows = readable_windows(op, support)) return add_linear(op, *windows, support);
    if (op.shape.batches > 1) return add_im2col_and_linear({op}, support);
    const int64_t frames = op.shape.out_frames_of(op.out);
    const int64_t step = std::min(max_output_frames(support, op), frames);
    for (int64_t first = 0; first < frames; first += step) {
      add_im2col_and_linear(frame_range(op, first, std::min(step, frames - first)), support);
    }
  }

  void add_im2col_and_linear(const ConvPiece& piece, const MatmulSupport& support) {
    const Conv& op = piece.op;
    const InputFormat& format = kernel_of(support, choose_matmul(support, op.out.rows)).input;
    const Tensor windows = padded_temporary(format, op.out.rows, op.weights->shape.cols);
    ops_.emplace_back(Im2col{op.x, op.shape, windows, piece.first_frame});
    add_linear(op, windows, support);
  }

  void add_linear(const Conv& op, const Tensor& windows, const MatmulSupport& support) {
    ops_.emplace_back(Linear{.x = windows,
                             .weights = op.weights,
                             .bias = op.bias,
                             .activation = op.activation,
                             .residual = op.residual,
                             .out = op.out,
                             .matmul = choose_matmul(support, op.out.rows)});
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
  lowered.replace_ops(fuse_residual_norms(lowering.take_ops(), lowered, device));
  return lowered;
}

}  // namespace pinna
