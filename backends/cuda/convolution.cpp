// Launches Conv, Im2col and DepthwiseConv.
#include "backends/cuda/convolution.h"

#include <array>
#include <tuple>

#include "backends/cuda/pack_grid.h"
#include "compute/matmul_support.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::cuda {
namespace {

constexpr int64_t wide_pack = 8;  // the f16 values in one vector

WindowAxis window_axis(const ConvAxis& axis, int64_t inputs, int64_t outputs) {
  narrow((outputs - 1) * axis.stride + axis.span());
  return {divisor_of(outputs), narrow(inputs), narrow(axis.stride), narrow(axis.dilation), narrow(axis.padding_before)};
}

ConvWindows windows_of(const Plan& plan, const ConvShape& shape, const Tensor& x, const Tensor& out,
                       int64_t first_frame = 0) {
  narrow(x.rows);
  narrow(shape.taps() * x.cols);
  return {.time = window_axis(shape.time, shape.frames_of(x), shape.out_frames_of(out)),
          .frequency = window_axis(shape.frequency, shape.width, shape.out_width()),
          .frequency_taps = divisor_of(shape.frequency.kernel),
          .taps = narrow(shape.taps()),
          .out_rows = narrow(out.rows),
          .lengths = frame_counts_of(plan, shape.lengths),
          .first_frame = narrow(first_frame)};
}

// Returns the convolution of `count` groups that lie side by side, starting with `first`.
Conv widened(Conv first, int64_t count) {
  for (Tensor* tensor : {&first.x, &first.bias, &first.residual, &first.out}) tensor->cols *= count;
  return first;
}

bool same_geometry(const ConvShape& a, const ConvShape& b) {
  const auto fields = [](const ConvAxis& axis) {
    return std::tie(axis.kernel, axis.stride, axis.dilation, axis.padding_before, axis.padding_after);
  };
  return fields(a.time) == fields(b.time) && fields(a.frequency) == fields(b.frequency) && a.width == b.width &&
         a.batches == b.batches && (a.lengths ? same_view(a.lengths, b.lengths) : !b.lengths);
}

// Returns whether `op` is group number `index` of a convolution that starts with `first`, and can run at the same time
// as the groups before it.
bool is_group_of(const Conv& first, const Conv& op, int64_t index) {
  const auto lies_beside = [&](Tensor Conv::* operand) {
    Tensor expected = first.*operand;
    if (!expected) return !(op.*operand);
    expected.offset += index * expected.cols * size_of(expected.type);
    const bool fits_in_row = expected.rows <= 1 || (index + 1) * expected.cols <= expected.stride;
    return fits_in_row && same_view(expected, op.*operand);
  };
  const Conv all = widened(first, index + 1);
  return std::ranges::all_of(std::array{&Conv::x, &Conv::bias, &Conv::residual, &Conv::out}, lies_beside) &&
         op.activation == first.activation && same_geometry(op.shape, first.shape) && !overlap(all.x, all.out) &&
         !overlap(all.bias, all.out) && (!overlap(all.residual, all.out) || same_view(all.residual, all.out));
}

// The kernel reads aligned f16, in vectors that each lie under one tap. Other inputs go through a workspace.
void make_input_readable(Plan& plan, Conv& op, int64_t groups) {
  if (op.x.cols / groups % wide_pack != 0) {
    const Tensor windows = plan.workspace(WorkspaceKind::input, DType::f16, op.out.rows, op.weights->shape.cols);
    add_op(plan, Im2col{op.x, op.shape, windows});
    op.x = windows;
    op.shape = {};
  } else if (!is_aligned_halves(op.x)) {
    const Tensor copy = plan.workspace(WorkspaceKind::input, DType::f16, op.x.rows, op.x.cols);
    add_op(plan, Copy{op.x, copy});
    op.x = copy;
  }
}

// Returns how many warps split K. Splitting gives more blocks, which pays until they fill the GPU.
int64_t choose_k_splits(const Gpu& gpu, int64_t warp_tiles, int64_t k_chunks) {
  constexpr int64_t min_chunks_per_warp = 2;
  int64_t splits = ConvArguments::warps;
  while (splits > 1 && (splits * min_chunks_per_warp > k_chunks ||
                        warp_tiles * splits > 4 * ConvArguments::warps * gpu.multiprocessors)) {
    splits /= 2;
  }
  return splits;
}

void add_gated_conv(Plan& plan, const DepthwiseConv& op) {
  using Arguments = GatedConvArguments;
  const ConvShape& shape = op.shape;
  const int64_t out_frames = shape.out_frames_of(op.out);
  const int64_t runs = ceil_div(out_frames, Arguments::own_frames);
  plan.read_before_wait(op.weights);
  plan.read_before_wait(op.bias);
  plan.launch({"gated_conv", "gated_conv"},
              {{shape.batches * runs, ceil_div(op.out.cols, 2 * Arguments::threads)}, {Arguments::threads}},
              Arguments{.x = view_of(op.x),
                        .lengths = frame_counts_of(plan, shape.lengths),
                        .weights = static_cast<const float*>(pointer_to(op.weights)),
                        .bias = view_of(op.bias),
                        .activation = activation_for(plan, op.activation, op.out),
                        .out = view_of(op.out),
                        .channels = narrow(op.out.cols),
                        .taps = narrow(shape.taps()),
                        .padding = narrow(shape.time.padding_before),
                        .frames = narrow(shape.frames_of(op.x)),
                        .out_frames = narrow(out_frames),
                        .runs = divisor_of(runs)});
}

void add_stem_conv(Plan& plan, const DepthwiseConv& op, const Conv& source) {
  using Arguments = StemConvArguments;
  static_assert(Arguments::max_taps < min_int8_gemm_k && Arguments::max_taps < quant_block_size,
                "the source's weights must be f16 in `fast` too");
  for (const Tensor& parameter : {source.bias, op.weights, op.bias}) plan.read_before_wait(parameter);
  plan.launch({"stem_conv", "stem_conv"},
              {{ceil_div(op.out.rows, Arguments::block_rows), ceil_div(op.out.cols, Arguments::block_channels)},
               {Arguments::threads}},
              Arguments{.source_x = view_of(source.x),
                        .source_windows = windows_of(plan, source.shape, source.x, op.x),
                        .source_weights = on_gpu(*source.weights).view.values,
                        .source_bias = static_cast<const float*>(pointer_to(source.bias)),
                        .windows = windows_of(plan, op.shape, op.x, op.out),
                        .weights = static_cast<const float*>(pointer_to(op.weights)),
                        .bias = static_cast<const float*>(pointer_to(op.bias)),
                        .out = view_of(op.out),
                        .channels = narrow(op.out.cols)});
}

}  // namespace

bool suits_implicit_gemm(const WeightsShape& weights) {
  // With a shorter K, im2col costs little. The kernel keeps offsets within the weights in 32 bits.
  constexpr int64_t min_k = 256;
  constexpr int64_t max_k = 1 << 23;
  return weights.precision != Precision::exact && weights.rows <= ConvArguments::max_cols &&
         weights.rows % wide_pack == 0 && weights.cols >= min_k && weights.cols <= max_k &&
         weights.cols % wide_pack == 0;
}

size_t count_conv_groups(std::span<const Op> ops) {
  const auto* first = std::get_if<Conv>(&ops.front());
  if (first == nullptr || first->x.cols % wide_pack != 0) return 1;
  size_t count = 1;
  for (; count < std::min<size_t>(ops.size(), ConvArguments::max_groups); ++count) {
    const auto* next = std::get_if<Conv>(&ops[count]);
    if (next == nullptr || !is_group_of(*first, *next, static_cast<int64_t>(count))) break;
  }
  return count;
}

void add_conv_groups(Plan& plan, std::span<const Op> groups) {
  using Arguments = ConvArguments;
  const int64_t count = std::ssize(groups);
  Conv op = widened(std::get<Conv>(groups.front()), count);
  make_input_readable(plan, op, count);
  const int64_t padded_k = on_gpu(*op.weights).padded_cols();
  const int64_t k_chunks = ceil_div(op.weights->shape.cols, Arguments::k_chunk);
  const int64_t splits = choose_k_splits(plan.gpu, count * ceil_div(op.out.rows, Arguments::warp_rows), k_chunks);
  Arguments arguments{.x = view_of(op.x),
                      .windows = windows_of(plan, op.shape, op.x, op.out),
                      .channels = divisor_of(op.x.cols / count),
                      .cols = narrow(op.out.cols / count),
                      .padded_k = narrow(padded_k),
                      .split_k = narrow(ceil_div(k_chunks, splits) * Arguments::k_chunk),
                      .bias = view_of(op.bias),
                      .activation = kernel_activation(op.activation, /*approximate=*/true),
                      .residual = view_of(op.residual),
                      .residual_rows = divisor_of(op.residual.rows),
                      .out = view_of(op.out)};
  for (int64_t group = 0; group < count; ++group)
    arguments.weights[group] = on_gpu(*std::get<Conv>(groups[group]).weights).view.values.data;
  const int64_t row_warps = Arguments::warps / splits;
  plan.launch(
      {"conv_mma", concat("conv_mma_", std::max<int64_t>(round_up(arguments.cols, mma_m), Arguments::min_cols))},
      {{ceil_div(op.out.rows, row_warps * Arguments::warp_rows), count}, {row_warps * warp_size, splits}}, arguments);
}

void add_op(Plan& plan, const Conv& op) {
  const std::array<Op, 1> only_group{op};
  add_conv_groups(plan, only_group);
}

void add_op(Plan& plan, const Im2col& op) {
  constexpr int64_t threads = Im2colArguments::max_block_threads;
  const int64_t pack = op.out.cols % wide_pack == 0 ? wide_pack : 1;
  const PackGrid grid(op.out.cols / pack, threads);
  plan.launch({"im2col", concat("im2col_", pack, "_by_", op.x.cols % pack == 0 ? pack : 1)},
              grid.over_rows(op.out.rows, threads),
              Im2colArguments{.x = view_of(op.x),
                              .windows = windows_of(plan, op.shape, op.x, op.out, op.first_frame),
                              .channels = divisor_of(op.x.cols),
                              .out = view_of(op.out),
                              .out_cols = narrow(op.out.cols),
                              .row_blocks = divisor_of(grid.row_blocks)});
}

void add_op(Plan& plan, const DepthwiseConv& op) {
  if (op.source) return add_stem_conv(plan, op, *op.source);
  if (op.gated) return add_gated_conv(plan, op);
  using Arguments = DepthwiseArguments;
  const ColumnVariant variant = is_aligned(op.weights) ? ColumnVariant::of(op.x) : ColumnVariant{};
  const PackGrid grid(op.x.cols / variant.pack, Arguments::max_block_packs);
  plan.launch({"depthwise_conv", concat("depthwise_conv", variant.suffix)},
              grid.over_rows(op.out.rows, Arguments::max_block_threads),
              Arguments{.x = view_of(op.x),
                        .windows = windows_of(plan, op.shape, op.x, op.out),
                        .weights = static_cast<const float*>(pointer_to(op.weights)),
                        .bias = view_of(op.bias),
                        .activation = activation_for(plan, op.activation, op.out),
                        .out = view_of(op.out),
                        .channels = narrow(op.x.cols),
                        .row_blocks = divisor_of(grid.row_blocks)});
}

}  // namespace pinna::cuda
