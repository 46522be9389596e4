// Drivers miscompile shaders now and then, and the wrong words would be the first sign of it.
#include <cmath>

#include "engine/device_pool.h"

namespace pinna {
namespace {

constexpr int64_t size = 128;  // rows, inputs and outputs alike: enough for the matrix units to be used
constexpr float tolerance = 0.02F;

// Quarters from -1 to 1, which every float format holds exactly.
std::vector<float> pattern(uint32_t seed) {
  std::vector<float> values(size * size);
  for (uint32_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(static_cast<int>(mix_bits(mix_bits(seed) + index) % 9) - 4) / 4;
  }
  return values;
}

// With a scale near 0, causal attention is the running mean of the values.
std::vector<float> expected_result(const std::vector<float>& x, const std::vector<float>& weights) {
  std::vector<float> means(size * size);
  for (int64_t col = 0; col < size; ++col) {
    float sum = 0;
    for (int64_t row = 0; row < size; ++row) {
      for (int64_t in = 0; in < size; ++in) sum += x[row * size + in] * weights[col * size + in];
      means[row * size + col] = sum / static_cast<float>(row + 1);
    }
  }
  return means;
}

}  // namespace

void self_test(DeviceQueue& queue, const Caller& caller) {
  const std::vector<float> x = pattern(1);
  const std::vector<float> weights = pattern(2);
  std::vector<float> result(size * size);

  // Declared before the turn, whose end waits for the device to finish with them.
  Program program(Precision::balanced);
  ScratchArena arena;
  std::optional<CompiledProgram> compiled;
  DeviceQueue::Turn turn(queue, caller);
  Device& device = turn.device();
  const DType type = device.activation_type(program.precision());
  const Tensor input = device.tensor(DType::f32, size, size);
  const Tensor output = device.tensor(DType::f32, size, size);
  const Tensor product = program.scratch(type, size, size);
  const Tensor attended = program.scratch(type, size, size);
  program.add(Linear{
      .x = input,
      .weights = device.pack(HostMatrix::from_floats(weights, size, size), program.precision(), WeightUse::many_rows),
      .out = product});
  program.add(Attention{
      .q = product, .k = product, .v = product, .heads = 2, .scale = 0x1p-30F, .causal = true, .out = attended});
  program.add(Add{.x = attended, .y = input, .out = output});
  compiled.emplace(turn.compile(program, arena));
  device.upload(x.data(), input);
  turn.run(*compiled);
  device.download(output, result.data());

  const std::vector<float> expected = expected_result(x, weights);
  for (size_t index = 0; index < result.size(); ++index) {
    const float error = std::abs(result[index] - x[index] - expected[index]);
    if (!(error <= tolerance * (1 + std::abs(expected[index])))) {
      fail(ErrorCode::device, "it failed its self-test: a small product came out wrong");
    }
  }
}

}  // namespace pinna
