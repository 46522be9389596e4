// Cases for the row ops at awkward widths, in every type, unaligned, in place, and on infinities and NaN.
#include <algorithm>

#include "backends/ops/reference.h"
#include "backends/ops/suite.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr Contents wide{.spread = 6};

// Makes random operands for one op. If `type` is set, all operands have that type and are aligned, which selects the
// kernels' fast paths. Otherwise each operand's type and alignment is random.
struct Operands {
  Case& test;
  int64_t rows;
  int64_t cols;
  std::optional<DType> type;
  bool in_place;

  DType next_type() const { return type ? *type : test.pick(float_types); }
  Layout next_layout() const { return {.shift = type ? 0 : test.any_layout().shift}; }

  Tensor input(int64_t count, int64_t width) const {
    return test.random(next_type(), count, width, wide, next_layout());
  }
  Tensor input() const { return input(rows, cols); }
  Tensor output(int64_t width) const { return Case::poisoned(next_type(), rows, width, next_layout()); }
  Tensor output_for(const Tensor& x) const { return in_place ? x : output(x.cols); }
  Tensor statistic() const { return Case::poisoned(DType::f32, rows, 1, next_layout()); }
};

Tensor compacted(const Tensor& x) {
  Tensor out = x;
  out.cols = out.stride = x.cols / 2;
  return out;
}

Tensor maximums_of(const Tensor& x) {
  Tensor max = Case::poisoned(DType::f32, x.rows, 1);
  for (const Write& write : reference(RowMax{x, max})) set(max, write.row, 0, write.values->front().value);
  return max;
}

void add_elementwise_ops(const Operands& draw) {
  Case& test = draw.test;
  for (const int64_t y_rows : {int64_t{1}, draw.rows}) {
    const Tensor x = draw.input();
    const Tensor y = draw.input(y_rows, draw.cols);
    test.add(Add{x, y, Activation::none, draw.output_for(y_rows == draw.rows && test.one_in(2) ? y : x)});
  }
  const Tensor x = draw.input();
  test.add(
      Activate{x, {}, test.one_in(2) ? draw.input(1, draw.cols) : Tensor{}, test.pick(gelu_forms), draw.output_for(x)});
  const Tensor gated = draw.input(draw.rows, 2 * draw.cols);
  test.add(Glu{gated, test.pick(gelu_forms), draw.in_place ? compacted(gated) : draw.output(draw.cols)});
  const Tensor forward = draw.input(draw.rows, 2 * draw.cols);
  const Activation smooth = test.pick({Activation::gelu_erf, Activation::gelu_tanh, Activation::gelu_quick});
  test.add(GluBackward{forward, draw.input(), smooth, draw.output_for(forward)});
}

void add_norms(const Operands& draw) {
  Case& test = draw.test;
  const Tensor x = draw.input();
  test.add(
      LayerNorm{.x = x, .norm = test.norm(draw.cols, draw.next_type(), draw.next_layout()), .out = draw.output_for(x)});

  LayerNorm fused{.x = draw.input(), .residual = draw.input(), .norm = test.norm(draw.cols)};
  const bool swapped = test.one_in(2);
  fused.norm.epsilon = test.pick({1e-5F, 0.5F});
  fused.out = draw.output_for(swapped ? fused.x : fused.residual);
  if (!test.one_in(4)) fused.sum = draw.output_for(swapped ? fused.residual : fused.x);
  if (!test.one_in(4)) fused.mean = draw.statistic();
  if (!test.one_in(4)) fused.inverse_deviation = draw.statistic();
  test.add(fused);
}

void add_reductions(const Operands& draw, const Tensor& x) {
  draw.test.add(RowMax{x, draw.statistic()});
  draw.test.add(LogSumExp{.x = x, .out = draw.statistic()});
  draw.test.add(LogSumExp{x, maximums_of(x), draw.statistic()});
  draw.test.add(Softmax{x, draw.test.pick({1.0F, 0.125F, 3.0F}), false, draw.output_for(x)});
}

void run_all_ops(Suite& suite, const std::string& name, const std::function<Operands(Case&)>& operands) {
  suite.run("rows elementwise " + name, [&](Case& test) { add_elementwise_ops(operands(test)); });
  suite.run("rows norms " + name, [&](Case& test) { add_norms(operands(test)); });
  suite.run("rows reductions " + name, [&](Case& test) {
    const Operands draw = operands(test);
    add_reductions(draw, draw.input());
  });
}

void add_activation_extremes(Case& test, DType type, Activation form) {
  const std::vector<double> finite{0, -0.0, 1e-6, -1e-3, 0.5, -3, 5.5, -5.5, 9.99, -9.99, 10, -10, 50, -50, 1e4, -1e4};
  const auto cols = std::ssize(finite);
  const Tensor x = test.random(type, 4, 2 * cols);
  for (int64_t col = 0; col < cols; ++col) set(x, 0, col, finite[col]);
  set(x, 1, 3, not_a_number);
  set(x, 1, cols + 5, not_a_number);
  set(x, 2, 0, -infinity);
  set(x, 2, cols - 1, -infinity);
  set(x, 3, 7, infinity);
  test.add(Activate{.x = x, .form = form, .out = Case::poisoned(type, x.rows, x.cols)});
  test.add(Glu{x, form, Case::poisoned(type, x.rows, cols)});
  test.add(Add{x, test.random(type, 1, x.cols), Activation::none, Case::poisoned(type, x.rows, x.cols)});
  if (form == Activation::gelu_ggml) return;
  test.add(GluBackward{x.row_range(0, 2), test.random(type, 2, cols), form, Case::poisoned(DType::f32, 2, x.cols)});
}

// Returns eight rows with infinities, NaN and huge values.
Tensor extreme_rows(Case& test, DType type, int64_t cols) {
  const Tensor x = test.random(type, 8, cols, wide);
  for (const int64_t row : {0, 1, 2}) fill_row(x, row, -infinity);
  set(x, 1, cols - 1, -20);
  set(x, 2, cols / 2, not_a_number);
  set(x, 3, 0, not_a_number);
  set(x, 4, cols - 1, not_a_number);
  fill_row(x.column_range(0, cols / 2), 5, -infinity);
  fill_row(x, 6, -30000);
  set(x, 7, cols / 3, 30000);
  return x;
}

void add_reduction_extremes(Case& test, DType type, int64_t cols) {
  const Tensor x = extreme_rows(test, type, cols);
  add_reductions({test, x.rows, cols, type, false}, x);
}

void add_top_k(Case& test, const Tensor& x, int64_t k) {
  TopK op{.x = x, .indices = Case::poisoned(DType::i32, x.rows, k, test.any_layout())};
  if (!test.one_in(4)) op.values = Case::poisoned(DType::f32, x.rows, k, test.any_layout());
  test.add(op);
}

void add_ranking_ops(Case& test, const Tensor& x) {
  const int64_t most = std::min(x.cols, TopK::max_k);
  for (const int64_t k : {int64_t{1}, int64_t{test.between(1, most)}, most}) add_top_k(test, x, k);
  const Operands draw{test, x.rows, x.cols, {}, test.one_in(2)};
  test.add(Softmax{x, test.pick({1.0F, 0.125F, 2.0F}), true, draw.output_for(x)});
}

// In 16 bits, a wide row has many ties.
void run_ranking_cases(Suite& suite) {
  for (const DType type : float_types) {
    for (const int64_t cols : {1, 32, 65, 1030, 8198}) {
      suite.run(concat("general log-softmax and top-k ", cols, " ", name_of(type)), [&](Case& test) {
        add_ranking_ops(test, test.random(type, std::clamp<int64_t>(9000 / cols, 2, 70), cols, wide,
                                          {.shift = test.any_layout().shift}));
      });
    }
    for (const int64_t cols : {33, 1280}) {
      suite.run(concat("general log-softmax and top-k extremes ", cols, " ", name_of(type)),
                [&](Case& test) { add_ranking_ops(test, extreme_rows(test, type, cols)); });
    }
    suite.run(concat("general top-k of zeros and NaN ", name_of(type)), [&](Case& test) {
      const Tensor x = test.random(type, 3, 100, wide, {.gap = 3});
      for (int64_t col = 0; col < x.cols; ++col) set(x, 0, col, col % 2 == 0 ? -0.0 : 0.0);
      for (int64_t col = 1; col < x.cols; col += 9) set(x, 1, col, col % 2 == 0 ? -not_a_number : not_a_number);
      set(x, 1, 0, infinity);
      fill_row(x, 2, not_a_number);
      for (const int64_t k : {1, 5, 20}) add_top_k(test, x, k);
    });
  }
}

void add_norm_extremes(Case& test, int64_t cols) {
  const Operands draw{test, 4, cols, DType::f32, false};
  const Tensor x = test.random(DType::f32, draw.rows, cols, {.spread = 0.17, .mean = 1000});  // The deviation is 0.1.
  fill_row(x, 1, 0);
  set(x, 2, cols - 1, not_a_number);
  test.add(LayerNorm{.x = x,
                     .norm = test.norm(cols),
                     .out = draw.output(cols),
                     .mean = draw.statistic(),
                     .inverse_deviation = draw.statistic()});
}

}  // namespace

// Each case has 41,500 rows of about 51,865 columns, which is just over 2^31 elements.
void run_huge_cases(Suite& suite) {
  constexpr int64_t cols = 51865;
  const auto run = [&](const char* name, int64_t width, const std::function<Op(const Operands&, const Tensor&)>& make) {
    suite.run(concat("huge ", name), [&](Case& test) {
      const Operands draw{test, 100, width, DType::f16, true};
      test.repeats = 415;
      test.add(make(draw, draw.input()));
    });
  };
  constexpr Activation form = Activation::gelu_erf;
  run("add", cols,
      [](const Operands& draw, const Tensor& x) { return Add{x, draw.input(1, cols), Activation::none, x}; });
  run("gelu", cols,
      [](const Operands& draw, const Tensor& x) { return Activate{x, {}, draw.input(1, cols), form, x}; });
  run("geglu", cols + 1, [](const Operands& draw, const Tensor& x) { return Glu{x, form, draw.output(x.cols / 2)}; });
  run("geglu in place", cols + 1, [](const Operands& /*draw*/, const Tensor& x) { return Glu{x, form, compacted(x)}; });
  run("geglu backward", cols + 1,
      [](const Operands& draw, const Tensor& x) { return GluBackward{x, draw.input(x.rows, x.cols / 2), form, x}; });
  run("layer norm", cols, [](const Operands& draw, const Tensor& x) {
    return LayerNorm{.x = x, .norm = draw.test.norm(cols), .out = x, .mean = draw.statistic()};
  });
  run("softmax", cols, [](const Operands& /*draw*/, const Tensor& x) { return Softmax{.x = x, .out = x}; });
  run("row max", cols, [](const Operands& draw, const Tensor& x) { return RowMax{x, draw.statistic()}; });
  run("log-sum-exp", cols, [](const Operands& draw, const Tensor& x) { return LogSumExp{x, {}, draw.statistic()}; });
  run("linear", 32, [](const Operands& draw, const Tensor& x) {
    return Linear{.x = x, .weights = draw.test.weights(cols, x.cols, WeightUse::many_rows), .out = draw.output(cols)};
  });
  run("conv", 8, [](const Operands& draw, const Tensor& x) {
    return Conv{.x = x,
                .weights = draw.test.weights(cols, 3 * x.cols, WeightUse::many_rows),
                .shape = {.time = {.kernel = 3, .padding_before = 1, .padding_after = 1}},
                .out = draw.output(cols)};
  });
  // Only the keys and values are huge, and they are one tensor: huge queries would need an output as large.
  constexpr int64_t heads = 406;
  run("attention", heads * 128, [](const Operands& draw, const Tensor& keys) {
    return Attention{.q = draw.input(1, keys.cols),
                     .k = keys,
                     .v = keys,
                     .heads = heads,
                     .scale = 0.01F,
                     .out = Case::poisoned(keys.type, 1, keys.cols)};
  });
}

void run_row_cases(Suite& suite) {
  for (const int64_t cols : {1, 31, 33, 384, 512, 768, 1280, 1500, 51865}) {
    const int64_t rows = std::clamp<int64_t>(12000 / cols, 2, 70);
    for (const DType type : float_types) {
      run_all_ops(suite, concat(cols, " ", name_of(type)),
                  [&](Case& test) { return Operands{test, rows, cols, type, test.one_in(2)}; });
    }
    run_all_ops(suite, concat(cols, " mixed"), [&](Case& test) { return Operands{test, rows, cols, {}, false}; });
  }
  run_all_ops(suite, "none", [](Case& test) { return Operands{test, 0, 384, {}, false}; });
  run_all_ops(suite, "many in place", [](Case& test) { return Operands{test, 70000, 2, DType::f16, true}; });
  for (int draw = 0; draw < 12; ++draw) {
    run_all_ops(suite, concat("random #", draw), [&](Case& test) {
      return Operands{test, test.between(1, 20), test.between(1, test.pick({100, 2000, 9000})), {}, draw % 2 == 0};
    });
  }
  for (const DType type : float_types) {
    for (const Activation form : gelu_forms) {
      suite.run(concat("rows extremes ", name_of(form), " ", name_of(type)),
                [&](Case& test) { add_activation_extremes(test, type, form); });
    }
    for (const Activation form : other_activations) {
      suite.run(concat("general activation extremes ", name_of(form), " ", name_of(type)),
                [&](Case& test) { add_activation_extremes(test, type, form); });
    }
    for (const int64_t cols : {33, 1280, 51865}) {
      suite.run(concat("rows reduction extremes ", cols, " ", name_of(type)),
                [&](Case& test) { add_reduction_extremes(test, type, cols); });
    }
  }
  for (const int64_t cols : {33, 384, 1280, 51865}) {
    suite.run(concat("rows norm extremes ", cols), [&](Case& test) { add_norm_extremes(test, cols); });
  }
  run_ranking_cases(suite);
  suite.run("rows replayed", [](Case& test) {
    const Tensor sum = test.random(DType::f32, 300, 384);
    test.runs = 5;
    test.add(Add{sum, test.random(DType::f32, 1, 384), Activation::none, sum});
  });
}

}  // namespace pinna::test
