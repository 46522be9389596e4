// Tests that the ops on sequences take their operands from the right fields of pinna_op.
#include <cmath>
#include <numbers>

#include "api/tensors/open_context.h"

namespace pinna::test {
namespace {

using P = pinna_op;

PendingHandle exact_weights(OpenContext& context, std::initializer_list<int64_t> shape, const Floats& values,
                            int32_t groups = 1, bool frequency_first = false) {
  WeightsOptions options;
  options.precision = exact;
  options.groups = groups;
  options.frequency_first = frequency_first ? 1 : 0;
  return context.shaped_weights(shape, values.data(), options);
}

TEST_CASE("an i32 tensor takes whole numbers only") {
  WaitingEngine engine;
  OpenContext context(engine);
  const Floats values{-3, 0, 16777216, -0x1p31F};
  CHECK(context.read(context.integers(2, values)) == values);
  CHECK(context.read(context.tensor(PINNA_I32, 1, 2)) == Floats{0, 0});
  for (const float value : {0.5F, 0x1p31F, NAN, INFINITY})
    engine.check_fails(context.integers(1, {value}).job, "cannot hold");
  context.check_refuses({PINNA_OP_SOFTMAX, context.integers(1, {1}), context.zeros(1, 1)}, "must hold floats");
}

TEST_CASE("every activation stands wherever GELU can") {
  on_each_device([](OpenContext& context) {
    constexpr float sigmoid_of_1 = 0.7310586F;
    const PendingHandle x = context.of(2, {1, 3, -1, 2});
    const PendingHandle out = context.zeros(2, 2);
    const PendingHandle column = context.zeros(2, 1);
    const PendingHandle row = context.of(1, {2, -1});
    const TensorOp glu = TensorOp(PINNA_OP_GLU, x, column).with(&P::activation, PINNA_ACTIVATION_SILU);
    context.check_gives(glu, {3 * sigmoid_of_1, -2 * (1 - sigmoid_of_1)});
    context.check_gives(glu.with(&P::gate_last, 1).with(&P::activation, PINNA_ACTIVATION_SIGMOID),
                        {0.9525741F, -0.8807971F});
    const auto relu = [](const TensorOp& op) { return op.with(&P::activation, PINNA_ACTIVATION_RELU); };
    context.check_gives(relu({PINNA_OP_GLU_BACKWARD, x, out}).with(&P::d_out, context.of(2, {5, 7})), {15, 5, 0, 0});
    context.check_gives(
        relu({PINNA_OP_ACTIVATE, x, out}).with(&P::norm_weight, row).with(&P::bias, context.of(1, {1, 2.5F})),
        {3, 0, 0, 0.5F});
    context.check_gives(relu({PINNA_OP_ADD, context.of(2, {1, 0, -3, 2}), out}).with(&P::y, row), {3, 0, 0, 1});
    context.check_gives(TensorOp(PINNA_OP_LINEAR, x, column)
                            .with(&P::weights, exact_weights(context, {1, 2}, {1, 0}))
                            .with(&P::activation, PINNA_ACTIVATION_TANH),
                        {0.7615942F, -0.7615942F});
  });
}

TEST_CASE("values are multiplied, moved and ranked") {
  on_each_device([](OpenContext& context) {
    const PendingHandle x = context.of(4, {1, 2, 3, 4, 5, 6, 7, 8});
    const PendingHandle y = context.of(2, {10, 20, 30, 40});
    const auto op = [&](pinna_op_kind kind, int64_t rows, int64_t cols) {
      return TensorOp(kind, x, context.zeros(rows, cols));
    };
    const auto columns = [](const TensorOp& along) { return along.with(&P::axis, PINNA_AXIS_COLUMNS); };
    context.check_gives(op(PINNA_OP_MULTIPLY, 4, 2).with(&P::y, y).with(&P::scale, 0.1F), {1, 4, 3, 8, 15, 24, 21, 32});
    context.check_gives(op(PINNA_OP_TRANSPOSE, 4, 2).with(&P::batches, 2), {1, 3, 2, 4, 5, 7, 6, 8});
    const TensorOp join = op(PINNA_OP_CONCATENATE, 6, 2).with(&P::y, y);
    context.check_gives(join, {1, 2, 3, 4, 5, 6, 7, 8, 10, 20, 30, 40});
    context.check_gives(join.with(&P::batches, 2), {1, 2, 3, 4, 10, 20, 5, 6, 7, 8, 30, 40});
    context.check_gives(columns(op(PINNA_OP_CONCATENATE, 4, 3)).with(&P::y, context.view(y, 0, 4, 1)),
                        {1, 2, 10, 3, 4, 20, 5, 6, 30, 7, 8, 40});
    context.check_gives(op(PINNA_OP_SLICE, 2, 2).with(&P::first, 1), {3, 4, 5, 6});
    context.check_gives(op(PINNA_OP_SLICE, 2, 2).with(&P::first, 1).with(&P::batches, 2), {3, 4, 7, 8});
    context.check_gives(columns(op(PINNA_OP_SLICE, 4, 1)).with(&P::first, 1), {2, 4, 6, 8});
    context.check_gives(op(PINNA_OP_GATHER, 2, 2).with(&P::indices, context.integers(2, {3, 4})), {7, 8, 0, 0});
    context.check_gives(columns(op(PINNA_OP_GATHER, 4, 1)).with(&P::indices, context.integers(4, {1, 0, 0, 1})),
                        {2, 3, 5, 8});
    const TensorOp best = op(PINNA_OP_TOP_K, 4, 1).with(&P::top_indices, context.tensor(PINNA_I32, 4, 1));
    context.check_gives(best, {2, 4, 6, 8});
    context.check_holds(best.top_indices, {1, 1, 1, 1});
    context.check_gives({PINNA_OP_LOG_SOFTMAX, context.of(1, {0, std::log(3.0F)}), context.zeros(1, 2)},
                        {std::log(0.25F), std::log(0.75F)});
  });
}

TEST_CASE("one program serves every length, and padding changes nothing") {
  on_each_device([](OpenContext& context) {
    const PendingHandle x = context.of(6, {1, 3, NAN, 10, 20, 60});
    const PendingHandle lengths = context.integers(2, {2, 3});
    const auto op = [&](pinna_op_kind kind, int64_t rows) {
      return TensorOp(kind, x, context.zeros(rows, 1))
          .with(&P::batches, 2)
          .with(&P::lengths, lengths)
          .with(&P::epsilon, 0.0F);
    };
    const TensorOp moments = op(PINNA_OP_MOMENTS, 2).with(&P::deviation, context.zeros(2, 1)).with(&P::unbiased, 1);
    const PendingHandle program = context.record({moments}, exact);
    context.run(program);
    context.check_holds(moments.out, {2, 30});
    context.check_holds(moments.deviation, {std::numbers::sqrt2_v<float>, std::sqrt(700.0F)});
    context.upload(lengths, Floats{2, 2}.data(), 2);
    context.run(program);
    context.check_holds(moments.out, {2, 15});
    context.check_gives(op(PINNA_OP_GROUP_NORM, 6)
                            .with(&P::norm_weight, context.of(1, {2}))
                            .with(&P::norm_bias, context.of(1, {1}))
                            .with(&P::activation, PINNA_ACTIVATION_RELU),
                        {0, 3, 0, 0, 3, 0});
    context.check_gives(op(PINNA_OP_CONV1D, 6)
                            .with(&P::epsilon, TensorOp(0, 0, 0).epsilon)
                            .with(&P::weights, exact_weights(context, {1, 1, 2}, {100, 1}))
                            .with(&P::dilation, 2)
                            .with(&P::padding, 2)
                            .with(&P::padding_after, 0),
                        {1, 3, 100, 10, 20, 1000});
  });
}

TEST_CASE("convolutions take PyTorch's weights, in groups, depthwise and in two dimensions") {
  on_each_device([](OpenContext& context) {
    const PendingHandle x = context.of(2, {1, 2, 3, 4});
    const auto conv = [&](int64_t outputs, PendingHandle weights) {
      return TensorOp(PINNA_OP_CONV1D, x, context.zeros(1, outputs))
          .with(&P::weights, weights)
          .with(&P::residual, context.of(1, Floats(outputs, 0.5F)));
    };
    context.check_gives(conv(2, exact_weights(context, {2, 1, 2}, {1, 10, 100, 1000}, 2)), {31.5F, 4200.5F});
    context.check_gives(conv(4, exact_weights(context, {4, 1, 2}, {1, 10, 0, 1, 100, 1000, 1, 0}, 2)),
                        {31.5F, 3.5F, 4200.5F, 2.5F});

    // The input has two frames of three positions. The stride and the padding leave two positions in one frame.
    const TensorOp plane = TensorOp(PINNA_OP_CONV2D, context.of(6, {1, 2, 3, 4, 5, 6}), context.zeros(2, 1))
                               .with(&P::width, 3)
                               .with(&P::frequency_stride, 2)
                               .with(&P::frequency_padding, 1)
                               .with(&P::frequency_padding_after, 0);
    const Floats kernel{1, 10, 100, 1000};
    context.check_gives(plane.with(&P::weights, exact_weights(context, {1, 1, 2, 2}, kernel)), {4010, 6532});
    context.check_gives(plane.with(&P::weights, exact_weights(context, {1, 1, 2, 2}, kernel, 1, true)), {4100, 6352});
    context.check_gives(plane.with(&P::weights, exact_weights(context, {1, 1, 2, 2}, kernel))
                            .with(&P::frequency_stride, 1)
                            .with(&P::frequency_dilation, 2),
                        {5020, 6431});
  });
}

TEST_CASE("attention takes lengths, a window, a bias and relative positions") {
  on_each_device([](OpenContext& context) {
    constexpr int64_t width = 8;
    const auto rows_of = [](const Floats& firsts) {
      Floats values(firsts.size() * width);
      for (size_t row = 0; row < firsts.size(); ++row) values[row * width] = firsts[row];
      return values;
    };
    // Queries of zeros weigh every key alike, so each result is the mean of the values that its query sees.
    const PendingHandle zeros = context.zeros(3, width);
    const TensorOp op = TensorOp(PINNA_OP_ATTENTION, zeros, context.zeros(3, width))
                            .with(&P::k, zeros)
                            .with(&P::v, context.of(3, rows_of({6, 12, 30})));
    context.check_gives(op.with(&P::lengths, context.integers(1, {2})), rows_of({9, 9, 9}));
    context.check_gives(op.with(&P::first_keys, context.integers(1, {1})), rows_of({21, 21, 21}));
    context.check_gives(op.with(&P::batches, 3), rows_of({6, 12, 30}));
    context.check_gives(op.with(&P::window_before, 0), rows_of({16, 21, 30}));
    context.check_gives(op.with(&P::window_after, 0).with(&P::window_chunk, 2), rows_of({9, 9, 16}));
    constexpr float masked = -INFINITY;
    context.check_gives(op.with(&P::bias, context.of(3, {masked, 0, masked, 0, masked, 0, masked, masked, masked})),
                        rows_of({12, 18, 0}));
    // The key that follows a query scores ln 4 more than the others.
    context.check_gives(op.with(&P::positions, context.of(5, rows_of({0, 0, 0, 1, 0})))
                            .with(&P::position_bias, context.of(1, rows_of({std::log(4.0F)}))),
                        rows_of({14, 23, 16}));
  });
}

TEST_CASE("a faulty op on sequences names its cause") {
  WaitingEngine engine;
  OpenContext context(engine);
  const PendingHandle x = context.zeros(4, 2);
  const PendingHandle out = context.zeros(4, 2);
  const TensorOp activate(PINNA_OP_ACTIVATE, x, out);
  context.check_refuses(activate.with(&P::activation, 9), "pinna_activation");
  context.check_refuses(activate.with(&P::activation, PINNA_ACTIVATION_RELU).with(&P::gelu, PINNA_GELU_ERF),
                        "both gelu and activation");
  context.check_refuses(activate.with(&P::batches, 2), "Activate does not take batches");
  context.check_refuses({PINNA_OP_GELU, x, out}, "the form of GELU is missing");
  context.check_refuses(
      TensorOp(PINNA_OP_GLU, x, context.view(x, 0, 4, 1)).with(&P::gelu, PINNA_GELU_ERF).with(&P::gate_last, 1),
      "cannot overlap x");
  context.check_refuses(TensorOp(PINNA_OP_CONCATENATE, x, out).with(&P::y, x), "do not add up");
  context.check_refuses(TensorOp(PINNA_OP_CONCATENATE, x, out), "Concatenate: y is missing");
  context.check_refuses(TensorOp(PINNA_OP_SLICE, x, out).with(&P::first, 1), "does not fit in x");
  context.check_refuses(TensorOp(PINNA_OP_SLICE, x, out).with(&P::batches, 0), "0 sequences");
  context.check_refuses(TensorOp(PINNA_OP_SLICE, x, out).with(&P::axis, 2), "pinna_axis");
  context.check_refuses(TensorOp(PINNA_OP_MOMENTS, x, context.zeros(1, 2)).with(&P::lengths, context.zeros(1, 1)),
                        "must be i32");
  context.check_refuses({PINNA_OP_CONV1D, x, out}, "the weights are missing");

  const Floats values(16);
  WeightsOptions in_pairs;
  in_pairs.groups = 2;
  const PendingHandle square = context.shaped_weights({2, 2, 2, 2}, values.data());
  context.check_refuses(TensorOp(PINNA_OP_CONV1D, x, out).with(&P::weights, square), "two dimensions");
  context.check_refuses(
      TensorOp(PINNA_OP_LINEAR, x, out).with(&P::weights, context.shaped_weights({2, 1}, values.data(), in_pairs)),
      "have groups");
  engine.check_fails(context.shaped_weights({3, 1, 2}, values.data(), in_pairs).job,
                     "3 outputs do not divide into 2 groups");
  engine.check_fails(context.shaped_weights({4}, values.data()).job, "from 2 to 4 dimensions");
  engine.check_fails(context.shaped_weights({4, 0}, values.data()).job, "inputs");
}

}  // namespace
}  // namespace pinna::test
