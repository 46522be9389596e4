// Cases for convolutions with dilation, lengths, groups and two dimensions, and for depthwise ones.
#include "backends/ops/reference.h"
#include "backends/ops/suite.h"
#include "compute/grouped_conv.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr ConvAxis same_3{.kernel = 3, .padding_before = 1, .padding_after = 1};
constexpr ConvAxis halving_3{.kernel = 3, .stride = 2, .padding_before = 1, .padding_after = 1};

int64_t output_rows(const ConvShape& shape, const Tensor& x) {
  return shape.batches * shape.time.outputs(shape.frames_of(x)) * shape.out_width();
}

ConvAxis any_axis(Case& test, int64_t largest_kernel) {
  return {test.between(1, largest_kernel), test.between(1, 3), test.pick({1, 1, 2, 3}), test.between(0, 3),
          test.between(0, 3)};
}

struct Input {
  ConvShape shape;
  Tensor x;
};

Input any_conv_input(Case& test, bool two_dimensions, int64_t channels) {
  ConvShape shape{.time = any_axis(test, two_dimensions ? 3 : 9), .batches = test.between(1, 3)};
  if (two_dimensions) {
    shape.frequency = any_axis(test, 3);
    shape.width = shape.frequency.span() + test.between(0, 9);
  }
  const int64_t frames = shape.time.span() + test.between(0, two_dimensions ? 12 : 100);
  if (!test.one_in(3)) shape.lengths = test.any_lengths(shape.batches, frames);
  const Tensor x = test.any_input(shape.batches * frames * shape.width, channels);
  Case::poison_padding(x, shape.lengths, shape.width);
  return {shape, x};
}

void add_any_conv(Case& test, bool two_dimensions) {
  const auto [shape, x] = any_conv_input(test, two_dimensions, test.pick({1, 7, 32, 48}));
  const int64_t rows = output_rows(shape, x);
  const int64_t outputs = test.pick({5, 32, 72});
  Conv op{.x = x,
          .weights = test.weights(outputs, shape.taps() * x.cols, WeightUse::many_rows),
          .shape = shape,
          .activation = test.any_activation(),
          .out = test.any_output(rows, outputs)};
  if (!test.one_in(3)) op.bias = test.any_input(1, outputs);
  if (test.one_in(2)) op.residual = test.any_input(test.one_in(2) ? rows : rows / shape.batches, outputs);
  if (op.residual.rows == rows && test.one_in(2)) op.out = op.residual;
  test.add(op);
  test.add(
      Im2col{x, shape, test.any_output(rows, shape.taps() * x.cols + test.pick({0, 1, 16})), test.pick({0, 0, 4})});
}

// A GPU may have a kernel of its own for few outputs and a long K.
void add_narrow_conv(Case& test) {
  const auto [shape, x] = any_conv_input(test, test.one_in(2), test.pick({256, 264}));
  const int64_t rows = output_rows(shape, x);
  const int64_t outputs = 8 * test.between(1, 8);
  Conv op{.x = x,
          .weights = test.weights(outputs, shape.taps() * x.cols, WeightUse::many_rows),
          .shape = shape,
          .bias = test.any_input(1, outputs),
          .activation = test.any_activation(),
          .residual = test.any_input(test.one_in(2) ? rows : rows / shape.batches, outputs)};
  op.out = op.residual.rows == rows && test.one_in(2) ? op.residual : test.any_output(rows, outputs);
  test.add(op);
}

DepthwiseConv depthwise(Case& test, const Input& input, Activation activation, const Tensor& out) {
  const int64_t channels = out ? out.cols : input.x.cols;
  return {.x = input.x,
          .weights = test.random(DType::f32, input.shape.taps(), channels, {.spread = 0.5}),
          .shape = input.shape,
          .bias = test.one_in(3) ? Tensor{} : test.any_input(1, channels),
          .activation = activation,
          .out = out};
}

void add_any_depthwise(Case& test, bool two_dimensions) {
  const Input input = any_conv_input(test, two_dimensions, test.pick({1, 7, 32, 65, 256}));
  const Tensor out = test.any_output(output_rows(input.shape, input.x), input.x.cols);
  test.add(depthwise(test, input, test.any_activation(), out));
}

// Most draws suit the fused kernel of a device that has one.
void add_gated_depthwise(Case& test) {
  const int64_t channels = test.pick({2, 7, 64, 300});
  const DType type = test.one_in(5) ? DType::f32 : DType::f16;
  const int64_t frames = test.between(11, 50);
  ConvShape shape{
      .time = {test.pick({1, 4, 9, 9, 11}), test.one_in(6) ? 2 : 1, 1, test.between(0, 8), test.between(0, 4)},
      .batches = test.between(1, 3)};
  if (!test.one_in(3)) shape.lengths = test.any_lengths(shape.batches, frames);
  const Layout layout{.gap = test.pick({0, 2})};
  const Tensor x = test.random(type, shape.batches * frames, 2 * channels, {.spread = 4}, layout);
  Case::poison_padding(x, shape.lengths);
  const Tensor out = Case::poisoned(type, output_rows(shape, x), channels, layout);
  DepthwiseConv op = depthwise(test, {shape, x}, test.pick({Activation::none, Activation::silu}), out);
  op.gated = true;
  test.add(op);
}

// The defaults are Parakeet's, with more channels than one block of a fused kernel takes.
struct Stem {
  ConvAxis first = halving_3;
  ConvAxis second = halving_3;
  int64_t channels = 272;
  DType type = DType::f16;
  Activation activation = Activation::relu;
};

void add_depthwise_with_source(Case& test, const Stem& stem) {
  const int64_t batches = test.between(1, 3);
  const auto shape_of = [&](const ConvAxis& axis, int64_t frames, int64_t width) {
    return ConvShape{axis, axis, width, batches, test.one_in(4) ? Tensor{} : test.any_lengths(batches, frames)};
  };
  const auto any_bias = [&] { return test.one_in(5) ? Tensor{} : test.random(DType::f32, 1, stem.channels); };
  const int64_t frames = test.between(9, 30);
  const ConvShape first = shape_of(stem.first, frames, test.between(9, 20));
  const Conv source{.x = test.random(DType::f32, batches * frames * first.width, 1),
                    .weights = test.weights(stem.channels, first.taps(), WeightUse::many_rows),
                    .shape = first,
                    .bias = any_bias(),
                    .activation = stem.activation};
  Case::poison_padding(source.x, first.lengths, first.width);
  const Input input{shape_of(stem.second, first.time.outputs(frames), first.out_width()),
                    Case::poisoned(stem.type, output_rows(first, source.x), stem.channels)};
  const Tensor out = Case::poisoned(stem.type, output_rows(input.shape, input.x), stem.channels);
  DepthwiseConv op = depthwise(test, input, Activation::none, out);
  op.bias = any_bias();
  op.source = source;
  test.add(op);
}

void run_source_cases(Suite& suite) {
  constexpr ConvAxis causal_3{.kernel = 3, .stride = 2, .padding_before = 2, .padding_after = 1};
  const std::pair<const char*, Stem> stems[] = {
      {"as in Parakeet", {}},
      {"as in Nemotron", {causal_3, causal_3, 256}},
      {"of fewer taps", {{.kernel = 2}, {.kernel = 2, .dilation = 2, .padding_before = 1}, 16}},
      {"without strides", {same_3, same_3, 48}},
      {"of odd channels", {.channels = 24}},
      {"in f32", {.channels = 32, .type = DType::f32}},
      {"with SiLU", {.channels = 32, .activation = Activation::silu}}};
  for (const auto& stem : stems) {
    suite.run(concat("general depthwise with a source ", stem.first),
              [&](Case& test) { add_depthwise_with_source(test, stem.second); });
  }
}

// One convolution of a real model, with fewer frames and outputs.
struct ModelConv {
  const char* name;
  ConvShape shape;
  int64_t frames;
  int64_t inputs;
  int64_t outputs;  // This is 0 for a depthwise convolution.
  Activation activation;
  bool with_lengths;
};

void add_model_conv(Case& test, const ModelConv& model, DType type) {
  Input input{model.shape, test.random(type, model.shape.batches * model.frames * model.shape.width, model.inputs)};
  if (model.with_lengths) input.shape.lengths = test.any_lengths(model.shape.batches, model.frames);
  Case::poison_padding(input.x, input.shape.lengths, model.shape.width);
  const int64_t rows = output_rows(model.shape, input.x);
  if (model.outputs == 0)
    return test.add(depthwise(test, input, model.activation, Case::poisoned(type, rows, model.inputs)));
  test.add(Conv{.x = input.x,
                .weights = test.weights(model.outputs, model.shape.taps() * model.inputs, WeightUse::many_rows),
                .shape = input.shape,
                .bias = test.random(DType::f32, 1, model.outputs),
                .activation = model.activation,
                .out = Case::poisoned(type, rows, model.outputs)});
}

std::vector<ModelConv> model_convs() {
  using enum Activation;
  return {{"wav2vec2 samples", {.time = {10, 5}}, 4200, 1, 320, none, false},
          {"wav2vec2 overlapping", {.time = {3, 2}}, 601, 512, 80, gelu_erf, false},
          {"wav2vec2 overlapping, two clips", {.time = {3, 2}, .batches = 2}, 2051, 64, 80, gelu_erf, false},
          {"wav2vec2 adjacent", {.time = {2, 2}, .batches = 2}, 150, 128, 128, gelu_erf, false},
          {"Parakeet subsampling", {halving_3, halving_3, 80, 2}, 21, 1, 64, relu, true},
          {"Parakeet depthwise subsampling", {halving_3, halving_3, 40, 2}, 11, 256, 0, none, true},
          {"Parakeet depthwise", {.time = {9, 1, 1, 4, 4}, .batches = 2}, 40, 1024, 0, silu, true},
          {"Parakeet causal depthwise", {.time = {9, 1, 1, 8, 0}}, 14, 512, 0, none, false},
          {"CAM++ residual block", {same_3, halving_3, 40, 3}, 20, 32, 32, relu, true},
          {"CAM++ shortcut", {{}, {1, 2}, 40, 2}, 20, 32, 32, none, false},
          {"CAM++ dilated", {.time = {3, 1, 2, 2, 2}, .batches = 5}, 75, 128, 32, none, true},
          {"a learned filter bank", {.time = {400, 160, 1, 200, 200}, .batches = 2}, 4000, 1, 40, none, true}};
}

// This is wav2vec2's positional convolution, with fewer groups. Its input is also its residual.
void add_grouped(Case& test, DType type) {
  constexpr int64_t groups = 3;
  constexpr int64_t width = 48;
  const ConvShape shape{.time = {.kernel = 128, .padding_before = 64, .padding_after = 63},
                        .batches = 2,
                        .lengths = test.counts({70, 33})};
  const Tensor x = test.random(type, shape.batches * 70, groups * width);
  std::vector<std::shared_ptr<Weights>> weights(groups);
  for (auto& group : weights) group = test.weights(width, shape.taps() * width, WeightUse::many_rows);
  Program program(Precision::exact);
  add_grouped_conv(program,
                   {.x = x,
                    .shape = shape,
                    .bias = test.random(DType::f32, 1, x.cols),
                    .activation = Activation::gelu_erf,
                    .residual = x,
                    .out = Case::poisoned(DType::f32, x.rows, x.cols)},
                   weights);
  test.ops = program.ops();
}

// A sequence by itself gives the same bits as it does with padding and after another sequence.
void add_padding_bits(Case& test) {
  constexpr int64_t length = 37;
  constexpr int64_t frames = 300;
  constexpr int64_t channels = 40;
  const ConvShape shape{.time = {5, 1, 2, 4, 4}, .batches = 2, .lengths = test.counts({frames, length})};
  const Tensor x = test.random(DType::f32, 2 * frames, channels);
  Case::poison_padding(x, shape.lengths);
  const auto add_both = [&](auto op) {
    op.out = Case::poisoned(DType::f32, x.rows, channels);
    test.add(op);
    const Tensor padded = op.out.row_range(frames, length);
    op.x = x.row_range(frames, length);
    op.shape = {.time = shape.time};
    op.out = Case::poisoned(DType::f32, length, channels);
    test.add(op);
    test.same_bits.emplace_back(op.out, padded);
  };
  test.loosest = Precision::exact;
  add_both(Conv{.x = x, .weights = test.weights(channels, 5 * channels, WeightUse::many_rows), .shape = shape});
  add_both(depthwise(test, {shape, x}, Activation::silu, {}));
}

}  // namespace

void run_convolution_cases(Suite& suite) {
  for (const bool two_dimensions : {false, true}) {
    for (int draw = 0; draw < 10; ++draw) {
      const std::string name = concat(two_dimensions ? "2-D" : "1-D", " random #", draw);
      suite.run("general conv " + name, [&](Case& test) { add_any_conv(test, two_dimensions); });
      suite.run("general depthwise " + name, [&](Case& test) { add_any_depthwise(test, two_dimensions); });
    }
  }
  for (const DType type : {DType::f32, DType::f16}) {
    for (const ModelConv& model : model_convs()) {
      suite.run(
          concat("general conv of ", model.name, " ", name_of(type)),
          [&](Case& test) { add_model_conv(test, model, type); }, type);
    }
    suite.run(concat("general conv in groups ", name_of(type)), [&](Case& test) { add_grouped(test, type); }, type);
  }
  for (int draw = 0; draw < 8; ++draw) suite.run(concat("general conv narrow #", draw), add_narrow_conv);
  for (int draw = 0; draw < 12; ++draw) suite.run(concat("general depthwise gated #", draw), add_gated_depthwise);
  run_source_cases(suite);
  suite.run("general conv with a huge stride", [](Case& test) {
    for (const int64_t inputs : {1, 32}) {
      add_model_conv(test, {"", {.time = {3, 1 << 20, 1, 1 << 20, 1 << 20}}, 50, inputs, 8}, DType::f32);
    }
  });
  suite.run("general conv bits", add_padding_bits);
}

}  // namespace pinna::test
