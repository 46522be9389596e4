#include "ops/cache_cases.h"

#include <algorithm>

namespace pinna::test {
namespace {

constexpr int64_t head_size = CacheShape::head_size;
constexpr int probed_places = 12;

// How many positions of each slot the places reach.
std::vector<int32_t> lengths_of(const std::vector<CachePlace>& places) {
  std::vector<int32_t> lengths(1);
  for (const auto [slot, position] : places) {
    if (slot == no_slot) continue;
    lengths.resize(std::max<size_t>(lengths.size(), slot + 1));
    lengths[slot] = std::max(lengths[slot], position + 1);
  }
  return lengths;
}

// A query with a single 1 scores one column of every key of its slot.
void read_keys(Case& test, const std::shared_ptr<Cache>& cache, int64_t layer, int64_t head, int32_t length) {
  const int64_t written_slots = cache->shape.slots - 1;
  const int64_t rows = std::max(head_size, 4 * written_slots);
  const Tensor q = test.random(DType::f32, rows, cache->shape.width(), {.spread = 0, .period = 1});
  std::vector<CachePlace> places;
  for (int64_t row = 0; row < rows; ++row) {
    set(q, row, head * head_size + row % head_size, 1);
    places.push_back({static_cast<int32_t>(row % written_slots), length - 1});
  }
  test.add(AttentionScores{.q = q,
                           .cache = cache,
                           .layer = layer,
                           .head = head,
                           .places = Case::places(places),
                           .out = Case::poisoned(DType::f32, rows, length)});
}

// A query of zeros averages the values. With the last slot's zeros as every ancestor, one value is left.
void read_values(Case& test, const std::shared_ptr<Cache>& cache, int64_t layer, const std::vector<CachePlace>& at) {
  const CacheShape& shape = cache->shape;
  const Tensor ancestry = Case::table(std::ssize(at), shape.positions);
  for (int64_t row = 0; row < ancestry.rows; ++row) {
    fill_row(ancestry, row, static_cast<double>(shape.slots - 1));
    set(ancestry, row, at[row].position, at[row].slot);
  }
  test.add(CachedAttention{.q = test.random(DType::f32, ancestry.rows, shape.width(), {.spread = 0}),
                           .cache = cache,
                           .layer = layer,
                           .places = Case::places(at),
                           .ancestry = ancestry,
                           .out = Case::poisoned(DType::f32, ancestry.rows, shape.width())});
}

template <class T>
void shuffle(Case& test, std::vector<T>& values) {
  for (int64_t index = std::ssize(values) - 1; index > 0; --index) {
    std::swap(values[index], values[test.between(0, index)]);
  }
}

}  // namespace

void add_cache_write(Case& test, Linear op, int64_t heads, int64_t layers, int64_t positions,
                     const std::vector<CachePlace>& places) {
  const std::vector<int32_t> lengths = lengths_of(places);
  const auto slots = static_cast<int32_t>(lengths.size());
  const auto length = static_cast<int32_t>(std::min<int64_t>(std::ranges::max(lengths) + 2, positions));
  const auto cache = Case::cache(layers + 1, slots + 1, positions, heads);
  std::vector<CachePlace> everywhere;
  for (int32_t slot = 0; slot <= slots; ++slot) {
    for (int32_t position = 0; position < length; ++position) everywhere.push_back({slot, position});
  }
  const Tensor earlier =
      test.random(DType::f32, std::ssize(everywhere), quantised_block, {.spread = 0.25, .mean = 0.75});
  for (int64_t row = earlier.rows - length; row < earlier.rows; ++row) fill_row(earlier, row, 0);
  test.fill(cache, earlier, everywhere);

  op.to_cache = {.cache = cache, .first_layer = test.between(0, 1), .places = Case::places(places)};
  test.add(op);

  for (int64_t layer = 0; layer <= layers; ++layer) {
    std::vector<CachePlace> probed{{0, 0}, {slots - 1, length - 1}, places.front(), places.back()};
    while (std::ssize(probed) < probed_places) probed.push_back(places[test.between(0, std::ssize(places) - 1)]);
    std::erase_if(probed, [](CachePlace place) { return place.slot == no_slot; });
    read_values(test, cache, layer, probed);
    for (const int64_t head : {int64_t{test.between(0, heads - 1)}, heads - 1})
      read_keys(test, cache, layer, head, length);
  }
}

CachedAttention over_filled_cache(Case& test, CachedAttention op, int64_t positions,
                                  const std::vector<CachePlace>& places, bool ancestry) {
  std::vector<int32_t> lengths = lengths_of(places);
  const int64_t layers = op.q.cols > 4 * head_size ? 1 : 2;
  op.cache = test.filled_cache(layers, op.q.cols / head_size, positions, lengths);
  op.layer = layers - 1;
  op.places = Case::places(places);
  if (!ancestry) return op;
  op.ancestry = Case::table(op.q.rows, positions);
  for (int64_t row = 0; row < op.q.rows; ++row) {
    fill_row(op.ancestry, row, std::max(places[row].slot, 0));
    for (int32_t position = 0; position < places[row].position; ++position) {
      const int32_t slot = test.between(0, std::ssize(lengths) - 1);
      if (position < lengths[slot]) set(op.ancestry, row, position, slot);
    }
  }
  return op;
}

std::vector<CachePlace> step_places(Case& test, int64_t rows, int64_t group, int32_t first, int32_t last) {
  std::vector<CachePlace> groups(rows / group);
  for (int32_t slot = 0; slot < rows / group; ++slot) {
    groups[slot] = {slot % 4 == 2 ? no_slot : slot, slot == 0 ? last : test.between(first, last)};
  }
  shuffle(test, groups);
  std::vector<CachePlace> places;
  for (const CachePlace place : groups) places.insert(places.end(), group, place);
  return places;
}

std::vector<CachePlace> prompt_places(Case& test, int64_t rows) {
  std::vector<CachePlace> places(rows - test.between(0, rows / 3));
  for (int32_t position = 0; position < std::ssize(places); ++position) places[position] = {1, position};
  shuffle(test, places);
  places.resize(rows, idle_place);
  return places;
}

}  // namespace pinna::test
