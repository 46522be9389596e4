#include <cmath>
#include <numbers>
#include <type_traits>

#include "api/tensors/open_context.h"

namespace pinna::test {
namespace {

static_assert(!std::is_convertible_v<PendingHandle, pinna_job>);

TEST_CASE("values come back rounded to the tensor's type, and views share its memory") {
  on_each_device([](OpenContext& context) {
    const Floats values{1, -2.5F, 1 + 0x1p-9F, 1 + 0x1p-12F, 0, 4};
    CHECK(context.read(context.of(3, values)) == values);
    CHECK(context.read(context.of(3, values, PINNA_F16)) == Floats{1, -2.5F, 1 + 0x1p-9F, 1, 0, 4});
    CHECK(context.read(context.of(3, values, PINNA_BF16)) == Floats{1, -2.5F, 1, 1, 0, 4});
    CHECK(context.read(context.zeros(0, 3)).empty());

    const PendingHandle whole = context.tensor(PINNA_F16, 3, 1);
    const PendingHandle middle = context.view(whole, 1, 1);
    context.upload(middle, &values[1], 1);
    CHECK(context.read(whole) == Floats{0, -2.5F, 0});
    CHECK(context.rows(whole) == 3);
    context.release(whole);
    CHECK(context.read(middle) == Floats{-2.5F});
  });
}

TEST_CASE("a tensor larger than one transfer arrives whole") {
  on_each_device([](OpenContext& context) {
    Floats values(int64_t{1100} * 1001);
    for (size_t index = 0; index < values.size(); ++index) values[index] = static_cast<float>(index % 251);
    for (const pinna_type type : {PINNA_F32, PINNA_BF16})
      CHECK((context.read(context.of(1100, values, type)) == values));
  });
}

TEST_CASE("each row op takes its operands from the right fields") {
  on_each_device([](OpenContext& context) {
    constexpr float gelu_of_1 = 0.8413447F;
    const PendingHandle x = context.of(2, {1, 3, 0, 2});
    const PendingHandle row = context.of(1, {0, -2});
    const PendingHandle out = context.zeros(2, 2);
    const PendingHandle column = context.zeros(2, 1);
    const auto with_gelu = [](const TensorOp& op) { return op.with(&pinna_op::gelu, PINNA_GELU_ERF); };
    context.check_gives(TensorOp(PINNA_OP_ADD, x, out).with(&pinna_op::y, row), {1, 1, 0, 0});
    context.check_gives(with_gelu({PINNA_OP_GELU, x, out}).with(&pinna_op::bias, row), {gelu_of_1, gelu_of_1, 0, 0});
    context.check_gives(with_gelu({PINNA_OP_GEGLU, x, column}), {3 * gelu_of_1, 0});
    context.check_gives(with_gelu({PINNA_OP_GEGLU_BACKWARD, x, out}).with(&pinna_op::d_out, context.of(2, {1, 5})),
                        {3 * 1.0833155F, gelu_of_1, 5, 0});
    context.check_gives(TensorOp(PINNA_OP_SOFTMAX, x, out).with(&pinna_op::scale, std::numbers::ln2_v<float>),
                        {0.2F, 0.8F, 0.2F, 0.8F});
    context.check_gives(TensorOp(PINNA_OP_ROW_MAX, x, column), {3, 2});
    context.check_gives(TensorOp(PINNA_OP_LOG_SUM_EXP, x, context.zeros(2, 1)).with(&pinna_op::max, column),
                        {3.126928F, 2.126928F});

    const TensorOp norm = TensorOp(PINNA_OP_LAYER_NORM, x, out)
                              .with(&pinna_op::residual, x)
                              .with(&pinna_op::norm_weight, context.of(1, {3, 6}))
                              .with(&pinna_op::norm_bias, row)
                              .with(&pinna_op::epsilon, 5.0F)
                              .with(&pinna_op::sum, context.zeros(2, 2))
                              .with(&pinna_op::mean, context.zeros(2, 1))
                              .with(&pinna_op::inverse_deviation, column);
    context.check_gives(norm, {-2, 2, -2, 2});
    context.check_holds(norm.sum, {2, 6, 0, 4});
    context.check_holds(norm.mean, {4, 2});
    context.check_holds(column, {1 / 3.0F, 1 / 3.0F});

    context.check_gives(with_gelu({PINNA_OP_GEGLU, x, context.view(x, 0, 2, 1)}), {3 * gelu_of_1, 0});
  });
}

TEST_CASE("each product takes its operands from the right fields") {
  on_each_device([](OpenContext& context) {
    const PendingHandle x = context.of(3, {1, 2, 3, 4, 5, 6});
    const Floats matrix{1, 10, 100, 1000};
    context.check_gives(TensorOp(PINNA_OP_LINEAR, x, context.zeros(3, 2))
                            .with(&pinna_op::weights, context.weights(2, 2, 1, matrix.data(), exact))
                            .with(&pinna_op::bias, context.of(1, {0.5F, 0}))
                            .with(&pinna_op::residual, x),
                        {22.5F, 2102, 46.5F, 4304, 70.5F, 6506});
    context.check_gives(TensorOp(PINNA_OP_CONV1D, x, context.zeros(2, 1))
                            .with(&pinna_op::weights, context.weights(1, 2, 2, matrix.data(), exact))
                            .with(&pinna_op::stride, 2)
                            .with(&pinna_op::padding, 1),
                        {10 * 1 + 1000 * 2, 1 * 3 + 10 * 5 + 100 * 4 + 1000 * 6});

    // The second key scores ln 3 more than the first. With the causal mask, the first query sees only the first key.
    constexpr int64_t width = 64;
    const auto rows_of = [](float first, float second) {
      Floats values(width, first);
      values.resize(2 * width, second);
      return values;
    };
    context.check_gives(TensorOp(PINNA_OP_ATTENTION, context.of(2, rows_of(1, 1)), context.zeros(2, width))
                            .with(&pinna_op::k, context.of(2, rows_of(0, 1)))
                            .with(&pinna_op::v, context.of(2, rows_of(4, 8)))
                            .with(&pinna_op::heads, 2)
                            .with(&pinna_op::scale, std::log(3.0F) / 32)
                            .with(&pinna_op::causal, 1),
                        rows_of(4, 7));
  });
}

TEST_CASE("a faulty op fails the recording, which names the op and the cause") {
  WaitingEngine engine;
  OpenContext context(engine);
  const PendingHandle x = context.zeros(2, 3);
  const TensorOp add = TensorOp(PINNA_OP_ADD, x, x).with(&pinna_op::y, x);
  engine.check_fails(context.record({add, add.with(&pinna_op::y, context.zeros(2, 4))}).job,
                     "ops[1]: Add: y is f32 [2, 4], but must be [2, 3] since x is f32 [2, 3]");
  context.check_refuses({PINNA_OP_ROW_MAX, x, context.tensor(PINNA_F16, 2, 1)},
                        "RowMax: out is f16 [2, 1], but must be f32");
  const TensorOp across_contexts = add.with(&pinna_op::y, OpenContext(engine).zeros(1, 3));
  context.check_refuses(across_contexts, "Add: y is f32 [1, 3] on the device of context");
  context.check_refuses(across_contexts, "where x is f32 [2, 3]");
  context.check_refuses(add.with(&pinna_op::y, 0), "Add: y is missing");
  context.check_refuses(add.with(&pinna_op::y, 987654), "Add: y is 987654");
  context.check_refuses(add.with(&pinna_op::bias, x), "Add does not take bias");
  context.check_refuses(add.with(&pinna_op::scale, 2.0F), "Add does not take scale");
  context.check_refuses(add.with(&pinna_op::kind, 99), "99 is no value of pinna_op_kind");
  context.check_refuses(add.with(&pinna_op::size, 0), "pinna_op_init");
  context.check_refuses(add.with(&pinna_op::y, context.view(x, 1, 1)), "overlaps y");
  const PendingHandle column = context.zeros(2, 1);
  context.check_refuses(TensorOp(PINNA_OP_LOG_SUM_EXP, x, column).with(&pinna_op::max, column), "overlaps max");
  context.check_refuses({PINNA_OP_ROW_MAX, column, column}, "overlaps x");
  context.check_refuses({PINNA_OP_LAYER_NORM, x, x}, "LayerNorm: norm_weight is missing");
  context.check_refuses(TensorOp(PINNA_OP_GEGLU_BACKWARD, context.zeros(2, 2), x)
                            .with(&pinna_op::d_out, column)
                            .with(&pinna_op::gelu, PINNA_GELU_ERF),
                        "GluBackward: out is f32 [2, 3], but must be [2, 2]");

  const Floats values(12);
  const TensorOp linear(PINNA_OP_LINEAR, x, context.zeros(2, 2));
  context.check_refuses(linear.with(&pinna_op::weights, context.weights(2, 3, 1, values.data(), exact)),
                        "packed for exact");
  context.check_refuses(linear.with(&pinna_op::weights, context.weights(2, 1, 3, values.data())), "a kernel of 3");
  context.check_refuses(linear.with(&pinna_op::weights, x), "Linear: weights is");
}

TEST_CASE("bad sizes and stale handles fail their job, and a failure reaches the jobs that depend on it") {
  WaitingEngine engine;
  OpenContext context(engine);
  const PendingHandle x = context.zeros(2, 3);
  const Floats values(5);
  engine.check_fails(context.tensor(PINNA_F32, -1, 3).job, "rows");
  engine.check_fails(context.tensor(7, 1, 3).job, "pinna_type");
  engine.check_fails(context.tensor(PINNA_F32, INT32_MAX, INT32_MAX).job, "number of values", PINNA_ERROR_LIMIT);
  engine.check_fails(context.view(x, 1, 2, 2).job, "does not fit");
  engine.check_fails(context.run(x), "no program");
  engine.check_fails(context.encode(audio_samples(values.data(), 5, 16000)).job, "without a model");
  engine.check_fails(context.download(context.view(x, 1, 2)), "could not be made: a view of 2 rows from 1");
  engine.check_fails(OpenContext(engine, PINNA_BACKEND_CPU, 5).tensor(PINNA_F32, 1, 1).job, "no device 5",
                     PINNA_ERROR_UNAVAILABLE);
  CHECK(context.read(x) == Floats(6));

  context.release(context.get());
  CHECK(context.rows(x) == -1);
  engine.check_fails(context.download(x), "released");
  engine.check_fails(context.tensor(PINNA_F32, 1, 1).job, "released");
}

TEST_CASE("a context takes a kernel set") {
  WaitingEngine engine;
  engine.check_fails(OpenContext(engine, PINNA_BACKEND_CPU, -1, "abacus").opening(), "no kernel set \"abacus\"",
                     PINNA_ERROR_UNAVAILABLE);
}

TEST_CASE("an op of a later release is taken unless it sets a field that is unknown") {
  WaitingEngine engine;
  OpenContext context(engine);
  const PendingHandle x = context.zeros(1, 2);
  struct LaterOp {
    pinna_op known;
    uint64_t unknown;
  };
  const pinna_op softmax = TensorOp(PINNA_OP_SOFTMAX, x, x).with(&pinna_op::size, sizeof(LaterOp));
  std::vector<LaterOp> ops(2, {softmax, 0});
  engine.done(context.record(&ops.front().known, 2).job);
  ops[1].unknown = uint64_t{1} << 63;
  engine.check_fails(context.record(&ops.front().known, 2).job, "ops[1]: Softmax does not take a field of a later");
  ops[1].known.size = sizeof(pinna_op);
  engine.check_fails(context.record(&ops.front().known, 2).job, "ops[1] has a size of");
}

TEST_CASE("ops that are cut into ranges of rows give the same results") {
  const auto results = [](float slice_ms) {
    constexpr int64_t queries = 2100;
    constexpr int64_t keys = 2150;
    constexpr int64_t width = 32;
    EngineOptions options;
    options.slice_ms = slice_ms;
    WaitingEngine engine(options);
    OpenContext context(engine);
    Floats values(keys * width);
    for (size_t index = 0; index < values.size(); ++index) values[index] = static_cast<float>(std::sin(index * index));
    const PendingHandle k = context.of(keys, values);
    const PendingHandle x = context.zeros(queries, width);
    const PendingHandle y = context.zeros(queries, width);
    const PendingHandle gated = context.view(x, 0, queries, width / 2);
    const auto attention = [&](PendingHandle q, PendingHandle out) {
      return TensorOp(PINNA_OP_ATTENTION, q, out).with(&pinna_op::k, k).with(&pinna_op::v, k);
    };
    const TensorOp linear = TensorOp(PINNA_OP_LINEAR, y, x)
                                .with(&pinna_op::weights, context.weights(width, width, 1, values.data(), exact))
                                .with(&pinna_op::bias, context.view(k, 0, 1))
                                .with(&pinna_op::residual, x);
    context.run(context.record({attention(context.view(k, 7, queries), x), attention(x, y).with(&pinna_op::causal, 1),
                                linear, TensorOp(PINNA_OP_GEGLU, x, gated).with(&pinna_op::gelu, PINNA_GELU_ERF)},
                               exact));
    return context.read(gated);
  };
  CHECK((results(1e-6F) == results(10000)));
}

TEST_CASE("beside a large value, the CPU's products keep to the bound of their precision") {
  constexpr int64_t block = 256;
  Floats x{1000};
  Floats w{0};
  double sum = 0;
  double terms = 0;
  double weight_squares = 0;
  for (int64_t index = 1; index < block; ++index) {
    x.push_back(static_cast<float>(std::sin(index * index) / 7));
    w.push_back(static_cast<float>(std::cos(index * index * index)));
    sum += double{x.back()} * w.back();
    terms += std::abs(x.back() * w.back());
    weight_squares += w.back() * w.back();
  }
  WaitingEngine engine;
  OpenContext context(engine);
  const auto error_in = [&](pinna_precision precision) {
    const TensorOp linear = TensorOp(PINNA_OP_LINEAR, context.of(1, x), context.zeros(1, 1))
                                .with(&pinna_op::weights, context.weights(1, block, 1, w.data(), precision));
    context.run(context.record({linear}, precision));
    return std::abs(context.read(linear.out).at(0) - sum);
  };
  const double lengths = x.front() * std::sqrt(weight_squares);
  CHECK(error_in(exact) <= 4e-6 * terms);
  CHECK(error_in(PINNA_PRECISION_BALANCED) <= 5e-4 * lengths);
  CHECK(error_in(PINNA_PRECISION_FAST) <= 0.16 * lengths);
}

}  // namespace
}  // namespace pinna::test
