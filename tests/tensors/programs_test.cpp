#include <cmath>
#include <functional>
#include <numbers>

#include "tensors/waiting_engine.h"

namespace pinna::test {
namespace {

constexpr pinna_precision exact = PINNA_PRECISION_EXACT;

struct OpenContext : Context {
  explicit OpenContext(WaitingEngine& its_engine, pinna_backend backend = PINNA_BACKEND_CPU, int32_t device = -1)
      : Context(Context::open(its_engine, backend, device)), engine(its_engine) {}

  pinna_tensor of(int64_t rows, const Floats& values, pinna_type type = PINNA_F32) {
    return tensor(type, rows, std::ssize(values) / rows, values.data());
  }
  pinna_tensor zeros(int64_t rows, int64_t cols) { return tensor(PINNA_F32, rows, cols); }
  Floats read(pinna_tensor from) { return engine.done(download(from)).values; }

  void check_holds(pinna_tensor tensor, const Floats& expected) {
    const Floats values = read(tensor);
    REQUIRE(values.size() == expected.size());
    for (size_t index = 0; index < values.size(); ++index) CHECK(values[index] == doctest::Approx(expected[index]));
  }

  void check_gives(const TensorOp& op, const Floats& expected) {
    INFO("op kind ", op.kind);
    engine.done(run(record({op}, exact)));
    check_holds(op.out, expected);
  }

  void check_refuses(const TensorOp& op, const std::string& phrase) { engine.check_fails(record({op}).job, phrase); }

  WaitingEngine& engine;
};

void on_each_device(const std::function<void(OpenContext&)>& check) {
  WaitingEngine engine;
  for (const pinna_device& device : engine.usable_devices()) {
    INFO("back end ", device.backend);
    OpenContext context(engine, device.backend, device.index);
    CHECK(engine.done(context.opening()).devices.at(0).backend == device.backend);
    check(context);
  }
}

TEST_CASE("values come back rounded to the tensor's type, and views share its memory") {
  on_each_device([](OpenContext& context) {
    const Floats values{1, -2.5F, 1 + 0x1p-9F, 1 + 0x1p-12F, 0, 4};
    CHECK(context.read(context.of(3, values)) == values);
    CHECK(context.read(context.of(3, values, PINNA_F16)) == Floats{1, -2.5F, 1 + 0x1p-9F, 1, 0, 4});
    CHECK(context.read(context.of(3, values, PINNA_BF16)) == Floats{1, -2.5F, 1, 1, 0, 4});
    CHECK(context.read(context.zeros(0, 3)).empty());

    const pinna_tensor whole = context.tensor(PINNA_F16, 3, 1);
    const pinna_tensor middle = context.view(whole, 1, 1);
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
    const pinna_tensor x = context.of(2, {1, 3, 0, 2});
    const pinna_tensor row = context.of(1, {0, -2});
    const pinna_tensor out = context.zeros(2, 2);
    const pinna_tensor column = context.zeros(2, 1);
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
    const pinna_tensor x = context.of(3, {1, 2, 3, 4, 5, 6});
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

    // The second key scores ln 3 more than the first, which is all that the first query sees.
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

TEST_CASE("a context's jobs run in the order of the calls, however many wait") {
  WaitingEngine engine;
  OpenContext context(engine);
  const pinna_tensor total = context.zeros(1, 1);
  const pinna_tensor term = context.zeros(1, 1);
  const pinna_program add = context.record({TensorOp(PINNA_OP_ADD, total, total).with(&pinna_op::y, term)});
  for (int count = 1; count <= 100; ++count) {
    const auto value = static_cast<float>(count);
    context.upload(term, &value, 1);
    context.run(add);
  }
  context.release(add);
  CHECK(context.read(total) == Floats{5050});
}

TEST_CASE("a faulty op fails the recording, which names the op and the cause") {
  WaitingEngine engine;
  OpenContext context(engine);
  const pinna_tensor x = context.zeros(2, 3);
  const TensorOp add = TensorOp(PINNA_OP_ADD, x, x).with(&pinna_op::y, x);
  engine.check_fails(context.record({add, add.with(&pinna_op::y, context.zeros(2, 4))}).job,
                     "ops[1]: Add: y is f32 [2, 4], but must be [2, 3] since x is f32 [2, 3]");
  context.check_refuses({PINNA_OP_ROW_MAX, x, context.tensor(PINNA_F16, 2, 1)},
                        "RowMax: out is f16 [2, 1], but must be f32");
  context.check_refuses(add.with(&pinna_op::y, OpenContext(engine).zeros(2, 3)), "Add: y is on the device of context");
  context.check_refuses(add.with(&pinna_op::y, 0), "Add: y is missing");
  context.check_refuses(add.with(&pinna_op::y, 987654), "Add: y is 987654");
  context.check_refuses(add.with(&pinna_op::bias, x), "Add does not take bias");
  context.check_refuses(add.with(&pinna_op::scale, 2.0F), "Add does not take scale");
  context.check_refuses(add.with(&pinna_op::kind, 99), "99 is no value of pinna_op_kind");
  context.check_refuses(add.with(&pinna_op::size, 0), "pinna_op_init");
  context.check_refuses(add.with(&pinna_op::y, context.view(x, 1, 1)), "overlaps y");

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
  const pinna_tensor x = context.zeros(2, 3);
  const Floats values(5);
  engine.check_fails(context.tensor(PINNA_F32, -1, 3).job, "rows");
  engine.check_fails(context.tensor(7, 1, 3).job, "pinna_type");
  engine.check_fails(context.tensor(PINNA_F32, INT32_MAX, INT32_MAX).job, "number of values", PINNA_ERROR_LIMIT);
  engine.check_fails(context.upload(x, values.data(), 5), "5 values do not fill a tensor that is f32 [2, 3]");
  engine.check_fails(context.upload(x, nullptr, 6), "null");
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

TEST_CASE("a run can be cancelled, and the context goes on") {
  WaitingEngine engine;
  OpenContext context(engine);
  const pinna_tensor x = context.zeros(2000, 2000);
  const std::vector<pinna_op> minutes_of_work(50000, TensorOp(PINNA_OP_SOFTMAX, x, x));
  const Making program = context.record(minutes_of_work.data(), minutes_of_work.size());
  engine.done(program.job);
  const pinna_job running = context.run(program);
  const Making never_made = context.tensor(PINNA_F32, 1, 1);
  engine.cancel(never_made.job);
  CHECK(engine.finish(never_made.job).type == PINNA_EVENT_CANCELLED);
  engine.cancel(running);
  CHECK(engine.finish(running).type == PINNA_EVENT_CANCELLED);
  engine.check_fails(context.download(never_made), "cancelled");
  CHECK(context.read(context.of(1, {2})) == Floats{2});
  context.run(program);  // destroying the engine must end it
}

}  // namespace
}  // namespace pinna::test
