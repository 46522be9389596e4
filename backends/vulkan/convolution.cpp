// Records im2col and the depthwise convolution, which share convolution.glsl, and the gated depthwise convolution.
#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// Dispatches a shader over `op`'s geometry. `kernel` holds only what an Im2col lacks.
void dispatch_convolution(Recorder& recorder, const Shader<Im2colKernel>& shader, Im2colKernel kernel,
                          const Im2col& op) {
  const ConvShape& shape = op.shape;
  const int64_t out_frames = shape.out_frames_of(op.out);
  const int64_t row_quads = ceil_div(op.out.cols, quad_size);
  const int64_t own_frames = recorder.target.quads_per_thread(op.out.rows * row_quads);
  // The depthwise kernel loads row 0 in place of padding, so an x without rows must be absent.
  kernel.bindings.x = op.x.rows > 0 ? op.x : Tensor{};
  kernel.bindings.lengths = shape.lengths;
  kernel.bindings.result = op.out;
  kernel.constants = {.channels = op.x.cols,
                      .time_kernel = shape.time.kernel,
                      .time_stride = shape.time.stride,
                      .time_dilation = shape.time.dilation,
                      .frequency_kernel = shape.frequency.kernel,
                      .frequency_stride = shape.frequency.stride,
                      .frequency_dilation = shape.frequency.dilation,
                      .frequency_padding = shape.frequency.padding_before,
                      .width = shape.width,
                      .out_width = shape.out_width(),
                      .columns = op.out.cols,
                      .own_frames = own_frames,
                      .activation = kernel.constants.activation};
  kernel.parameters = {.sequences = shape.batches,
                       .frames = shape.frames_of(op.x),
                       .out_frames = out_frames,
                       .time_padding = shape.time.padding_before,
                       .first_frame = op.first_frame};
  const int64_t runs = shape.batches * ceil_div(out_frames, own_frames);
  recorder.dispatch(shader, kernel, recorder.grid_for(runs * shape.out_width() * row_quads));
}

Im2col sequence_range(Im2col op, RowRange sequences) {
  op.x = sequences.times(op.x.rows / op.shape.batches).of(op.x);
  op.out = sequences.times(op.out.rows / op.shape.batches).of(op.out);
  op.shape.lengths = sequences.of(op.shape.lengths);
  op.shape.batches = sequences.count;
  return op;
}

// Narrows the convolution of one sequence to a range of its output frames.
Im2col frame_range(Im2col op, RowRange out_frames) {
  ConvAxis& time = op.shape.time;
  const int64_t frames = op.shape.frames_of(op.x);
  const int64_t first_tap = out_frames.first * time.stride - time.padding_before;
  const int64_t start = std::clamp<int64_t>(first_tap, 0, frames);
  const int64_t end = std::clamp(first_tap + (out_frames.count - 1) * time.stride + time.span(), start, frames);
  op.x = RowRange{start, end - start}.times(op.shape.width).of(op.x);
  op.out = out_frames.times(op.shape.out_width()).of(op.out);
  op.first_frame += start;
  time.padding_before = std::max<int64_t>(-first_tap, 0);
  return op;
}

// Halves the op until its input and its result each fit a binding, or until one output frame is left.
void record_convolution(Recorder& recorder, const Shader<Im2colKernel>& shader, const Im2colKernel& kernel,
                        const Im2col& op) {
  const bool fits = std::max(op.x.bytes(), op.out.bytes()) <= recorder.target.limits.bindable_bytes();
  const int64_t parts = op.shape.batches > 1 ? op.shape.batches : op.shape.out_frames_of(op.out);
  if (fits || parts == 1) return dispatch_convolution(recorder, shader, kernel, op);
  for (const RowRange half : {RowRange{0, parts / 2}, RowRange{parts / 2, parts - parts / 2}}) {
    record_convolution(recorder, shader, kernel,
                       op.shape.batches > 1 ? sequence_range(op, half) : frame_range(op, half));
  }
}

void record_gated_conv(Recorder& recorder, const DepthwiseConv& op) {
  constexpr int64_t row_quads = 8;
  constexpr int64_t threads = 128;
  const int64_t channels = op.out.cols;
  const int64_t frames = op.shape.frames_of(op.x);
  const int64_t out_frames = op.shape.out_frames_of(op.out);
  const int64_t groups = ceil_div(out_frames, threads / row_quads) * ceil_div(channels, row_quads * quad_size);
  for (const RowRange sequences : recorder.split_sequences(op.shape.batches, {op.x, op.out})) {
    const Tensor x = sequences.times(frames).of(op.x);
    recorder.dispatch(
        gated_conv_shader,
        {.bindings = {.gates = x.column_range(0, channels),
                      .ups = x.column_range(channels, channels),
                      .lengths = sequences.of(op.shape.lengths),
                      .weights = op.weights,
                      .bias = op.bias,
                      .result = sequences.times(out_frames).of(op.out)},
         .constants = {.channels = channels,
                       .taps = op.shape.taps(),
                       .row_quads = row_quads,
                       .activation = static_cast<int>(op.activation)},
         .parameters = {.frames = frames, .out_frames = out_frames, .padding = op.shape.time.padding_before}},
        {sequences.count * groups, threads});
  }
}

}  // namespace

void record(Recorder& recorder, const Im2col& op) { record_convolution(recorder, im2col_shader, {}, op); }

void record(Recorder& recorder, const DepthwiseConv& op) {
  if (op.gated) return record_gated_conv(recorder, op);
  record_convolution(recorder, depthwise_conv_shader,
                     {.bindings = {.weights = op.weights, .bias = op.bias},
                      .constants = {.activation = static_cast<int>(op.activation)}},
                     {.x = op.x, .shape = op.shape, .out = op.out});
}

}  // namespace pinna::vulkan
