// Cases for the attention ops and KV cache writes at awkward shapes, in every mix of types and layouts.
#include <array>
#include <cmath>

#include "backends/ops/cache_cases.h"
#include "backends/ops/suite.h"
#include "core/error.h"

namespace pinna::test {
namespace {

// Returns `op` with random operands. The caller has set its heads, batches and causality.
Attention any_attention(Case& test, Attention op, int64_t query_count, int64_t keys, int64_t head_size) {
  const DType type = test.pick(float_types);
  const int64_t width = op.heads * head_size;
  op.q = test.random(type, op.batches * query_count, width, queries, test.any_layout());
  op.k = test.random(type, op.batches * keys, width, {.period = Contents::long_period}, test.any_layout());
  op.v = test.random(type, op.batches * keys, width, {.period = Contents::long_period}, test.any_layout());
  op.scale = 1 / std::sqrt(static_cast<float>(head_size));
  op.out = Case::poisoned(test.pick(float_types), op.q.rows, width, test.any_layout());
  return op;
}

void run_full_attention(Suite& suite) {
  constexpr std::array<std::array<int64_t, 2>, 6> shapes{{{0, 4}, {1, 1}, {31, 33}, {1, 1500}, {129, 129}, {64, 256}}};
  for (const int64_t head_size : {32, 64, 128}) {
    for (const bool causal : {false, true}) {
      const std::string name = concat("attention size ", head_size, causal ? " causal " : " full ");
      for (const auto& shape : shapes) {
        suite.run(concat(name, shape[0], "x", shape[1]), [&](Case& test) {
          test.add(any_attention(test, {.heads = 2, .causal = causal}, shape[0], shape[1], head_size));
        });
      }
      for (int draw = 0; draw < 3; ++draw) {
        suite.run(concat(name, "random #", draw), [&](Case& test) {
          const Attention op{.heads = test.between(1, 3), .batches = test.between(1, 3), .causal = causal};
          const int64_t query_count = test.between(1, 100);
          test.add(any_attention(test, op, query_count, test.between(causal ? query_count : 1, 150), head_size));
        });
      }
    }
  }
  for (const float scale : {8.0F, -0.125F, 0.0F}) {
    suite.run(concat("attention with a scale of ", static_cast<int>(scale * 8), "/8"), [&](Case& test) {
      Attention op = any_attention(test, {}, 40, 200, 64);
      op.scale = scale;
      test.add(op);
    });
  }
}

CachedAttention any_cached_attention(Case& test, int64_t rows, int64_t group) {
  const int64_t width = KvCacheShape::head_size * test.between(1, 3);
  return {.q = test.random(test.pick(float_types), rows, width, queries, test.any_layout()),
          .group = group,
          .scale = whisper_scale,
          .out = Case::poisoned(test.pick(float_types), rows, width, test.any_layout())};
}

void add_random_cached_attention(Case& test, bool beam_indirection) {
  const int64_t group = beam_indirection ? 1 : test.pick({1, 2, 3, 5, 8, 19});
  const int64_t rows = group * test.between(1, beam_indirection ? 10 : 4);
  const int32_t positions = test.pick({1, 31, 33, 100, 257});
  std::vector<KvSlot> slot_mapping = step_slots(test, rows, group, 0, positions - 1);
  for (int64_t row = 0; row < rows; ++row) {
    if (test.one_in(2)) slot_mapping[row].position = test.between(0, positions - 1);
    if (row % group != 0 && test.one_in(5)) slot_mapping[row].slot = no_slot;
  }
  test.add(over_filled_cache(test, any_cached_attention(test, rows, group), positions, slot_mapping, beam_indirection));
}

void add_random_scores(Case& test) {
  const int64_t rows = test.between(1, 40);
  const int32_t positions = test.pick({33, 100, 300});
  const CachedAttention reader = over_filled_cache(test, any_cached_attention(test, rows, 1), positions,
                                                   step_slots(test, rows, 1, 0, positions - 1));
  test.add(AttentionScores{.q = reader.q,
                           .cache = reader.cache,
                           .layer = reader.layer,
                           .head = test.between(0, reader.cache->shape.heads - 1),
                           .slot_mapping = reader.slot_mapping,
                           .scale = whisper_scale,
                           .out = Case::poisoned(DType::f32, rows, test.between(1, positions), test.any_layout())});
}

void add_random_cache_write(Case& test) {
  const int64_t heads = test.between(1, 3);
  const int64_t layers = test.between(1, 2);
  const int64_t rows = test.between(1, test.pick({6, 70}));
  const int64_t inputs = test.pick({33, 64, 96});
  const int64_t kept = KvCacheShape::head_size * test.between(0, 2);
  const int64_t outputs = kept + layers * 2 * heads * KvCacheShape::head_size;
  Linear op{.x = test.random(test.pick(float_types), rows, inputs, {}, test.any_layout()),
            .weights = test.weights(outputs, inputs, test.pick({WeightUse::many_rows, WeightUse::few_rows}))};
  if (test.one_in(2)) op.norm = test.norm(inputs);
  if (test.one_in(2)) op.bias = test.random(test.pick(float_types), 1, outputs, {}, test.any_layout());
  if (kept > 0) op.out = Case::poisoned(test.pick(float_types), rows, kept, test.any_layout());
  add_cache_write(test, op, heads, layers, 75,
                  test.one_in(2) ? prompt_slots(test, rows) : step_slots(test, rows, 1, 0, 20));
}

void add_cached_attention_bits(Case& test, int32_t positions, int64_t group) {
  constexpr int64_t width = 128;
  const int64_t most_rows = group == 1 ? 64 : 8 * group;
  std::vector<KvSlot> slot_mapping(most_rows);
  for (int64_t row = 0; row < most_rows; row += group) {
    std::fill_n(&slot_mapping[row], group, KvSlot{test.between(0, 1), test.between(positions / 8, positions - 1)});
  }
  const CachedAttention all = over_filled_cache(test,
                                                {.q = test.random(DType::f32, most_rows, width, queries),
                                                 .group = group,
                                                 .scale = whisper_scale,
                                                 .out = Case::poisoned(DType::f32, most_rows, width)},
                                                positions, slot_mapping);
  test.loosest = Precision::exact;
  test.add(all);
  for (const int64_t groups : {1, 2, 5, 8}) {
    const int64_t first = group * test.between(0, most_rows / group - groups);
    CachedAttention some = all;
    some.q = all.q.row_range(first, groups * group);
    some.slot_mapping = all.slot_mapping.row_range(first, some.q.rows);
    some.out = Case::poisoned(DType::f32, some.q.rows, width);
    test.add(some);
    test.same_bits.emplace_back(some.out, all.out.row_range(first, some.q.rows));
  }
}

}  // namespace

void run_attention_cases(Suite& suite) {
  run_full_attention(suite);
  for (int draw = 0; draw < 12; ++draw) {
    suite.run(concat("cached attention random #", draw), [](Case& test) { add_random_cached_attention(test, false); });
    suite.run(concat("cache write random #", draw), add_random_cache_write);
  }
  for (int draw = 0; draw < 5; ++draw) {
    suite.run(concat("cached attention beam indirection #", draw),
              [](Case& test) { add_random_cached_attention(test, true); });
    suite.run(concat("attention scores random #", draw), add_random_scores);
  }
  suite.run("cached attention bits, self", [](Case& test) { add_cached_attention_bits(test, text_positions, 1); });
  suite.run("cached attention bits, cross", [](Case& test) { add_cached_attention_bits(test, audio_positions, 1); });
  suite.run("cached attention bits, beams", [](Case& test) { add_cached_attention_bits(test, audio_positions, 5); });
}

}  // namespace pinna::test
