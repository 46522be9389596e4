// Cases for the elementwise ops on strided rows and with every activation, and for the ops that move data.
#include "backends/ops/reference.h"
#include "backends/ops/suite.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr Contents spread_out{.spread = 6};

// Makes the operands of ops of one shape. If `type` is set, they have that type and are aligned and dense, which
// selects the kernels' fast paths.
struct ElementwiseOperands {
  Case& test;
  int64_t rows;
  int64_t cols;
  std::optional<DType> type;

  Tensor input(int64_t count, int64_t width) const {
    return type ? test.random(*type, count, width, spread_out) : test.any_input(count, width, spread_out);
  }
  Tensor input() const { return input(rows, cols); }
  Tensor parameter() const { return test.one_in(3) ? Tensor{} : input(1, cols); }
  Tensor output() const { return type ? Case::poisoned(*type, rows, cols) : test.any_output(rows, cols); }
  Tensor output_for(const Tensor& x) const { return test.one_in(3) ? x : output(); }
};

// `draw.rows` must be a multiple of 3.
void add_broadcasting_ops(const ElementwiseOperands& draw) {
  Case& test = draw.test;
  for (const int64_t y_rows : {int64_t{1}, int64_t{3}, draw.rows}) {
    Add add{.x = draw.input(), .y = draw.input(y_rows, draw.cols), .activation = test.any_activation()};
    add.out = draw.output_for(y_rows == draw.rows ? add.y : add.x);
    test.add(add);
    const Tensor x = draw.input();
    test.add(Multiply{x, draw.input(y_rows, draw.cols), test.pick({1.0F, -0.3F}), draw.output_for(x)});
  }
  const Tensor scaled = draw.input();
  test.add(Multiply{.x = scaled, .scale = 0.7F, .out = draw.output_for(scaled)});
  const Tensor x = draw.input();
  test.add(Activate{x, draw.input(1, draw.cols), draw.parameter(), test.any_activation(), draw.output_for(x)});
  test.add(Activate{draw.input(), {}, draw.parameter(), test.any_activation(), draw.output()});
  test.add(Glu{draw.input(draw.rows, 2 * draw.cols), test.pick(other_activations), draw.output()});
}

void add_activation_everywhere(Case& test, Activation form, DType type) {
  const ElementwiseOperands draw{test, 20, 200, type};
  const Tensor gated = draw.input(draw.rows, 2 * draw.cols);
  test.add(Activate{.x = draw.input(), .form = form, .out = draw.output()});
  test.add(Glu{gated, form, draw.output()});
  test.add(GluBackward{gated, draw.input(), form, Case::poisoned(type, gated.rows, gated.cols)});
  for (const WeightUse use : {WeightUse::many_rows, WeightUse::few_rows}) {
    const auto weights = test.weights(136, 128, use);
    for (const int64_t rows : {1, 5, 150}) {
      test.add(Linear{.x = test.random(type, rows, 128, {.spread = 3}),
                      .weights = weights,
                      .bias = test.random(DType::f32, 1, 136),
                      .activation = form,
                      .residual = rows == 5 ? test.random(DType::f32, rows, 136) : Tensor{},
                      .out = Case::poisoned(type, rows, 136)});
    }
  }
}

// Returns indices into `size` things, a few of them out of range.
Tensor any_indices(Case& test, int64_t rows, int64_t cols, int64_t size) {
  Tensor indices = Case::poisoned(DType::i32, rows, cols, test.any_layout());
  for (int64_t i = 0; i < rows * cols; ++i) {
    record<int32_t>(indices, i / cols, i % cols) =
        test.one_in(6) ? test.pick<int32_t>({-1, static_cast<int32_t>(size), INT32_MIN, INT32_MAX})
                       : test.between(0, size - 1);
  }
  return indices;
}

void add_moves(Case& test) {
  const int64_t batches = test.between(1, 3);
  const int64_t rows = test.pick({1, 31, 64, 150});
  const int64_t cols = test.pick({1, 10, 32, 33, 200});
  const Tensor x = test.any_input(batches * rows, cols, {.period = Contents::long_period});
  test.add(Transpose{x, batches, test.any_output(batches * cols, rows)});
  const int64_t count = test.between(1, 70);
  test.add(Gather{x, any_indices(test, count, 1, x.rows), Axis::rows, test.any_output(count, cols)});
  test.add(Gather{x, any_indices(test, x.rows, count, cols), Axis::columns, test.any_output(x.rows, count)});
  // Most of these integers would not survive a trip through f32.
  test.add(Copy{any_indices(test, rows, cols, INT32_MAX),
                Case::poisoned(DType::i32, rows, cols + test.between(0, 2), test.any_layout())});
}

}  // namespace

void run_elementwise_cases(Suite& suite) {
  for (const int64_t cols : {1, 32, 33, 256, 1030}) {
    const int64_t rows = 3 * std::clamp<int64_t>(1500 / cols, 2, 25);
    for (const DType type : {DType::f32, DType::f16}) {
      suite.run(concat("general elementwise ", cols, " ", name_of(type)),
                [&](Case& test) { add_broadcasting_ops({test, rows, cols, type}); });
    }
    suite.run(concat("general elementwise ", cols, " mixed"),
              [&](Case& test) { add_broadcasting_ops({test, rows, cols, {}}); });
  }
  for (const Activation form : other_activations) {
    for (const DType type : {DType::f32, DType::f16}) {
      suite.run(concat("general activation ", name_of(form), " ", name_of(type)),
                [&](Case& test) { add_activation_everywhere(test, form, type); });
    }
  }
  for (int draw = 0; draw < 10; ++draw) suite.run(concat("general transpose, gather and copy #", draw), add_moves);
}

}  // namespace pinna::test
