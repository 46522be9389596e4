// Scratch memory holds an op's temporary arrays, such as packed A. All plans of a device share the same memory.
#pragma once

#include <mutex>
#include <vector>

#include "backends/cpu/memory.h"

namespace pinna::cpu {

// A handle to an array of which each thread has its own copy. Its contents last for one tile.
template <class T>
struct ThreadArray {
  int64_t offset = 0;  // bytes
};

// A handle to an array that all threads share. Its contents last for one op.
template <class T>
struct SharedArray {
  int64_t offset = 0;  // bytes
};

// One thread's view of the scratch memory. Indexing it with a handle gives the array's address.
struct Scratch {
  std::byte* of_thread = nullptr;
  std::byte* shared = nullptr;

  template <class T>
  T* operator[](ThreadArray<T> array) const {
    return reinterpret_cast<T*>(of_thread + array.offset);
  }
  template <class T>
  T* operator[](SharedArray<T> array) const {
    return reinterpret_cast<T*>(shared + array.offset);
  }
};

// Owns a device's scratch memory, which only grows. Any thread may call either function at any time: growing publishes
// a new set of buffers, and a plan that is running keeps the old set alive until it ends.
class ScratchPool {
 public:
  struct Buffers {
    std::shared_ptr<Memory> shared;
    std::vector<std::shared_ptr<Memory>> of_threads;

    Scratch view(int thread) const { return {of_threads[thread]->data(), shared->data()}; }
  };

  explicit ScratchPool(int threads);

  // Makes all later results of current() at least this large. Fails as `out_of_memory`, and then changes nothing.
  void reserve(int64_t shared_bytes, int64_t thread_bytes);

  // This function allocates nothing.
  std::shared_ptr<const Buffers> current() const;

 private:
  std::mutex growth_mutex_;           // Serialises reserve(), so that a growth cannot overwrite a larger one.
  mutable std::mutex current_mutex_;  // Guards only the pointer, so that current() never waits for an allocation.
  std::shared_ptr<const Buffers> current_;
};

}  // namespace pinna::cpu
