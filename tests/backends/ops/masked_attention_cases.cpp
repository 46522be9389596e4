// Cases for Attention with any head size, lengths, a bias, relative positions and windows.
#include "backends/ops/cache_cases.h"
#include "backends/ops/reference.h"
#include "backends/ops/suite.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::test {
namespace {

struct Shape {
  int64_t queries;
  int64_t keys;
  int64_t head_size;
  // If this is set, the operands have the type and are aligned, as a model's are. Otherwise both are random.
  std::optional<DType> type;
};

// Gives `op` random operands, with NaN in the padding. The caller has set its counts and its limits on the keys.
Attention with_operands(Case& test, Attention op, const Shape& shape, bool positions) {
  const DType type = shape.type.value_or(test.pick(float_types));
  const int64_t width = op.heads * shape.head_size;
  const auto input = [&](int64_t rows, Contents contents) {
    return test.random(type, rows, width, contents, shape.type ? Layout{} : test.any_layout());
  };
  const Contents keys{.period = Contents::long_period};
  op.q = input(op.batches * shape.queries, queries);
  op.k = input(op.batches * shape.keys, keys);
  op.v = input(op.batches * shape.keys, keys);
  op.scale = 1 / std::sqrt(static_cast<float>(shape.head_size));
  op.out = shape.type ? Case::poisoned(type, op.q.rows, width) : test.any_output(op.q.rows, width);
  if (positions) {
    op.positions = input(2 * shape.keys - 1, {.spread = 0.7, .period = Contents::long_period});
    if (!test.one_in(4)) op.position_bias = test.random(DType::f32, 1, width, {.spread = 2});
  }
  if (shape.queries == shape.keys) Case::poison_padding(op.q, op.lengths);
  for (const Tensor& tensor : {op.k, op.v}) {
    Case::poison_padding(tensor, op.lengths);
    for (int64_t batch = 0; batch < op.first_keys.rows; ++batch) {
      for (int64_t key = 0; key < length_of(op.first_keys, batch, shape.keys); ++key)
        fill_row(tensor, batch * shape.keys + key, not_a_number);
    }
  }
  return op;
}

// Some of the bias is minus infinity: scattered keys, the start of one row, and the whole of another.
Tensor any_bias(Case& test, int64_t rows, int64_t keys) {
  Tensor bias = test.any_input(rows, keys, {.spread = 3, .period = Contents::long_period});
  for (int64_t i = 0; i < rows * keys / 10; ++i)
    set(bias, test.between(0, rows - 1), test.between(0, keys - 1), -infinity);
  fill_row(bias.column_range(0, keys - 1), test.between(0, rows - 1), -infinity);
  if (rows > 1) fill_row(bias, test.between(0, rows - 1), -infinity);
  return bias;
}

void add_random_attention(Case& test) {
  Shape shape{.queries = test.between(1, 90), .head_size = 8 * test.between(1, 16)};
  if (test.one_in(2)) shape.type = DType::f16;  // A GPU's matrix units take only aligned f16.
  shape.keys = shape.queries + (test.one_in(2) ? 0 : test.between(1, 70));
  Attention op{.heads = test.between(1, 3), .batches = test.between(1, 3), .causal = test.one_in(5)};
  if (test.one_in(2)) op.lengths = test.any_lengths(op.batches, shape.keys);
  if (test.one_in(4)) op.first_keys = test.any_lengths(op.batches, (shape.keys + 1) / 2);
  if (test.one_in(3)) op.bias = any_bias(test, test.pick<int64_t>({1, op.heads}) * shape.queries, shape.keys);
  if (test.one_in(3)) op.window = {test.between(0, 20), test.between(0, 5), test.pick({1, 1, 3, 14})};
  test.add(with_operands(test, op, shape, test.one_in(3)));
}

void run_model_shapes(Suite& suite, DType type) {
  const auto run = [&](const char* name, const std::function<Attention(Case&)>& make) {
    suite.run(concat("general attention ", name, " ", name_of(type)), [&](Case& test) { test.add(make(test)); }, type);
  };
  run("of wav2vec2", [&](Case& test) {
    return with_operands(test, {.heads = 2, .batches = 3, .lengths = test.counts({300, 0, 131})}, {300, 300, 64, type},
                         false);
  });
  run("of HuBERT's heads of 80", [&](Case& test) {
    return with_operands(test, {.heads = 2, .lengths = test.counts({130})}, {150, 150, 80, type}, false);
  });
  run("of Parakeet", [&](Case& test) {
    return with_operands(test, {.heads = 2, .batches = 2, .lengths = test.counts({77, 140})}, {140, 140, 128, type},
                         true);
  });
  run("of Parakeet with few queries", [&](Case& test) {
    return with_operands(test, {.batches = 3, .lengths = test.counts({400, 0, 256})}, {9, 400, 128, type}, true);
  });
  run("of streaming Parakeet", [&](Case& test) {
    const Attention op{
        .heads = 2, .batches = 3, .first_keys = test.counts({70, 42, 0}), .window = AttentionWindow{5, 0, 14}};
    return with_operands(test, op, {14, 84, 64, type}, true);
  });
  run("with a window on a long sequence", [&](Case& test) {
    return with_operands(test, {.lengths = test.counts({690}), .window = AttentionWindow{128, 100}},
                         {700, 700, 32, type}, true);
  });
  run("with an unlimited window", [&](Case& test) {
    return with_operands(test, {.window = AttentionWindow{INT32_MAX, INT32_MAX, INT32_MAX}}, {40, 40, 64, type}, false);
  });
  run("with a huge finite mask", [&](Case& test) {
    const Tensor bias = test.random(DType::f32, 20, 150);
    for (int64_t row = 0; row < bias.rows; ++row)
      fill_row(bias.column_range(0, 64 + row), row, row % 2 == 0 ? -1e9 : -3.4e38);
    return with_operands(test, {.heads = 2, .bias = bias}, {20, 150, 64, type}, false);
  });
  run("with a bias and fewer keys than queries", [&](Case& test) {
    const Attention op{.heads = 2, .batches = 2, .lengths = test.counts({70, 9}), .bias = any_bias(test, 200, 70)};
    return with_operands(test, op, {100, 70, 64, type}, false);
  });
}

// A sequence by itself gives the same bits as it does with padding and after another sequence.
void add_padding_bits(Case& test, bool positions) {
  constexpr int64_t length = 75;
  constexpr int64_t frames = 290;
  const Attention padded = with_operands(test, {.batches = 2, .lengths = test.counts({20, length})},
                                         {frames, frames, 40, DType::f32}, positions);
  Attention alone = padded;
  for (Tensor* tensor : {&alone.q, &alone.k, &alone.v}) *tensor = tensor->row_range(frames, length);
  if (positions) alone.positions = padded.positions.row_range(frames - length, 2 * length - 1);
  alone.batches = 1;
  alone.lengths = {};
  alone.out = Case::poisoned(DType::f32, length, padded.out.cols);
  test.ops = {padded, alone};
  test.loosest = Precision::exact;
  test.same_bits.emplace_back(alone.out, padded.out.row_range(frames, length));
}

}  // namespace

// A batch gives a GPU's blocks more queries than one clip does, and a long clip takes many tiles of keys.
void run_large_attention_cases(Suite& suite) {
  for (const int64_t batches : {1, 4}) {
    for (const int64_t frames : {270, 400}) {
      const auto add = [&](Case& test) {
        const Attention op{.heads = 8, .batches = batches, .lengths = test.any_lengths(batches, frames)};
        test.add(with_operands(test, op, {frames, frames, 128, DType::f16}, true));
      };
      suite.run(concat("general attention of Parakeet ", batches, " x ", frames), add, DType::f16);
    }
  }
}

void run_masked_attention_cases(Suite& suite) {
  for (int64_t size = Attention::head_multiple; size <= Attention::max_head_size; size += Attention::head_multiple) {
    suite.run(concat("general attention size ", size), [&](Case& test) {
      test.add(with_operands(test, {.heads = 3, .causal = size % 24 == 0}, {35, 70, size, DType::f16}, false));
    });
  }
  for (int draw = 0; draw < 32; ++draw) suite.run(concat("general attention random #", draw), add_random_attention);
  // A GPU gives its blocks more queries as the heads come to fill it.
  for (const int64_t heads : {15, 25, 35}) {
    suite.run(
        concat("general attention with ", heads, " heads"),
        [&](Case& test) {
          const Attention op{.heads = heads, .batches = 2, .lengths = test.counts({170, 45})};
          test.add(with_operands(test, op, {70, 170, heads == 15 ? 72 : 8, DType::f16}, true));
        },
        DType::f16);
  }
  for (const DType type : {DType::f32, DType::f16}) run_model_shapes(suite, type);
  suite.run("general attention bits", [](Case& test) { add_padding_bits(test, false); });
  suite.run("general attention bits with positions", [](Case& test) { add_padding_bits(test, true); });
}

}  // namespace pinna::test
