// Cases for Moments and GroupNorm, from many short sequences to one long one, with NaN in their padding.
#include <array>

#include "backends/ops/reference.h"
#include "backends/ops/suite.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::test {
namespace {

struct StatisticsShape {
  int64_t batches;
  int64_t frames;
  int64_t cols;
  int64_t groups;
};

void add_statistics(Case& test, const StatisticsShape& shape, const Tensor& x, const Tensor& lengths) {
  Case::poison_padding(x, lengths);
  // The mean and the deviation lie side by side, as statistics pooling has them.
  const Tensor pooled = Case::poisoned(DType::f32, shape.batches, 2 * shape.cols, test.any_layout());
  test.add(Moments{.x = x,
                   .batches = shape.batches,
                   .lengths = lengths,
                   .correction = test.between(0, 1),
                   .epsilon = test.pick({0.0F, 1e-2F}),
                   .mean = pooled.column_range(0, shape.cols),
                   .deviation = pooled.column_range(shape.cols, shape.cols)});
  test.add(Moments{.x = x,
                   .batches = shape.batches,
                   .lengths = lengths,
                   .mean = Case::poisoned(DType::f32, shape.batches, shape.cols)});
  test.add(GroupNorm{.x = x,
                     .groups = shape.groups,
                     .batches = shape.batches,
                     .lengths = lengths,
                     .norm = test.norm(shape.cols, test.pick(float_types), test.any_layout()),
                     .activation = test.any_activation(),
                     .out = test.one_in(2) ? x : test.any_output(x.rows, x.cols)});
}

void add_random_statistics(Case& test) {
  const int64_t groups = test.pick({1, 3, 8, 33});
  const StatisticsShape shape{test.between(1, 4), test.pick({1, 2, 75, 129, 300}), groups * test.pick({1, 1, 4, 7}),
                              groups};
  const Tensor x =
      test.any_input(shape.batches * shape.frames, shape.cols, {.mean = 0.5, .period = Contents::long_period});
  add_statistics(test, shape, x, test.one_in(3) ? Tensor{} : test.any_lengths(shape.batches, shape.frames));
}

// A sequence by itself gives the same bits as it does with padding and among other sequences.
void add_padding_bits(Case& test, int32_t length, int64_t frames) {
  constexpr int64_t batches = 3;
  constexpr int64_t cols = 24;
  const Tensor all = test.random(DType::f32, batches * frames, cols, {.period = Contents::long_period});
  const Tensor lengths = test.counts({5, length, INT32_MAX});
  Case::poison_padding(all, lengths);
  const Norm norm = test.norm(cols);
  const auto add_ops = [&](const Tensor& x, int64_t count, const Tensor& its_lengths) {
    const Tensor pooled = Case::poisoned(DType::f32, count, 2 * cols);
    const Tensor out = Case::poisoned(DType::f32, x.rows, cols);
    test.add(Moments{x, count, its_lengths, 1, 0, pooled.column_range(0, cols), pooled.column_range(cols, cols)});
    test.add(GroupNorm{x, 4, count, its_lengths, norm, Activation::none, out});
    return std::pair{pooled, out};
  };
  const auto padded = add_ops(all, batches, lengths);
  const auto alone = add_ops(all.row_range(frames, length), 1, {});
  test.loosest = Precision::exact;
  test.same_bits = {{alone.first, padded.first.row_range(1, 1)},
                    {alone.second, padded.second.row_range(frames, length)}};
}

}  // namespace

void run_statistics_cases(Suite& suite) {
  for (int draw = 0; draw < 12; ++draw) suite.run(concat("general statistics random #", draw), add_random_statistics);
  constexpr std::array<StatisticsShape, 3> shapes{{{1, 400, 512, 512}, {1, 20000, 8, 8}, {60, 75, 32, 2}}};
  for (const StatisticsShape& shape : shapes) {
    suite.run(concat("general statistics ", shape.batches, "x", shape.frames, "x", shape.cols), [&](Case& test) {
      const Tensor x = test.random(DType::f16, shape.batches * shape.frames, shape.cols, {.mean = 0.5});
      const auto most = static_cast<int32_t>(shape.frames - 9);
      add_statistics(test, shape, x,
                     shape.batches == 1 ? test.counts({most}) : test.any_lengths(shape.batches, shape.frames));
    });
  }
  suite.run("general statistics around a large mean", [](Case& test) {
    const Contents contents{.spread = 0.17, .mean = 1000, .period = Contents::long_period};  // The deviation is 0.1.
    add_statistics(test, {2, 700, 12, 4}, test.random(DType::f32, 1400, 12, contents), {});
  });
  suite.run("general statistics of no frames", [](Case& test) {
    add_statistics(test, {2, 40, 12, 4}, test.random(DType::f32, 80, 12), test.counts({0, 1}));
  });
  suite.run("general statistics bits, short", [](Case& test) { add_padding_bits(test, 70, 200); });
  suite.run("general statistics bits, long", [](Case& test) { add_padding_bits(test, 700, 2100); });
}

}  // namespace pinna::test
