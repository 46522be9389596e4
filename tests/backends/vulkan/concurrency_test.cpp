// Programs compile and allocate on several threads while another uses the queue. The validation layers report any
// Vulkan object that two threads use at once.
#include <algorithm>
#include <atomic>

#include "backends/vulkan/small_programs.h"
#include "platform/thread_pool.h"
#include "support/temporary_folder.h"

namespace pinna::test {
namespace {

// An op whose workgroups merge through a workspace and arrival counters, with the tensors that it needs.
struct MergingProgram {
  Op op;
  Tensor out;
  std::unique_ptr<Executable> executable;
};

// This many positions make several split-KV chunks in every kernel set.
constexpr int64_t cache_positions = 600;

// Fills slot 0 so that every key is 0 and every value is its position. Attention then averages the positions.
std::shared_ptr<KvCache> cache_of_positions(Device& device) {
  const KvCacheShape shape{
      .layers = 1, .slots = 1, .positions = cache_positions, .heads = 1, .precision = Precision::exact};
  auto cache = device.allocate_cache(shape);
  std::vector<float> weights(2 * shape.width(), 0);
  std::fill(weights.begin() + shape.width(), weights.end(), 1);
  std::vector<float> x;
  std::vector<int32_t> slot_mapping;
  for (int32_t position = 0; position < cache_positions; ++position) {
    x.push_back(static_cast<float>(position));
    slot_mapping.insert(slot_mapping.end(), {0, position});
  }
  run_op(device,
         Linear{.x = tensor_of(device, x, cache_positions),
                .weights = device.pack(HostMatrix::from_floats(weights, std::ssize(weights), 1), Precision::exact,
                                       WeightUse::many_rows),
                .to_cache = {.cache = cache, .slot_mapping = tensor_of(device, slot_mapping, cache_positions)}});
  return cache;
}

// Leaves nonzero values in the free ranges that small buffers take next, so that a buffer which is assumed to start as
// zeros gives a wrong result. The tensors are small in order to fill every gap between the live buffers.
void dirty_free_memory(Device& device) {
  const std::vector<int32_t> values(Buffer::alignment / sizeof(int32_t), 1000);
  std::vector<Tensor> tensors(1024);
  for (Tensor& tensor : tensors) tensor = tensor_of(device, values, 1);
  device.wait();
}

TEST_CASE("threads compile, allocate and destroy while another runs") {
  constexpr int64_t threads = 3;
  constexpr int64_t rounds = 8;
  constexpr int64_t max_rows = threads * rounds;
  const TemporaryFolder folder;
  const auto device = open_vulkan({.cache_folder = folder.path()});
  const auto cache = cache_of_positions(*device);
  dirty_free_memory(*device);
  const Tensor q = tensor_of(*device, std::vector<float>(max_rows * KvCacheShape::head_size), max_rows);
  std::vector<int32_t> last_positions;
  for (int64_t row = 0; row < max_rows; ++row) last_positions.insert(last_positions.end(), {0, cache_positions - 1});
  const Tensor slot_mapping = tensor_of(*device, last_positions, max_rows);

  // Each round has more rows than the one before, so the shared workspace and counters keep being replaced.
  const auto compile_rounds = [&](int64_t thread) {
    MergingProgram program;
    for (int64_t round = 0; round < rounds; ++round) {
      const int64_t rows = round * threads + thread + 1;
      program.executable.reset();
      program.out = device->tensor(DType::f32, rows, KvCacheShape::head_size);
      program.op = CachedAttention{.q = q.row_range(0, rows),
                                   .cache = cache,
                                   .slot_mapping = slot_mapping.row_range(0, rows),
                                   .out = program.out};
      program.executable = device->compile({&program.op, 1}, Precision::exact, {});
    }
    return program;
  };
  std::atomic<int64_t> finished = 0;
  ThreadPool pool;
  std::vector<Task<MergingProgram>> tasks;
  tasks.reserve(threads);
  for (int64_t thread = 0; thread < threads; ++thread) {
    tasks.push_back(pool.async([&, thread] {
      // The deleter counts the thread as finished even if it throws.
      const std::shared_ptr<void> count_on_exit(nullptr, [&](void*) { ++finished; });
      return compile_rounds(thread);
    }));
  }
  while (finished < threads) check_adds(*device);

  for (Task<MergingProgram>& task : tasks) {
    const MergingProgram program = task.get();
    device->run(*program.executable, false);
    for (const float mean : floats_of(*device, program.out))
      CHECK(mean == doctest::Approx((cache_positions - 1) / 2.0));
  }
}

}  // namespace
}  // namespace pinna::test
