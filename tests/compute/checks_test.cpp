// Tests the ops that Program refuses. tests/backends/ops shows that it accepts valid ops of every kind.
#include "compute/grouped_conv.h"
#include "compute/operands.h"
#include "compute/program.h"
#include "compute/recording_device.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

struct Recorder {
  Tensor floats(int64_t rows, int64_t cols, DType type = DType::f32) { return device.tensor(type, rows, cols); }
  Tensor table(int64_t rows, int64_t cols) { return device.tensor(DType::i32, rows, cols); }
  static std::shared_ptr<Weights> weights(int64_t rows, int64_t cols) {
    return std::make_shared<Weights>(WeightsShape{rows, cols});
  }

  // Checks that `op` is accepted, and that it is refused with `phrase` in the message once `change` has changed it.
  template <class Kind, class Change>
  void check_refused_after(Kind op, Change change, const std::string& phrase) {
    program.add(op);
    change(op);
    check_refuses(op, phrase);
  }

  void check_refuses(const Op& op, const std::string& phrase) {
    check_refused([&] { program.add(op); }, ErrorCode::invalid_argument, {name_of(op), phrase});
  }

  RecordingDevice device;
  Program program{Precision::balanced};
  std::shared_ptr<KvCache> cache = device.allocate_cache({.layers = 2, .slots = 3, .positions = 10, .heads = 1});
};

TEST_CASE_FIXTURE(Recorder, "matrix multiplications and attention refuse mismatched operands") {
  const Linear linear{.x = floats(2, 8), .weights = weights(5, 8), .out = floats(2, 5)};
  check_refused_after(
      linear, [&](Linear& op) { op.x = floats(2, 7); },
      "x is f32 [2, 7], but must be [2, 8] since the weights are [5, 8]");
  check_refused_after(linear, [&](Linear& op) { op.out = floats(3, 5); }, "out is f32 [3, 5], but must be [2, 5]");
  check_refused_after(linear, [&](Linear& op) { op.bias = floats(1, 8); }, "bias is f32 [1, 8]");
  check_refused_after(linear, [&](Linear& op) { op.x = table(2, 8); }, "must hold floats");
  check_refused_after(linear, [&](Linear& op) { op.norm.weight = floats(1, 8); }, "norm_bias is missing");
  check_refused_after(linear, [](Linear& op) { op.weights = nullptr; }, "the weights are missing");

  const Conv conv{.x = floats(10, 4), .weights = weights(5, 12), .shape = {.time = {3, 2}}, .out = floats(4, 5)};
  check_refused_after(conv, [](Conv& op) { op.shape.time.padding_after = 1; }, "must be [5, 5]");
  check_refused_after(conv, [](Conv& op) { op.shape.time.stride = 0; }, "stride is 0");
  check_refused_after(conv, [](Conv& op) { op.shape.time.kernel = 2; }, "a column for each input");
  check_refused_after(conv, [](Conv& op) { op.shape.batches = 5; }, "fill a kernel of 3");
  check_refused_after(conv, [](Conv& op) { op.shape.time.dilation = 5; }, "fill a kernel of 11");
  check_refused_after(conv, [](Conv& op) { op.shape.width = 3; }, "whole frames of 3 rows");
  check_refused_after(conv, [](Conv& op) { op.shape.frequency.kernel = 3; }, "a width of 1 does not fill");
  check_refused_after(conv, [&](Conv& op) { op.shape.lengths = table(2, 1); }, "lengths is i32 [2, 1]");
  check_refused_after(conv, [&](Conv& op) { op.residual = floats(2, 5); }, "residual is f32 [2, 5]");
  check_refused_after(
      DepthwiseConv{.x = conv.x, .weights = floats(3, 4), .shape = conv.shape, .out = floats(4, 4)},
      [&](DepthwiseConv& op) { op.weights = floats(4, 3); }, "must be [3, 4]");

  const Im2col im2col{.x = floats(10, 4), .shape = {.time = {3}, .batches = 2}, .out = floats(6, 16)};
  check_refused_after(im2col, [](Im2col& op) { op.shape.time.kernel = 5; }, "room for 5 taps");
  check_refused_after(
      im2col, [](Im2col& op) { op.shape.batches = 5; }, "out is f32 [6, 16], but must hold 5 sequences");
  check_refused_after(Copy{floats(2, 8), floats(2, 9)}, [&](Copy& op) { op.out = floats(2, 7); }, "no fewer columns");

  const Attention attention{
      .q = floats(4, 96), .k = floats(3, 96), .v = floats(3, 96), .heads = 3, .out = floats(4, 96)};
  check_refused_after(attention, [](Attention& op) { op.heads = 8; }, "8 heads of a multiple of 8");
  check_refused_after(attention, [](Attention& op) { op.window = AttentionWindow{}; }, "no fewer rows than q");
  check_refused_after(attention, [&](Attention& op) { op.bias = floats(8, 3); }, "must be [12, 3]");
  check_refused_after(attention, [&](Attention& op) { op.lengths = floats(1, 1); }, "must be i32");
  check_refused_after(attention, [&](Attention& op) { op.position_bias = floats(1, 96); }, "no positions");
  const Attention relative{
      .q = floats(3, 8), .k = floats(3, 8), .v = floats(3, 8), .positions = floats(5, 8), .out = floats(3, 8)};
  check_refused_after(relative, [&](Attention& op) { op.positions = floats(3, 8); }, "must be [5, 8]");
  check_refused_after(relative, [](Attention& op) { op.window = AttentionWindow{.chunk = 0}; }, "window_chunk is 0");
  check_refused_after(attention, [](Attention& op) { op.causal = true; }, "no fewer rows than q");
  check_refused_after(attention, [&](Attention& op) { op.v = floats(3, 96, DType::f16); }, "the type of k");
  check_refused_after(attention, [&](Attention& op) { op.k = op.v = floats(0, 96); }, "have a row");
}

TEST_CASE_FIXTURE(Recorder, "the ops on rows and sequences refuse mismatched operands") {
  const Tensor x = floats(6, 4);
  check_refused_after(Multiply{x, floats(2, 4), 1, x}, [&](Multiply& op) { op.y = floats(4, 4); }, "y is f32 [4, 4]");
  check_refused_after(Copy{table(6, 4), table(6, 4)}, [&](Copy& op) { op.out = x; }, "must be i32");
  check_refused_after(Transpose{x, 2, floats(8, 3)}, [](Transpose& op) { op.batches = 1; }, "must be [4, 6]");
  check_refused_after(
      Gather{x, table(2, 1), Axis::rows, floats(2, 4)}, [](Gather& op) { op.axis = Axis::columns; }, "must be [6, 1]");
  check_refused_after(
      Moments{.x = x, .batches = 2, .mean = floats(2, 4)}, [](Moments& op) { op.batches = 4; }, "4 sequences");
  check_refused_after(
      GroupNorm{.x = x, .groups = 2, .norm = {floats(1, 4), floats(1, 4)}, .out = x},
      [](GroupNorm& op) { op.groups = 3; }, "3 groups");
  check_refused_after(
      TopK{.x = x, .indices = table(6, 4)}, [&](TopK& op) { op.indices = table(6, 5); }, "at most 4 columns");
  check_refused([&] { x.reshaped(5, 5); }, ErrorCode::invalid_argument, {"[6, 4]", "[5, 5]"});
  check_refused([&] { x.column_range(0, 2).reshaped(3, 4); }, ErrorCode::invalid_argument, {"dense"});
}

TEST_CASE_FIXTURE(Recorder, "a grouped convolution is recorded whole or not at all") {
  Conv op{.x = floats(5, 6), .bias = floats(1, 4), .out = floats(5, 4)};
  const auto check_groups_refused = [&](const std::vector<std::shared_ptr<Weights>>& groups, const char* phrase) {
    check_refused([&] { add_grouped_conv(program, op, groups); }, ErrorCode::invalid_argument, {phrase});
    CHECK(program.ops().empty());
  };
  check_groups_refused({weights(2, 3), weights(2, 4)}, "a column for each input");
  check_groups_refused({weights(1, 2), weights(1, 2), weights(1, 2)}, "3 groups");
  add_grouped_conv(program, op, std::vector{weights(2, 3), weights(2, 3)});
  REQUIRE(program.ops().size() == 2);
  const Conv& second = std::get<Conv>(program.ops()[1]);
  CHECK(same_view(second.x, op.x.column_range(3, 3)));
  CHECK(same_view(second.bias, op.bias.column_range(2, 2)));
  CHECK(same_view(second.out, op.out.column_range(2, 2)));
}

TEST_CASE_FIXTURE(Recorder, "an op cannot reach outside its cache or its tables") {
  const Linear write{
      .x = floats(2, 8), .weights = weights(256, 8), .to_cache = {.cache = cache, .slot_mapping = table(2, 2)}};
  check_refused_after(write, [](Linear& op) { op.to_cache.first_layer = 1; }, "first_layer is 1");
  check_refused_after(write, [&](Linear& op) { op.out = floats(2, 64); }, "whole keys and values");
  check_refused_after(write, [&](Linear& op) { op.to_cache.slot_mapping = table(1, 2); }, "slot_mapping is i32 [1, 2]");

  const CachedAttention read{.q = floats(4, 64), .cache = cache, .slot_mapping = table(4, 2), .out = floats(4, 64)};
  check_refused_after(read, [](CachedAttention& op) { op.layer = 2; }, "layer is 2");
  check_refused_after(read, [](CachedAttention& op) { op.group = 3; }, "whole groups of 3");
  check_refused_after(read, [&](CachedAttention& op) { op.beam_indirection = table(4, 9); }, "must be [4, 10]");

  const Rules rules{.phases = table(1, words_of<Phase> + 2), .nodes = table(1, 4), .edges = table(1, 3)};
  const ProcessLogits process_logits{floats(2, 64), table(2, words_of<DecodeRow>), rules, table(2, 9)};
  check_refused_after(process_logits, [&](ProcessLogits& op) { op.logits = floats(2, 65); }, "phases");
  check_refused_after(process_logits, [&](ProcessLogits& op) { op.candidates = table(2, 30); }, "from 1 to 9 records");
  const BeamSelect select{process_logits.candidates, process_logits.rows, 2, rules, table(2, 10), table(2, 10)};
  check_refused_after(select, [](BeamSelect& op) { op.beams = 1; }, "candidates is i32 [2, 9]");
}

TEST_CASE_FIXTURE(Recorder, "views must be inside their memory") {
  const Softmax softmax{.x = floats(3, 4), .out = floats(3, 4)};
  check_refused_after(softmax, [](Softmax& op) { op.x.offset = 4; }, "fit in its 48 bytes");
  check_refused_after(softmax, [](Softmax& op) { op.x.rows = op.out.rows = -1; }, "no negative size");
  check_refused_after(softmax, [](Softmax& op) { op.x.rows = op.out.rows = INT64_MAX; }, "fit in");
  check_refused_after(softmax, [&](Softmax& op) { op.x = floats(3, 8).column_range(0, 4); }, "be dense");
  check_refused_after(
      softmax, [](Softmax& op) { op.x = Program(Precision::exact).scratch(DType::f32, 3, 4); }, "this program");
  check_refused_after(softmax, [](Softmax& op) { op.scale = 0; }, "above 0");
  check_refused([&] { program.scratch(DType::f32, -1, 4); }, ErrorCode::invalid_argument, {"[-1, 4]"});
  check_refused([&] { program.scratch(DType::f32, INT64_MAX, 4); }, ErrorCode::limit, {"no device"});
}

TEST_CASE_FIXTURE(Recorder, "an output overlaps an input only where its op allows that") {
  const Tensor memory = floats(5, 4);
  const Tensor x = memory.row_range(0, 4);
  check_refused_after(
      Add{.x = x, .y = x, .out = x}, [&](Add& op) { op.out = memory.row_range(1, 4); }, "out (f32 [4, 4]) overlaps x");
  check_refused_after(Activate{.x = x, .out = x}, [](Activate& op) { op.out.type = DType::f16; }, "overlaps x");
  check_refused_after(
      Linear{.x = floats(4, 4), .weights = weights(4, 4), .residual = x, .out = x}, [&](Linear& op) { op.x = x; },
      "overlaps x");
  const LayerNorm norm{.x = x, .norm = {floats(1, 4), floats(1, 4)}, .sum = x, .out = floats(4, 4)};
  check_refused_after(norm, [&](LayerNorm& op) { op.out = x; }, "overlaps sum");

  const Tensor row = floats(1, 4);
  check_refused_after(Activate{.x = row, .out = row}, [&](Activate& op) { op.bias = row; }, "overlaps bias");
  const Tensor column = floats(4, 1);
  check_refused_after(RowMax{column, floats(4, 1)}, [&](RowMax& op) { op.out = column; }, "overlaps x");
  const Tensor front{.buffer = memory.buffer, .rows = 4, .cols = 2, .stride = 2};
  check_refused_after(Glu{.x = x, .out = front}, [](Glu& op) { op.out.offset = 4; }, "overlaps x");
}

TEST_CASE_FIXTURE(Recorder, "overlap agrees with counting the bytes of any two views of a table") {
  constexpr int rows = 3;
  constexpr int cols = 4;
  const Tensor whole = table(rows, cols);
  std::vector<std::pair<Tensor, int>> views;  // The int has a bit set for each element of the view.
  for (int first = 0; first < rows * cols; ++first) {
    for (int last = first; last < rows * cols; ++last) {
      const int height = last / cols - first / cols + 1;
      const int width = last % cols - first % cols + 1;
      int bits = 0;
      for (int row = 0; row < height && width > 0; ++row) bits |= ((1 << width) - 1) << (first + row * cols);
      if (width > 0) views.emplace_back(whole.row_range(first / cols, height).column_range(first % cols, width), bits);
    }
  }
  for (const auto& [a, a_bits] : views) {
    for (const auto& [b, b_bits] : views) CHECK(overlap(a, b) == ((a_bits & b_bits) != 0));
  }
}

}  // namespace
}  // namespace pinna::test
