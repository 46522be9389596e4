#include "timing.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "core/half.h"

namespace pinna::bench {

double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_seconds(double budget_seconds, const std::function<double()>& sample) {
  constexpr size_t least_samples = 3;
  constexpr size_t most_samples = 31;
  std::vector<double> samples;
  double spent = 0;
  do {
    spent += seconds_of([&] { samples.push_back(sample()); });
  } while (samples.size() < most_samples &&
           (spent < budget_seconds || (samples.size() < least_samples && samples.front() < budget_seconds)));
  std::ranges::sort(samples);
  return samples[(samples.size() - 1) / 2];
}

void raise_clocks(Device& device, const Work& work) {
  constexpr double busy_seconds = 0.25;
  if (device.info().backend != BackendId::vulkan) return;
  for (double spent = 0; spent < busy_seconds;) {
    spent += seconds_of([&] {
      work();
      device.wait();
    });
  }
}

void fill_with_noise(Device& device, const Tensor& tensor) {
  constexpr int64_t most_drawn = 1 << 18;
  const int64_t size = size_of(tensor.type);
  const int64_t count = tensor.bytes() / size;
  const int64_t drawn = std::min(count, most_drawn);
  std::vector<std::byte> bytes(drawn * size);
  for (int64_t index = 0; index < drawn; ++index) {
    const float value = 4 * uniform_draw(0, 0, static_cast<int32_t>(index)) - 2;
    const uint16_t half = tensor.type == DType::f16 ? float_to_f16(value) : float_to_bf16(value);
    std::memcpy(&bytes[index * size], size == sizeof half ? static_cast<const void*>(&half) : &value, size);
  }
  Tensor flat = tensor;
  flat.rows = 1;
  flat.cols = flat.stride = count;
  device.upload(bytes.data(), flat.column_range(0, drawn));
  for (int64_t filled = drawn; filled < count; filled *= 2) {
    const int64_t more = std::min(filled, count - filled);
    device.copy(flat.column_range(0, more), flat.column_range(filled, more));
  }
}

int64_t bytes_beyond_caches(const Device& device) {
  constexpr int64_t mebibyte = 1 << 20;
  return (device.info().kind == DeviceKind::software_gpu ? 32 : 384) * mebibyte;
}

}  // namespace pinna::bench
