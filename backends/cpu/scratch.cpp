#include "backends/cpu/scratch.h"

namespace pinna::cpu {

ScratchPool::ScratchPool(int threads) {
  const auto empty = std::make_shared<Memory>(0);
  current_ = std::make_shared<Buffers>(Buffers{empty, std::vector(threads, empty)});
}

void ScratchPool::reserve(int64_t shared_bytes, int64_t thread_bytes) {
  const std::lock_guard growth_lock(growth_mutex_);
  const std::shared_ptr<const Buffers> old = current();
  const bool shared_fits = old->shared->bytes >= shared_bytes;
  const bool threads_fit = old->of_threads.front()->bytes >= thread_bytes;
  if (shared_fits && threads_fit) return;

  auto grown = std::make_shared<Buffers>(*old);
  if (!shared_fits) grown->shared = std::make_shared<Memory>(shared_bytes);
  if (!threads_fit) {
    for (std::shared_ptr<Memory>& memory : grown->of_threads) memory = std::make_shared<Memory>(thread_bytes);
  }
  const std::lock_guard lock(current_mutex_);
  current_ = std::move(grown);
}

std::shared_ptr<const ScratchPool::Buffers> ScratchPool::current() const {
  const std::lock_guard lock(current_mutex_);
  return current_;
}

}  // namespace pinna::cpu
