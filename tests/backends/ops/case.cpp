#include "backends/ops/case.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/ops/reference.h"
#include "core/half.h"

namespace pinna::test {
namespace {

constexpr uint16_t poison = 0xffc5;  // These bits are NaN in every float type, and are no valid index.
constexpr int64_t guard_bytes = Buffer::alignment;
constexpr int32_t poisoned_positions = 66;  // This is more than any kernel's tile of keys.

}  // namespace

double Case::uniform(double least, double most) {
  state_ = state_ * 6364136223846793005U + 1442695040888963407U;
  return least + (most - least) * 0x1p-32 * mix_bits(static_cast<uint32_t>(state_ >> 32));
}

int32_t Case::between(int64_t least, int64_t most) {
  return static_cast<int32_t>(std::floor(uniform(static_cast<double>(least), static_cast<double>(most + 1))));
}

Tensor Case::poisoned(DType type, int64_t rows, int64_t cols, Layout layout) {
  Tensor tensor{.offset = guard_bytes + layout.shift * size_of(type),
                .type = type,
                .rows = rows,
                .cols = cols,
                .stride = cols + layout.gap};
  const auto buffer = std::make_shared<HostBuffer>(tensor.offset + tensor.bytes() + guard_bytes);
  for (int64_t at = 0; at < buffer->bytes; at += sizeof poison) std::memcpy(&buffer->data[at], &poison, sizeof poison);
  tensor.buffer = buffer;
  return tensor;
}

Tensor Case::random(DType type, int64_t rows, int64_t cols, Contents contents, Layout layout) {
  Tensor tensor = poisoned(type, rows, cols, layout);
  for (int64_t row = 0; row < std::min(rows, contents.period); ++row) {
    for (int64_t col = 0; col < cols; ++col) set(tensor, row, col, contents.mean + contents.spread * uniform(-1, 1));
  }
  for (int64_t row = contents.period; row < rows; ++row) {
    std::memcpy(address_of(tensor, row), address_of(tensor, row - contents.period), cols * size_of(type));
  }
  return tensor;
}

Tensor Case::any_input(int64_t rows, int64_t cols, Contents contents) {
  return random(pick(float_types), rows, cols, contents, any_layout());
}

Tensor Case::any_output(int64_t rows, int64_t cols) { return poisoned(pick(float_types), rows, cols, any_layout()); }

Norm Case::norm(int64_t cols, DType type, Layout layout) {
  return {.weight = random(type, 1, cols, {.spread = 0.5, .mean = 1}, layout),
          .bias = random(type, 1, cols, {.spread = 0.3}, layout)};
}

std::shared_ptr<Weights> Case::weights(int64_t rows, int64_t cols, WeightUse use, Storage storage) {
  const double size = 2 / std::sqrt(static_cast<double>(cols));
  HostMatrix matrix{
      .format = std::min(static_cast<WeightFormat>(storage), WeightFormat::int8), .rows = rows, .cols = cols};
  if (matrix.format == WeightFormat::int8) {
    matrix.values.resize(rows * cols);
    const bool with_minimums = storage == Storage::int8_with_minimums;
    for (std::byte& value : matrix.values)
      value = static_cast<std::byte>(with_minimums ? between(0, 31) : between(-128, 127));
    for (int64_t block = 0; block < rows * cols / quantised_block; ++block) {
      const auto range = static_cast<float>(size * uniform(0.5, 1));
      matrix.scales.push_back(float_to_f16(range / (with_minimums ? 16.0F : 128.0F)));
      if (with_minimums) matrix.minimums.push_back(float_to_f16(static_cast<float>(-range * uniform(0.8, 1.2))));
    }
  } else {
    const auto type = static_cast<DType>(storage);
    matrix.values.resize(rows * cols * size_of(type));
    for (int64_t index = 0; index < rows * cols; ++index) {
      // No weight is near 0, because 8-bit quantisation could round it to 0 and lose the whole of a short sum.
      const double draw = uniform(-0.75, 0.75);
      store(type, size * (draw + std::copysign(0.25, draw)), &matrix.values[index * size_of(type)]);
    }
  }
  return std::make_shared<HostWeights>(std::move(matrix), use);
}

Tensor Case::slot_mapping(const std::vector<KvSlot>& values) {
  Tensor tensor = table(std::ssize(values), words_of<KvSlot>);
  for (int64_t row = 0; row < tensor.rows; ++row) record<KvSlot>(tensor, row) = values[row];
  return tensor;
}

Tensor Case::counts(const std::vector<int32_t>& values) {
  Tensor tensor = poisoned(DType::i32, std::ssize(values), 1, any_layout());
  for (int64_t row = 0; row < tensor.rows; ++row) record<int32_t>(tensor, row) = values[row];
  return tensor;
}

Tensor Case::any_lengths(int64_t batches, int64_t frames) {
  std::vector<int32_t> lengths(batches);
  for (int32_t& length : lengths) {
    length = one_in(3) ? pick<int32_t>({-7, 0, 1, static_cast<int32_t>(frames), INT32_MAX}) : between(1, frames);
  }
  return counts(lengths);
}

void Case::poison_padding(const Tensor& x, const Tensor& lengths, int64_t width) {
  for (int64_t batch = 0; batch < lengths.rows; ++batch) {
    const int64_t rows = x.rows / lengths.rows;
    for (int64_t row = length_of(lengths, batch, rows / width) * width; row < rows; ++row)
      fill_row(x, batch * rows + row, not_a_number);
  }
}

std::shared_ptr<KvCache> Case::cache(int64_t layers, int64_t slots, int64_t positions, int64_t heads) {
  const Precision loosest = positions == text_positions ? Precision::balanced : Precision::fast;
  return std::make_shared<HostCache>(KvCacheShape{layers, slots, positions, heads, loosest});
}

std::shared_ptr<KvCache> Case::filled_cache(int64_t layers, int64_t heads, int64_t positions,
                                            const std::vector<int32_t>& lengths) {
  std::vector<KvSlot> at;
  for (int32_t slot = 0; slot < std::ssize(lengths); ++slot) {
    const int64_t end = std::min<int64_t>(lengths[slot] + poisoned_positions, positions);
    for (int32_t position = 0; position < end; ++position) at.push_back({slot, position});
  }
  const Tensor x = random(DType::f32, std::ssize(at), quantised_block, {.period = Contents::long_period});
  for (int64_t row = 0; row < x.rows; ++row) {
    if (at[row].position >= lengths[at[row].slot]) fill_row(x, row, not_a_number);
  }
  std::shared_ptr<KvCache> filled = cache(layers, std::ssize(lengths), positions, heads);
  fill(filled, x, at);
  return filled;
}

void Case::fill(const std::shared_ptr<KvCache>& cache, const Tensor& x, const std::vector<KvSlot>& at) {
  // Each output is plus or minus one input, so the only error in the cache is that of its own storage format.
  const int64_t outputs = cache->shape.layers * 2 * cache->shape.width();
  std::vector<float> selection(outputs * x.cols);
  for (int64_t row = 0; row < outputs; ++row) selection[row * x.cols + between(0, x.cols - 1)] = pick({-1.0F, 1.0F});
  add(Linear{.x = x,
             .weights = std::make_shared<HostWeights>(HostMatrix::from_floats(selection, outputs, x.cols),
                                                      WeightUse::many_rows, Precision::balanced),
             .to_cache = {.cache = cache, .slot_mapping = slot_mapping(at)}});
}

}  // namespace pinna::test
