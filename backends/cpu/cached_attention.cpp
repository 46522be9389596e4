// CachedAttention and AttentionScores. A tile is one head for up to `max_tile_queries` rows that share a slot. It reads
// the head's keys and then its values once, one KV chunk at a time, in a GEMV for all of its rows. A decoding step is
// bound by reading the KV cache from memory, and a prompt by f32 arithmetic.
#include <array>

#include "backends/cpu/kv_cache.h"
#include "backends/cpu/plan.h"

namespace pinna::cpu {
namespace {

// This sizes arrays on the stack, so it is a constant instead of an entry in the tuning table.
constexpr int64_t max_tile_queries = 12;

// Consecutive positions, from `first` up to `end`, that are all read from the same slot.
struct PositionRange {
  int64_t slot;
  int64_t first;
  int64_t end;
};

// The two GEMVs on one head of one layer of a KV cache. Rows of queries and of accumulators are dense, and rows of
// scores and of probabilities are `stride` floats apart.
struct CachedHead {
  const RowKernels& kernels;
  const CpuKvCache& cache;
  int64_t layer;
  int64_t head;
  int64_t stride = round_up(cache.shape.positions, kv_chunk);

  // Computes Q K^T for the range. It also overwrites the scores after the range, up to the end of the last KV chunk.
  void multiply_keys(const PositionRange& range, const float* queries, int64_t rows, float* scores) const {
    const KvPlane keys = cache.keys(range.slot, layer, head);
    std::array<float, max_tile_queries * kv_chunk> accumulators;
    for (int64_t start = range.first / kv_chunk * kv_chunk; start < range.end; start += kv_chunk) {
      std::fill_n(accumulators.begin(), rows * kv_chunk, 0.0F);
      gemv(keys, start, kv_head_size, queries, kv_head_size, rows, accumulators.data());
      const int64_t skip = std::max<int64_t>(range.first - start, 0);
      for (int64_t row = 0; row < rows; ++row) {
        std::copy_n(&accumulators[row * kv_chunk + skip], kv_chunk - skip, scores + row * stride + start + skip);
      }
    }
    apply_scales(keys, range, rows, scores);
  }

  // Adds P V for the range to the accumulators. An int8 cache's scales are folded into the probabilities in place.
  void multiply_values(const PositionRange& range, float* probabilities, int64_t rows, float* accumulators) const {
    const KvPlane values = cache.values(range.slot, layer, head);
    apply_scales(values, range, rows, probabilities);
    for (int64_t first = range.first; first < range.end; first += kv_chunk) {
      gemv(values, first, std::min(kv_chunk, range.end - first), probabilities + first, stride, rows, accumulators);
    }
  }

  void gemv(const KvPlane& b, int64_t first_k_row, int64_t k, const float* a, int64_t a_stride, int64_t rows,
            float* c) const {
    KvGemv arguments{{}, cache.type, k, a, a_stride, rows, c};
    for (int i = 0; i < memory_streams; ++i) arguments.b_streams[i] = cache.k_row(b, first_k_row + i);
    kernels.gemv_kv_cache(arguments);
  }

  void apply_scales(const KvPlane& plane, const PositionRange& range, int64_t rows, float* numbers) const {
    if (plane.scales == nullptr) return;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = range.first; i < range.end; ++i) numbers[row * stride + i] *= plane.scales[i];
    }
  }
};

// The rows of a tile that are not idle, and the number of positions that each attends to.
struct ActiveRows {
  int64_t count = 0;
  int64_t slot = 0;
  std::array<int64_t, max_tile_queries> rows;
  std::array<int64_t, max_tile_queries> lengths;
};

// Splits the first `length` positions wherever the beam indirection changes slot, and calls `body` with each range.
template <class Body>
void for_each_range(const CachedAttention& op, const ActiveRows& active, int64_t length, Body body) {
  if (!op.beam_indirection) return body(PositionRange{active.slot, 0, length});
  const int32_t* slots = row_of<int32_t>(op.beam_indirection, active.rows[0]);
  for (int64_t first = 0, end = 0; first < length; first = end) {
    while (end < length && slots[end] == slots[first]) ++end;
    body(PositionRange{slots[first], first, end});
  }
}

void attend(const CachedAttention& op, const CachedHead& head, const ActiveRows& active, float* scores) {
  const RowKernels& kernels = head.kernels;
  const int64_t column = head.head * kv_head_size;
  const auto [shortest, longest] = std::ranges::minmax(std::span(active.lengths).first(active.count));
  std::array<float, max_tile_queries * kv_head_size> vectors;  // Holds the queries, and later P V's accumulators.
  std::array<float, max_tile_queries> denominators;
  for (int64_t i = 0; i < active.count; ++i) {
    kernels.scale(floats_at(op.q, active.rows[i], column), op.scale, floats_at(&vectors[i * kv_head_size]),
                  kv_head_size);
  }
  for_each_range(op, active, longest,
                 [&](const PositionRange& range) { head.multiply_keys(range, vectors.data(), active.count, scores); });
  for (int64_t i = 0; i < active.count; ++i) {
    float* row = scores + i * head.stride;
    const float max = kernels.maximum(floats_at(row), active.lengths[i]);
    denominators[i] = kernels.sum_exp(floats_at(row), 1, max, row, active.lengths[i]);
  }
  std::fill_n(vectors.begin(), active.count * kv_head_size, 0.0F);
  for_each_range(op, active, shortest, [&](const PositionRange& range) {
    head.multiply_values(range, scores, active.count, vectors.data());
  });
  for (int64_t i = 0; i < active.count; ++i) {
    // Each row reads its remaining positions separately. Masking with a probability of 0 would not work, because the
    // cache may hold NaN past a row's last position.
    float* result = &vectors[i * kv_head_size];
    head.multiply_values({active.slot, shortest, active.lengths[i]}, scores + i * head.stride, 1, result);
    kernels.scale(floats_at(result), 1 / denominators[i], floats_at(op.out, active.rows[i], column), kv_head_size);
  }
}

// Collects the active rows from `first` up to `end`, and writes zeros to this head's output for the idle ones.
ActiveRows find_active_rows(const CachedAttention& op, int64_t head, int64_t first, int64_t end) {
  ActiveRows active;
  for (int64_t row = first; row < end; ++row) {
    const KvSlot last = *row_of<KvSlot>(op.slot_mapping, row);
    if (last.slot == no_slot) {
      auto* out = static_cast<std::byte*>(floats_at(op.out, row, head * kv_head_size).data);
      std::fill_n(out, kv_head_size * size_of(op.out.type), std::byte{});
      continue;
    }
    active.slot = last.slot;
    active.rows[active.count] = row;
    active.lengths[active.count++] = last.position + 1;
  }
  return active;
}

}  // namespace

void add_op(Plan& plan, const CachedAttention& op) {
  const auto& cache = static_cast<const CpuKvCache&>(*op.cache);
  const auto scores = plan.thread_array<float>(max_tile_queries * round_up(cache.shape.positions, kv_chunk));
  const int64_t tiles_per_group = ceil_div(op.group, max_tile_queries);
  const int64_t tiles_per_head = op.q.rows / op.group * tiles_per_group;
  const auto work = [=, &op, &cache, &kernels = plan.row_kernels](int64_t tile, int64_t, const Scratch& scratch) {
    const int64_t head = tile / tiles_per_head;
    const int64_t group_start = tile % tiles_per_head / tiles_per_group * op.group;
    const int64_t first = group_start + tile % tiles_per_group * max_tile_queries;
    const ActiveRows active =
        find_active_rows(op, head, first, std::min(first + max_tile_queries, group_start + op.group));
    if (active.count > 0) attend(op, {kernels, cache, op.layer, head}, active, scratch[scores]);
  };
  plan.add_stage(cache.shape.heads * tiles_per_head, 1, work);
}

void add_op(Plan& plan, const AttentionScores& op) {
  const CachedHead head{plan.row_kernels, static_cast<const CpuKvCache&>(*op.cache), op.layer, op.head};
  const auto scores = plan.thread_array<float>(head.stride);
  plan.for_each_row(op.q.rows, op.out.cols, [=, &op](int64_t row, const Scratch& scratch) {
    const KvSlot last = *row_of<KvSlot>(op.slot_mapping, row);
    const int64_t length = last.slot == no_slot ? 0 : std::min<int64_t>(last.position + 1, op.out.cols);
    if (length > 0) {
      std::array<float, kv_head_size> query;
      head.kernels.scale(floats_at(op.q, row, op.head * kv_head_size), op.scale, floats_at(query.data()), kv_head_size);
      head.multiply_keys({last.slot, 0, length}, query.data(), 1, scratch[scores]);
    }
    std::fill_n(std::copy_n(scratch[scores], length, row_of<float>(op.out, row)), op.out.cols - length, 0.0F);
  });
}

}  // namespace pinna::cpu
