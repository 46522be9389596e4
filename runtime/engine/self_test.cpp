// Drivers miscompile shaders now and then, and the wrong words would be the first sign of it. So a little of an
// encoder and a little of a decoder's step are run, and compared with the host's arithmetic.
#include <cmath>
#include <numeric>

#include "engine/device_pool.h"

namespace pinna {
namespace {

constexpr int64_t head = KvCacheShape::head_size;
constexpr int64_t size = 2 * head;  // rows, inputs and outputs alike: enough for the matrix units to be used
constexpr float scale = 1.0F / 512;
constexpr float tolerance = 0.05F;
constexpr Precision precision = Precision::balanced;

// Quarters from -1 to 1, which every float format holds exactly.
std::vector<float> pattern(uint32_t seed) {
  std::vector<float> values(size * size);
  for (uint32_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(static_cast<int>(mix_bits(mix_bits(seed) + index) % 9) - 4) / 4;
  }
  return values;
}

float dot(const float* a, const float* b, int64_t count) { return std::inner_product(a, a + count, b, 0.0F); }

// A row of the product is a key, which is its own query too, and then a value.
std::vector<float> expected_result(const std::vector<float>& x, const std::vector<float>& weights) {
  std::vector<float> product(size * size);
  for (int64_t index = 0; index < size * size; ++index) {
    product[index] = dot(&x[index / size * size], &weights[index % size * size], size);
  }
  std::vector<float> attended(size * head);
  for (int64_t row = 0; row < size; ++row) {
    float total = 0;
    for (int64_t key = 0; key < size; ++key) {
      const float weight = std::exp(scale * dot(&product[row * size], &product[key * size], head));
      total += weight;
      for (int64_t col = 0; col < head; ++col) attended[row * head + col] += weight * product[key * size + head + col];
    }
    for (int64_t col = 0; col < head; ++col) attended[row * head + col] /= total;
  }
  return attended;
}

// All rows at once, and then the last once more as a step would compute it, into one more row of `out`.
void record(Program& program, Device& device, const Tensor& x, const HostMatrix& matrix, const Tensor& slot_mapping,
            const Tensor& out) {
  const DType type = device.activation_type(precision);
  const std::shared_ptr<Weights> weights = device.pack(matrix, precision, WeightUse::many_rows);
  const Tensor product = program.scratch(type, size, size);
  const Tensor keys = product.column_range(0, head);
  program.add(Linear{.x = x, .weights = weights, .out = product});
  program.add(Attention{
      .q = keys, .k = keys, .v = product.column_range(head, head), .scale = scale, .out = out.row_range(0, size)});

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

  // Declared before the turn, whose end waits for the device to finish with them.
  Program program(precision);
  ScratchArena arena;
  std::optional<CompiledProgram> compiled;
  DeviceLock device_lock(queue, job_context);
  Device& device = device_lock.device();
  const Tensor input = device.tensor(DType::f32, size, size);
  const Tensor slot_mapping = device.tensor(DType::i32, size, words_of<KvSlot>);
  const Tensor output = device.tensor(DType::f32, size + 1, head);
  record(program, device, input, HostMatrix::from_floats(weights, size, size), slot_mapping, output);
  compiled.emplace(device_lock.compile(program, arena));
  device.upload(x.data(), input);
  device.upload(positions.data(), slot_mapping);
  device_lock.run(*compiled);
  std::vector<float> result(output.rows * head);
  device.download(output, result.data());

  const std::vector<float> expected = expected_result(x, weights);
  for (size_t index = 0; index < result.size(); ++index) {
    const float wanted = expected[index < expected.size() ? index : index - head];
    if (!(std::abs(result[index] - wanted) <= tolerance)) {
      fail(ErrorCode::device, "it failed its self-test: a small product or attention came out wrong");
    }
  }
}

}  // namespace pinna
