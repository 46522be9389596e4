// These tests use operands that exceed the minimum limits: 128 MiB in a binding, or 65535 workgroups in a dispatch.
// Their values are small integers, so every sum is exact.
#include <cmath>

#include "backends/vulkan/small_programs.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

constexpr int64_t binding_floats = int64_t{1} << 25;

std::unique_ptr<Device> open_minimum() { return open_vulkan({.kernel_set = "minimum"}); }

template <class Value>
std::vector<float> tabulate(int64_t count, const Value& value) {
  std::vector<float> floats(count);
  for (int64_t index = 0; index < count; ++index) floats[index] = static_cast<float>(value(index));
  return floats;
}

TEST_CASE("rows are split over bindings") {
  constexpr int64_t cols = 1000;
  constexpr int64_t rows = binding_floats / cols + 7;
  const auto device = open_minimum();
  const Tensor x = tensor_of(*device, tabulate(rows * cols, [](int64_t index) { return index / cols; }), rows);
  run_op(*device, Add{x, tensor_of(*device, tabulate(cols, [](int64_t col) { return col; }), 1), Activation::none, x});
  const bool right = floats_of(*device, x) == tabulate(rows * cols, [](int64_t at) { return at / cols + at % cols; });
  CHECK(right);
}

TEST_CASE("a large copy keeps every bit") {
  std::vector<uint32_t> words((1 << 20) + 5);
  for (uint32_t index = 0; index < words.size(); ++index) words[index] = mix_bits(index);
  const auto device = open_minimum();
  const Tensor to = device->tensor(DType::i32, 1, std::ssize(words) + 1).column_range(1, std::ssize(words));
  device->copy(tensor_of(*device, words, 1), to);
  std::vector<uint32_t> copied(words.size());
  device->download(to, copied.data());
  const bool right = copied == words;
  CHECK(right);
}

TEST_CASE("a grid is split over dispatches") {
  constexpr int64_t rows = 65536 * 128 + 300;
  const auto device = open_minimum();
  const Tensor logits = tensor_of<float>(*device, {0, -1000}, 1);
  std::vector<int32_t> ids(rows);
  ids.back() = 1;
  const Tensor out = device->tensor(DType::f32, 1, rows);
  run_op(*device, GatherLogprobs{logits, tensor_of(*device, ids, 1), out});
  const bool right = floats_of(*device, out) == tabulate(rows, [&](int64_t index) { return -1000 * ids[index]; });
  CHECK(right);
}

TEST_CASE("weights are split over bindings") {
  constexpr int64_t cols = 1024;
  constexpr int64_t rows = binding_floats / cols + 70;
  const auto device = open_minimum();
  // Row r of the weights holds r in column r % cols, and zeros elsewhere.
  const auto weights = device->pack(
      HostMatrix::from_floats(
          tabulate(rows * cols, [](int64_t at) { return at / cols % cols == at % cols ? at / cols : 0; }), rows, cols),
      Precision::exact, WeightUse::few_rows);

  const Tensor products = device->tensor(DType::f32, 1, rows);
  run_op(*device, Linear{.x = tensor_of(*device, tabulate(cols, [](int64_t col) { return col % 7; }), 1),
                         .weights = weights,
                         .bias = tensor_of(*device, tabulate(rows, [](int64_t row) { return row % 5; }), 1),
                         .out = products});
  const bool right =
      floats_of(*device, products) == tabulate(rows, [](int64_t row) { return row % cols % 7 * row + row % 5; });
  CHECK(right);

  const Tensor embedded = device->tensor(DType::f32, 2, cols);
  run_op(*device, Embed{.tokens = tensor_of<int32_t>(*device, {rows - 1, 3}, 2),
                        .slot_mapping = tensor_of<int32_t>(*device, {0, 0, 0, 0}, 2),
                        .table = weights,
                        .positions = tensor_of(*device, std::vector<float>(cols), 1),
                        .out = embedded});
  std::vector<float> expected(2 * cols);
  expected[(rows - 1) % cols] = rows - 1;
  expected[cols + 3] = 3;
  CHECK(floats_of(*device, embedded) == expected);
}

TEST_CASE("a cache is split over bindings, even within a layer") {
  // Three planes fit a binding.
  const KvCacheShape shape{.layers = 2, .slots = 160, .positions = 1000, .heads = 1, .precision = Precision::exact};
  const int64_t columns = 2 * shape.layers * shape.width();
  const auto device = open_minimum();
  const auto cache = device->allocate_cache(shape);
  const Tensor slot_mapping = tensor_of<int32_t>(*device, {159, 0}, 1);
  const auto weights = HostMatrix::from_floats(tabulate(columns, [](int64_t column) { return column; }), columns, 1);
  run_op(*device, Linear{.x = tensor_of<float>(*device, {1}, 1),
                         .weights = device->pack(weights, Precision::exact, WeightUse::many_rows),
                         .to_cache = {.cache = cache, .slot_mapping = slot_mapping}});
  // With a single key, attention returns that key's value.
  for (int64_t layer = 0; layer < shape.layers; ++layer) {
    const Tensor out = device->tensor(DType::f32, 1, shape.width());
    const Tensor q = tensor_of(*device, std::vector<float>(shape.width()), 1);
    run_op(*device, CachedAttention{.q = q, .cache = cache, .layer = layer, .slot_mapping = slot_mapping, .out = out});
    CHECK(floats_of(*device, out) ==
          tabulate(shape.width(), [&](int64_t col) { return (2 * layer + 1) * shape.width() + col; }));
  }
}

TEST_CASE("one sequence is split over bindings by the ops over time") {
  constexpr int64_t cols = 512;
  constexpr int64_t frames = binding_floats / cols + 300;
  constexpr int32_t length = frames - 100;
  const auto device = open_minimum();
  // The real frames alternate between -1 and 1 around a mean that is their column.
  const auto value = [](int64_t frame, int64_t col) { return col + frame % 2 * 2 - 1; };
  const Tensor x =
      tensor_of(*device, tabulate(frames * cols, [&](int64_t at) { return value(at / cols, at % cols); }), frames);
  const Tensor lengths = tensor_of<int32_t>(*device, {length}, 1);
  const Tensor out = device->tensor(DType::f32, frames, cols);
  const auto out_is = [&](const auto& expected) {
    const std::vector<float> floats = floats_of(*device, out);
    for (int64_t at = 0; at < frames * cols; at += 97) {
      if (!(std::abs(floats[at] - static_cast<float>(expected(at))) < 0.01F)) return false;
    }
    return true;
  };

  const Norm norm{tensor_of(*device, std::vector<float>(cols, 3), 1), tensor_of(*device, std::vector<float>(cols), 1)};
  run_op(*device, GroupNorm{.x = x, .groups = cols, .lengths = lengths, .norm = norm, .out = out});
  CHECK(out_is([&](int64_t at) { return at / cols < length ? 3 * value(at / cols, 0) : 0; }));

  run_op(*device, DepthwiseConv{.x = x,
                                .weights = tensor_of(*device, std::vector<float>(2 * cols, 1), 2),
                                .shape = {.time = {.kernel = 2, .padding_before = 1}, .lengths = lengths},
                                .out = out});
  const auto padded = [&](int64_t frame, int64_t col) { return frame >= 0 && frame < length ? value(frame, col) : 0; };
  CHECK(out_is([&](int64_t at) { return padded(at / cols - 1, at % cols) + padded(at / cols, at % cols); }));

  run_op(*device, Transpose{.x = x, .out = out.reshaped(cols, frames)});
  CHECK(out_is([&](int64_t at) { return value(at % frames, at / frames); }));

  run_op(*device, Multiply{.x = x, .y = x.row_range(0, 2), .out = out});
  CHECK(out_is([&](int64_t at) { return value(at / cols, at % cols) * value(at / cols / (frames / 2), at % cols); }));

  const Tensor picked = device->tensor(DType::f32, 3, cols);
  run_op(*device, Gather{.x = x, .indices = tensor_of<int32_t>(*device, {frames - 1, frames, 0}, 3), .out = picked});
  CHECK(floats_of(*device, picked) ==
        tabulate(3 * cols, [&](int64_t at) { return at / cols == 1 ? 0 : value(1 - at / cols / 2, at % cols); }));
}

TEST_CASE("the scores of relative positions pass through the workspace in parts") {
  constexpr int64_t heads = 4;
  constexpr int64_t width = heads * 8;
  constexpr int64_t frames = 2900;
  constexpr int32_t length = 40;
  const auto device = open_minimum();
  // Only the position one frame back scores, so each query returns the value before its own.
  const Tensor ones = tensor_of(*device, std::vector<float>(frames * width, 1), frames);
  const Tensor out = device->tensor(DType::f32, frames, width);
  const auto positions =
      tabulate((2 * frames - 1) * width, [](int64_t at) { return at / width == frames - 2 ? 32 : 0; });
  run_op(*device, Attention{.q = ones,
                            .k = ones,
                            .v = tensor_of(*device, tabulate(frames * width, [](int64_t at) { return at; }), frames),
                            .heads = heads,
                            .first_keys = tensor_of<int32_t>(*device, {frames - length}, 1),
                            .positions = tensor_of(*device, positions, 2 * frames - 1),
                            .out = out});
  constexpr int64_t checked = length - 1;
  CHECK(floats_of(*device, out.row_range(frames - checked, checked)) ==
        tabulate(checked * width, [](int64_t at) { return (frames - length) * width + at; }));
}

TEST_CASE("what cannot be split is refused, and the device goes on") {
  const auto device = open_minimum();
  const Tensor row = device->tensor(DType::f32, 1, binding_floats + 1);
  check_refused([&] { run_op(*device, Softmax{.x = row, .out = row}); }, ErrorCode::limit, {"134217728", "binding"});
  check_refused([&] { device->allocate_cache({.layers = 1, .slots = 64, .positions = 1500, .heads = 20}); },
                ErrorCode::limit, {"64 slots"});
  check_refused([&] { device->allocate((int64_t{1} << 30) + 1); }, ErrorCode::limit, {"1073741824"});
  check_adds(*device);
}

}  // namespace
}  // namespace pinna::test
