#include <doctest/doctest.h>

#include <algorithm>

#include "compute/cost.h"
#include "compute/long_ops.h"
#include "compute/memory_plan.h"
#include "compute/operands.h"
#include "compute/recording_device.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr int64_t cols = Buffer::alignment / size_of(DType::f32);

// Returns a program in which each op reads only the result of the op before it.
Program chain(int64_t ops, int64_t rows) {
  Program program(Precision::balanced);
  Tensor x = program.scratch(DType::f32, rows, cols);
  for (int64_t index = 0; index < ops; ++index) {
    const Tensor out = program.scratch(DType::f32, rows, cols);
    program.add(Softmax{.x = x, .out = out});
    x = out;
  }
  return program;
}

TEST_CASE("a chain of any length needs two tensors' memory") {
  Program program = chain(9, 3);
  program.scratch(DType::f32, 1000, 1000);  // No op uses this tensor, so it must get no memory.
  CHECK(plan_memory(program).bytes == 2 * 3 * Buffer::alignment);
}

TEST_CASE("scratch tensors that are alive together never share a byte") {
  constexpr int count = 60;
  Program program(Precision::balanced);
  std::vector<Tensor> tensors(count);
  for (int index = 0; index < count; ++index)
    tensors[index] = program.scratch(DType::f32, 1 + mix_bits(index) % 300, 1);
  std::vector<std::pair<int, int>> lives(count, {count, -1});
  for (int op = 0; op + 1 < count; ++op) {
    const int read = op - static_cast<int>(mix_bits(op + count) % std::min(op + 1, 9));
    program.add(Softmax{.x = tensors[read].row_range(0, 1), .out = tensors[op + 1].row_range(0, 1)});
    for (const int used : {read, op + 1}) lives[used] = {std::min(lives[used].first, op), op};
  }

  const MemoryPlan plan = plan_memory(program);
  for (int a = 0; a < count; ++a) {
    CHECK(plan.offsets[a] % Buffer::alignment == 0);
    CHECK(plan.offsets[a] + tensors[a].bytes() <= plan.bytes);
    for (int b = 0; b < a; ++b) {
      if (lives[a].second < lives[b].first || lives[b].second < lives[a].first) continue;
      CHECK((plan.offsets[a] + tensors[a].bytes() <= plan.offsets[b] ||
             plan.offsets[b] + tensors[b].bytes() <= plan.offsets[a]));
    }
  }
}

TEST_CASE("compiling gives a view of scratch its place in the arena") {
  RecordingDevice device;
  ScratchArena arena;
  Program program(Precision::balanced);
  const Tensor both = program.scratch(DType::f32, 2, cols);
  program.add(Softmax{.x = both.row_range(0, 1), .out = both.row_range(1, 1)});
  const CompiledProgram compiled(device, program, arena, 1);
  const auto& op = std::get<Softmax>(compiled.ops().front());
  CHECK(op.x.buffer == arena.reserve(device, 1));
  CHECK(op.out.offset == op.x.offset + Buffer::alignment);

  const CompiledProgram larger(device, chain(1, 50), arena, 1);
  CHECK(arena.reserve(device, 1)->bytes == 100 * Buffer::alignment);
  CHECK(op.x.buffer->bytes == 2 * Buffer::alignment);
}

TEST_CASE("slices are cut by estimated time, and hold every op once") {
  const auto slice_sizes = [](const Program& program, double slice_seconds) {
    RecordingDevice device;  // An op takes this device 1 ms, plus 1 ms for every 1000 bytes.
    ScratchArena arena;
    CompiledProgram(device, program, arena, slice_seconds).run();
    return device.slices_run;
  };
  CHECK(slice_sizes(chain(7, 1), 5e-3) == std::vector<size_t>{3, 3, 1});
  CHECK(slice_sizes(chain(3, 10), 13e-3) == std::vector<size_t>{2, 1});
  CHECK(slice_sizes(chain(2, 10), 1e-9) == std::vector<size_t>{1, 1});
  CHECK(slice_sizes(chain(2, 0), 1).empty());
}

TEST_CASE("an op that outlasts a slice is cut into rows, and a causal one reads only the keys that they see") {
  RecordingDevice device;
  const Tensor keys = device.tensor(DType::f32, 2600, cols);
  Program program(Precision::balanced);
  program.add(Attention{.q = keys.row_range(0, 2500),
                        .k = keys,
                        .v = keys,
                        .causal = true,
                        .out = device.tensor(DType::f32, 2500, cols)});
  const auto shapes = [&](double slice_seconds) {
    const Program cut = cut_long_ops(program, device.throughput(program.precision()), slice_seconds);
    std::string text;
    for (const Op& op : cut.ops())
      text += concat(std::get<Attention>(op).q.rows, "x", std::get<Attention>(op).v.rows, " ");
    return text;
  };
  CHECK(shapes(1e-3) == "1024x1124 1024x2148 452x2600 ");
  CHECK(shapes(2) == "2048x2148 452x2600 ");
  CHECK(shapes(3) == "2500x2600 ");
}

TEST_CASE("an op costs its matrix multiplications, and each operand's bytes once") {
  RecordingDevice device;
  const Cost linear = cost_of(Linear{.x = device.tensor(DType::f32, 10, 20),
                                     .weights = std::make_shared<Weights>(WeightsShape{30, 20}),
                                     .out = device.tensor(DType::f16, 10, 30)});
  CHECK(linear.flops == 2 * 10 * 20 * 30);
  CHECK(linear.bytes == 10 * 20 * 4 + 30 * 20 * 2 + 10 * 30 * 2);

  const Tensor rows = device.tensor(DType::f32, 10, 64);
  const Cost beams =
      cost_of(CachedAttention{.q = rows, .cache = device.allocate_cache({4, 8, 1500, 1}), .group = 5, .out = rows});
  CHECK(beams.bytes == 2 * (2 * 1500 * 64 * 2) + 2 * rows.bytes());
}

TEST_CASE("a lookup table adds nothing to an op's cost, however large it is") {
  RecordingDevice device;
  const Tensor logits = device.tensor(DType::f32, 2, 100);
  const Rules rules{.edges = device.tensor(DType::i32, 100000, words_of<Edge>)};
  CHECK(cost_of(ProcessLogits{.logits = logits, .rules = rules}).bytes == logits.bytes());
}

TEST_CASE("a range of a row-wise op's rows keeps its parameters whole") {
  RecordingDevice device;
  const Tensor x = device.tensor(DType::f32, 8, cols);
  const Tensor bias = device.tensor(DType::f32, 1, cols);
  const Add with_bias = std::get<Add>(row_range(Add{.x = x, .y = bias, .out = x}, 2, 3));
  CHECK(same_view(with_bias.x, x.row_range(2, 3)));
  CHECK(same_view(with_bias.out, x.row_range(2, 3)));
  CHECK(same_view(with_bias.y, bias));
  CHECK(same_view(std::get<Add>(row_range(Add{.x = x, .y = x, .out = x}, 2, 3)).y, x.row_range(2, 3)));
}

}  // namespace
}  // namespace pinna::test
