// Small programs for the tests of the Vulkan device.
#pragma once

#include <doctest/doctest.h>

#include <vector>

#include "backends/vulkan/backend.h"
#include "compute/program.h"

namespace pinna::test {

inline std::unique_ptr<Device> open_vulkan(const DeviceOptions& options) {
  const Backend backend = vulkan::backend();
  return backend.open(backend.list_devices().front(), options);
}

template <class Value>
Tensor tensor_of(Device& device, const std::vector<Value>& values, int64_t rows) {
  Tensor tensor = device.tensor(std::is_integral_v<Value> ? DType::i32 : DType::f32, rows, std::ssize(values) / rows);
  device.upload(values.data(), tensor);
  return tensor;
}

inline std::vector<float> floats_of(Device& device, const Tensor& tensor) {
  std::vector<float> floats(tensor.rows * tensor.cols);
  device.download(tensor, floats.data());
  return floats;
}

inline void run_op(Device& device, const Op& op) {
  Program program(Precision::exact);
  program.add(op);
  ScratchArena arena;
  CompiledProgram compiled(device, program, arena, 1);
  compiled.run();
  device.wait();
}

inline void check_adds(Device& device) {
  const Tensor x = tensor_of<float>(device, {1, 2, 3, 4}, 1);
  run_op(device, Add{.x = x, .y = x, .out = x});
  CHECK(floats_of(device, x) == std::vector<float>{2, 4, 6, 8});
}

}  // namespace pinna::test
