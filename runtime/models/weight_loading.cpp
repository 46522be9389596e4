#include "models/weight_loading.h"

#include <thread>

namespace pinna {

Tensor tensor_of_floats(Device& device, std::span<const float> floats, int64_t rows) {
  Tensor tensor = device.tensor(DType::f32, rows, std::ssize(floats) / rows);
  device.upload(floats.data(), tensor);
  return tensor;
}

void load_in_parallel(DeviceQueue& queue, size_t count, const std::function<void(size_t index)>& load,
                      const std::function<void(float)>& report_progress) {
  constexpr unsigned max_readers = 8;
  std::atomic<size_t> next = 0;
  const auto read = [&](bool reports) {
    try {
      for (size_t index = next++; index < count; index = next++) {
        load(index);
        if (reports) report_progress(static_cast<float>(index) / static_cast<float>(count));
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<Task<void>> helpers;
  const unsigned readers = std::clamp(std::thread::hardware_concurrency(), 1U, max_readers);
  while (helpers.size() + 1 < readers) helpers.push_back(queue.helpers().async([&] { read(false); }));
  read(static_cast<bool>(report_progress));
  for (Task<void>& helper : helpers) helper.get();
}

}  // namespace pinna
