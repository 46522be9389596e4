#include "backends/ops/cache_cases.h"

#include <algorithm>

namespace pinna::test {
namespace {

constexpr int64_t head_size = KvCacheShape::head_size;
constexpr int probed_positions = 12;

// Returns how many positions of each slot the slot mapping reaches.
std::vector<int32_t> lengths_of(const std::vector<KvSlot>& slot_mapping) {
  std::vector<int32_t> lengths(1);
  for (const auto [slot, position] : slot_mapping) {
    if (slot == no_slot) continue;
    lengths.resize(std::max<size_t>(lengths.size(), slot + 1));
    lengths[slot] = std::max(lengths[slot], position + 1);
  }
  return lengths;
}

// Reads keys back with AttentionScores. A one-hot query's scores are one column of every key in its slot.
void read_keys(Case& test, const std::shared_ptr<KvCache>& cache, int64_t layer, int64_t head, int32_t length) {
  const int64_t written_slots = cache->shape.slots - 1;
  const int64_t rows = std::max(head_size, 4 * written_slots);
  const Tensor q = test.random(DType::f32, rows, cache->shape.width(), {.spread = 0, .period = 1});
  std::vector<KvSlot> slot_mapping;
  for (int64_t row = 0; row < rows; ++row) {
    set(q, row, head * head_size + row % head_size, 1);
    slot_mapping.push_back({static_cast<int32_t>(row % written_slots), length - 1});
  }
  test.add(AttentionScores{.q = q,
                           .cache = cache,
                           .layer = layer,
                           .head = head,
                           .slot_mapping = Case::slot_mapping(slot_mapping),
                           .out = Case::poisoned(DType::f32, rows, length)});
}

// Reads values back with CachedAttention. A query of zeros averages the values. The beam indirection sends every
// position but one to the last slot, which holds zeros, so the result is a known fraction of that one value.
void read_values(Case& test, const std::shared_ptr<KvCache>& cache, int64_t layer, const std::vector<KvSlot>& at) {
  const KvCacheShape& shape = cache->shape;
  const Tensor beam_indirection = Case::table(std::ssize(at), shape.positions);
  for (int64_t row = 0; row < beam_indirection.rows; ++row) {
    fill_row(beam_indirection, row, static_cast<double>(shape.slots - 1));
    set(beam_indirection, row, at[row].position, at[row].slot);
  }
  test.add(CachedAttention{.q = test.random(DType::f32, beam_indirection.rows, shape.width(), {.spread = 0}),
                           .cache = cache,
                           .layer = layer,
                           .slot_mapping = Case::slot_mapping(at),
                           .beam_indirection = beam_indirection,
                           .out = Case::poisoned(DType::f32, beam_indirection.rows, shape.width())});
}

template <class T>
void shuffle(Case& test, std::vector<T>& values) {
  for (int64_t index = std::ssize(values) - 1; index > 0; --index) {
    std::swap(values[index], values[test.between(0, index)]);
  }
}

}  // namespace

void add_cache_write(Case& test, Linear op, int64_t heads, int64_t layers, int64_t positions,
                     const std::vector<KvSlot>& slot_mapping) {
  const std::vector<int32_t> lengths = lengths_of(slot_mapping);
  const auto slots = static_cast<int32_t>(lengths.size());
  const auto length = static_cast<int32_t>(std::min<int64_t>(std::ranges::max(lengths) + 2, positions));
  const auto cache = Case::cache(layers + 1, slots + 1, positions, heads);
  std::vector<KvSlot> everywhere;
  for (int32_t slot = 0; slot <= slots; ++slot) {
    for (int32_t position = 0; position < length; ++position) everywhere.push_back({slot, position});
  }
  const Tensor earlier =
      test.random(DType::f32, std::ssize(everywhere), quantised_block, {.spread = 0.25, .mean = 0.75});
  for (int64_t row = earlier.rows - length; row < earlier.rows; ++row) fill_row(earlier, row, 0);
  test.fill(cache, earlier, everywhere);

  op.to_cache = {.cache = cache, .first_layer = test.between(0, 1), .slot_mapping = Case::slot_mapping(slot_mapping)};
  test.add(op);

  for (int64_t layer = 0; layer <= layers; ++layer) {
    std::vector<KvSlot> probed{{0, 0}, {slots - 1, length - 1}, slot_mapping.front(), slot_mapping.back()};
    while (std::ssize(probed) < probed_positions)
      probed.push_back(slot_mapping[test.between(0, std::ssize(slot_mapping) - 1)]);
    std::erase_if(probed, [](KvSlot place) { return place.slot == no_slot; });
    read_values(test, cache, layer, probed);
    for (const int64_t head : {int64_t{test.between(0, heads - 1)}, heads - 1})
      read_keys(test, cache, layer, head, length);
  }
}

CachedAttention over_filled_cache(Case& test, CachedAttention op, int64_t positions,
                                  const std::vector<KvSlot>& slot_mapping, bool beam_indirection) {
  std::vector<int32_t> lengths = lengths_of(slot_mapping);
  const int64_t layers = op.q.cols > 4 * head_size ? 1 : 2;
  op.cache = test.filled_cache(layers, op.q.cols / head_size, positions, lengths);
  op.layer = layers - 1;
  op.slot_mapping = Case::slot_mapping(slot_mapping);
  if (!beam_indirection) return op;
  op.beam_indirection = Case::table(op.q.rows, positions);
  for (int64_t row = 0; row < op.q.rows; ++row) {
    fill_row(op.beam_indirection, row, std::max(slot_mapping[row].slot, 0));
    for (int32_t position = 0; position < slot_mapping[row].position; ++position) {
      const int32_t slot = test.between(0, std::ssize(lengths) - 1);
      if (position < lengths[slot]) set(op.beam_indirection, row, position, slot);
    }
  }
  return op;
}

std::vector<KvSlot> step_slots(Case& test, int64_t rows, int64_t group, int32_t first, int32_t last) {
  std::vector<KvSlot> groups(rows / group);
  for (int32_t slot = 0; slot < rows / group; ++slot) {
    groups[slot] = {slot % 4 == 2 ? no_slot : slot, slot == 0 ? last : test.between(first, last)};
  }
  shuffle(test, groups);
  std::vector<KvSlot> slot_mapping;
  for (const KvSlot place : groups) slot_mapping.insert(slot_mapping.end(), group, place);
  return slot_mapping;
}

std::vector<KvSlot> prompt_slots(Case& test, int64_t rows) {
  std::vector<KvSlot> slot_mapping(rows - test.between(0, rows / 3));
  for (int32_t position = 0; position < std::ssize(slot_mapping); ++position) slot_mapping[position] = {1, position};
  shuffle(test, slot_mapping);
  slot_mapping.resize(rows, idle_slot);
  return slot_mapping;
}

}  // namespace pinna::test
