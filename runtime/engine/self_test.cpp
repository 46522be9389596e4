// A quick test of a GPU before it is used. Drivers sometimes miscompile shaders, and a wrong transcript would otherwise
// be the first sign. The test runs a GEMM, a GEMV and both kinds of attention, and compares them with the host's
// result.
#include <cmath>
#include <numeric>

#include "engine/device_pool.h"

namespace pinna {
namespace {

constexpr int64_t head = KvCacheShape::head_size;
// The GEMM's M, N and K all have this size, which is large enough for a GPU to use its matrix units.
constexpr int64_t size = 2 * head;
constexpr float scale = 1.0F / 512;
constexpr float tolerance = 0.05F;
constexpr Precision precision = Precision::balanced;

// Returns pseudo-random multiples of 1/4 from -1 to 1, which every float format holds exactly.
std::vector<float> pattern(uint32_t seed) {
  std::vector<float> values(size * size);
  for (uint32_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(static_cast<int>(mix_bits(mix_bits(seed) + index) % 9) - 4) / 4;
  }
  return values;
}

float dot(const float* a, const float* b, int64_t count) { return std::inner_product(a, a + count, b, 0.0F); }

// Computes the attention on the host. The first half of each row of x weights^T serves as both query and key, and the
// second half as the value.
std::vector<float> expected_result(const std::vector<float>& x, const std::vector<float>& weights) {
  std::vector<float> projected(size * size);
  for (int64_t index = 0; index < size * size; ++index) {
    projected[index] = dot(&x[index / size * size], &weights[index % size * size], size);
  }
  std::vector<float> attended(size * head);
  for (int64_t row = 0; row < size; ++row) {
    float total = 0;
    for (int64_t key = 0; key < size; ++key) {
      const float weight = std::exp(scale * dot(&projected[row * size], &projected[key * size], head));
      total += weight;
      for (int64_t col = 0; col < head; ++col)
        attended[row * head + col] += weight * projected[key * size + head + col];
    }
    for (int64_t col = 0; col < head; ++col) attended[row * head + col] /= total;
  }
  return attended;
}

// Records the attention of all rows as an encoder would run it. Then records the last row again as a decoder step
// would run it, through a KV cache, into one more row of `out`. Packing the weights needs the lock.
void record(Program& program, const DeviceLock& device_lock, const Tensor& x, const HostMatrix& matrix,
            const Tensor& slot_mapping, const Tensor& out) {
  Device& device = device_lock.device();
  const DType type = device.activation_type(precision);
  const std::shared_ptr<Weights> weights = device.pack(matrix, precision, WeightUse::many_rows);
  const Tensor projected = program.scratch(type, size, size);
  const Tensor keys = projected.column_range(0, head);
  program.add(Linear{.x = x, .weights = weights, .out = projected});
  program.add(Attention{
      .q = keys, .k = keys, .v = projected.column_range(head, head), .scale = scale, .out = out.row_range(0, size)});

  const std::shared_ptr<KvCache> cache = device.allocate_cache({1, 1, size, 1, precision});
  const Tensor last = program.scratch(type, 1, size);
  program.add(Linear{.x = x, .weights = weights, .to_cache = {.cache = cache, .slot_mapping = slot_mapping}});
  program.add(Linear{
      .x = x.row_range(size - 1, 1), .weights = device.pack(matrix, precision, WeightUse::few_rows), .out = last});
  program.add(CachedAttention{.q = last.column_range(0, head),
                              .cache = cache,
                              .slot_mapping = slot_mapping.row_range(size - 1, 1),
                              .scale = scale,
                              .out = out.row_range(size, 1)});
}

}  // namespace

void self_test(DeviceQueue& queue, const JobContext& job_context) {
  const std::vector<float> x = pattern(1);
  const std::vector<float> weights = pattern(2);
  std::vector<KvSlot> positions(size);
  for (int32_t position = 0; position < size; ++position) positions[position] = {0, position};

  Device& device = queue.device();
  const Tensor input = device.tensor(DType::f32, size, size);
  const Tensor slot_mapping = device.tensor(DType::i32, size, words_of<KvSlot>);
  const Tensor output = device.tensor(DType::f32, size + 1, head);
  Program program(precision);
  record(program, DeviceLock(queue, job_context), input, HostMatrix::from_floats(weights, size, size), slot_mapping,
         output);
  ScratchArena arena;
  CompiledProgram compiled = queue.compile(program, arena, job_context);

  DeviceLock device_lock(queue, job_context);
  device.upload(x.data(), input);
  device.upload(positions.data(), slot_mapping);
  device_lock.run(compiled);
  std::vector<float> result(output.rows * head);
  device.download(output, result.data());

  const std::vector<float> expected = expected_result(x, weights);
  for (size_t index = 0; index < result.size(); ++index) {
    const float wanted = expected[index < expected.size() ? index : index - head];
    if (!(std::abs(result[index] - wanted) <= tolerance)) {
      fail(ErrorCode::device, "it failed its self-test: a small matrix multiplication or attention came out wrong");
    }
  }
}

}  // namespace pinna
