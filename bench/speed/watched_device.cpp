#include "watched_device.h"

#include <algorithm>
#include <utility>

#include "compute/cost.h"

namespace pinna::bench {

std::vector<Trace> WatchedDevice::trace(const std::function<void()>& work) {
  traces_.emplace_back();
  traced_.clear();
  work();
  return std::exchange(traces_, {});
}

double WatchedDevice::bytes_held() const {
  const std::lock_guard lock(mutex_);
  double total = 0;
  for (const auto& [held, bytes] : allocations_) total += held.expired() ? 0 : bytes;
  return total;
}

std::shared_ptr<Buffer> WatchedDevice::allocate(int64_t bytes) {
  return count(device_.allocate(bytes), static_cast<double>(bytes));
}

std::shared_ptr<KvCache> WatchedDevice::allocate_cache(const KvCacheShape& shape) {
  return count(device_.allocate_cache(shape), bytes_of(shape));
}

std::shared_ptr<Weights> WatchedDevice::pack(const HostMatrix& matrix, Precision precision, WeightUse use) {
  return count(device_.pack(matrix, precision, use), bytes_of(WeightsShape{matrix.rows, matrix.cols, precision, use}));
}

void WatchedDevice::upload(const void* from, const Tensor& tensor) {
  const auto* bytes = static_cast<const std::byte*>(from);
  if (!traces_.empty()) traces_.back().uploads.emplace_back(std::vector(bytes, bytes + tensor.bytes()), tensor);
  if (!skips_uploads) device_.upload(from, tensor);
}

void WatchedDevice::download(const Tensor& tensor, void* to) {
  if (!traces_.empty()) traces_.emplace_back();
  traced_.clear();
  device_.download(tensor, to);
}

std::unique_ptr<Executable> WatchedDevice::compile(std::span<const Op> ops, Precision precision,
                                                   const std::stop_token& stop) {
  std::unique_ptr<Executable> executable = device_.compile(ops, precision, stop);
  const std::lock_guard lock(mutex_);
  ops_[executable.get()] = ops;
  return executable;
}

void WatchedDevice::run(Executable& executable, const std::atomic<bool>& stop) {
  if (!first_run) first_run = std::chrono::steady_clock::now();
  if (!traces_.empty() && std::ranges::find(traced_, &executable) == traced_.end()) {
    traced_.push_back(&executable);
    const std::lock_guard lock(mutex_);
    const std::span<const Op> ops = ops_.at(&executable);
    // GpuPacer's probe is a lone Add, an op that none of the model's passes uses.
    if (!std::holds_alternative<Add>(ops.front())) std::ranges::copy(ops, std::back_inserter(traces_.back().ops));
  }
  device_.run(executable, stop);
}

}  // namespace pinna::bench
