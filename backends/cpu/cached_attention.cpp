// CachedAttention and AttentionScores. A tile is one head for the rows of a group, or for a dozen of them. It streams
// the head's keys and then its values once, a square at a time, for all its rows. A step is bound by those bytes, and a
// prompt by f32 arithmetic.
#include <array>

#include "backends/cpu/cache.h"
#include "backends/cpu/plan.h"

namespace pinna::cpu {
namespace {

constexpr int64_t most_queries = 12;

// Neighbouring positions that lie in one slot.
struct Run {
  int64_t slot;
  int64_t first;
  int64_t end;
};

// One head of one layer of a cache. Rows of queries and results are dense; rows of scores are `stride` apart.
struct Head {
  const RowKernels& kernels;
  const PlaneCache& cache;
  int64_t layer;
  int64_t head;
  int64_t stride = round_up(cache.shape.positions, square_side);

  // Also overwrites the scores after the run, up to the end of its last square.
  void score(const Run& run, const float* queries, int64_t rows, float* scores) const {
    const Plane keys = cache.keys(run.slot, layer, head);
    std::array<float, most_queries * square_side> sums;
    for (int64_t start = run.first / square_side * square_side; start < run.end; start += square_side) {
      std::fill_n(sums.begin(), rows * square_side, 0.0F);
      add_lines(keys, start, square_side, queries, square_side, rows, sums.data());
      const int64_t skipped = std::max<int64_t>(run.first - start, 0);
      for (int64_t row = 0; row < rows; ++row) {
        std::copy_n(&sums[row * square_side + skipped], square_side - skipped, scores + row * stride + start + skipped);
      }
    }
    apply_scales(keys, run, rows, scores);
  }

  // Adds the run's values to the results, and may overwrite its weights.
  void mix(const Run& run, float* weights, int64_t rows, float* results) const {
    const Plane values = cache.values(run.slot, layer, head);
    apply_scales(values, run, rows, weights);
    for (int64_t first = run.first; first < run.end; first += square_side) {
      add_lines(values, first, std::min(square_side, run.end - first), weights + first, stride, rows, results);
    }
  }

  void add_lines(const Plane& plane, int64_t first, int64_t count, const float* weights, int64_t weights_stride,
                 int64_t rows, float* sums) const {
    WeightedLines sum{{}, cache.element, count, weights, weights_stride, rows, sums};
    for (int i = 0; i < memory_streams; ++i) sum.lines[i] = cache.line(plane, first + i);
    kernels.add_weighted_lines(sum);
  }

  void apply_scales(const Plane& plane, const Run& run, int64_t rows, float* numbers) const {
    if (plane.scales == nullptr) return;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = run.first; i < run.end; ++i) numbers[row * stride + i] *= plane.scales[i];
    }
  }
};

// The rows of a tile that are not idle.
struct ActiveRows {
  int64_t count = 0;
  int64_t slot = 0;
  std::array<int64_t, most_queries> rows;
  std::array<int64_t, most_queries> lengths;
};

template <class Body>
void for_each_run(const CachedAttention& op, const ActiveRows& active, int64_t length, Body body) {
  if (!op.beam_indirection) return body(Run{active.slot, 0, length});
  const int32_t* slots = row_of<int32_t>(op.beam_indirection, active.rows[0]);
  for (int64_t first = 0, end = 0; first < length; first = end) {
    while (end < length && slots[end] == slots[first]) ++end;
    body(Run{slots[first], first, end});
  }
}

void attend(const CachedAttention& op, const Head& head, const ActiveRows& active, float* scores) {
  const RowKernels& kernels = head.kernels;
  const int64_t column = head.head * square_side;
  const auto [shortest, longest] = std::ranges::minmax(std::span(active.lengths).first(active.count));
  std::array<float, most_queries * square_side> vectors;  // the queries, and then the results
  std::array<float, most_queries> totals;
  for (int64_t i = 0; i < active.count; ++i) {
    kernels.scale(values_at(op.q, active.rows[i], column), op.scale, values_at(&vectors[i * square_side]), square_side);
  }
  for_each_run(op, active, longest, [&](const Run& run) { head.score(run, vectors.data(), active.count, scores); });
  for (int64_t i = 0; i < active.count; ++i) {
    float* row = scores + i * head.stride;
    const float top = kernels.maximum(values_at(row), active.lengths[i]);
    totals[i] = kernels.exponentiate(values_at(row), 1, top, row, active.lengths[i]);
  }
  std::fill_n(vectors.begin(), active.count * square_side, 0.0F);
  for_each_run(op, active, shortest, [&](const Run& run) { head.mix(run, scores, active.count, vectors.data()); });
  for (int64_t i = 0; i < active.count; ++i) {
    // Each row goes on alone, since a weight of 0 would not keep out a NaN that lies past its end.
    float* result = &vectors[i * square_side];
    head.mix({active.slot, shortest, active.lengths[i]}, scores + i * head.stride, 1, result);
    kernels.scale(values_at(result), 1 / totals[i], values_at(op.out, active.rows[i], column), square_side);
  }
}

// Also writes the zeros of the idle rows.
ActiveRows find_active_rows(const CachedAttention& op, int64_t head, int64_t first, int64_t end) {
  ActiveRows active;
  for (int64_t row = first; row < end; ++row) {
    const KvSlot place = *row_of<KvSlot>(op.slot_mapping, row);
    if (place.slot == no_slot) {
      auto* out = static_cast<std::byte*>(values_at(op.out, row, head * square_side).data);
      std::fill_n(out, square_side * size_of(op.out.type), std::byte{});
      continue;
    }
    active.slot = place.slot;
    active.rows[active.count] = row;
    active.lengths[active.count++] = place.position + 1;
  }
  return active;
}

}  // namespace

void add_op(Plan& plan, const CachedAttention& op) {
  const auto& cache = static_cast<const PlaneCache&>(*op.cache);
  const auto scores = plan.own<float>(most_queries * round_up(cache.shape.positions, square_side));
  const int64_t tiles_per_group = ceil_div(op.group, most_queries);
  const int64_t tiles_per_head = op.q.rows / op.group * tiles_per_group;
  const auto work = [=, &op, &cache, &kernels = plan.row_kernels](int64_t tile, int64_t, const Scratch& scratch) {
    const int64_t head = tile / tiles_per_head;
    const int64_t group_start = tile % tiles_per_head / tiles_per_group * op.group;
    const int64_t first = group_start + tile % tiles_per_group * most_queries;
    const ActiveRows active = find_active_rows(op, head, first, std::min(first + most_queries, group_start + op.group));
    if (active.count > 0) attend(op, {kernels, cache, op.layer, head}, active, scratch[scores]);
  };
  plan.add_stage(cache.shape.heads * tiles_per_head, 1, work);
}

void add_op(Plan& plan, const AttentionScores& op) {
  const Head head{plan.row_kernels, static_cast<const PlaneCache&>(*op.cache), op.layer, op.head};
  const auto scores = plan.own<float>(head.stride);
  plan.for_each_row(op.q.rows, op.out.cols, [=, &op](int64_t row, const Scratch& scratch) {
    const KvSlot place = *row_of<KvSlot>(op.slot_mapping, row);
    const int64_t length = place.slot == no_slot ? 0 : std::min<int64_t>(place.position + 1, op.out.cols);
    if (length > 0) {
      std::array<float, square_side> query;
      head.kernels.scale(values_at(op.q, row, op.head * square_side), op.scale, values_at(query.data()), square_side);
      head.score({place.slot, 0, length}, query.data(), 1, scratch[scores]);
    }
    std::fill_n(std::copy_n(scratch[scores], length, row_of<float>(op.out, row)), op.out.cols - length, 0.0F);
  });
}

}  // namespace pinna::cpu
