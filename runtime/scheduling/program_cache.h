// Keeps a compiled program for each shape that a model has needed, such as each batch size.
#pragma once

#include <map>
#include <mutex>

#include "scheduling/device_queue.h"

namespace pinna {

// Any thread may use the cache. Compiling never holds the device, so other jobs keep running meanwhile.
template <class Key>
class ProgramCache {
 public:
  // The queue and the arena must outlive the cache. Caches that share an arena must not compile at the same time.
  ProgramCache(DeviceQueue& queue, ScratchArena& arena, Precision precision)
      : queue_(queue), arena_(arena), precision_(precision) {}

  // Returns null if the program has not been compiled yet. It never waits for a compile, so a job that holds the device
  // may call it.
  CompiledProgram* find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = programs_.find(key);
    return found != programs_.end() ? &found->second : nullptr;
  }

  // Returns the program, which the first call for a key records with `record(Program&)` and compiles. The caller must
  // not hold the device.
  template <class Record>
  CompiledProgram& get(const Key& key, const JobContext& job_context, Record record) {
    if (CompiledProgram* known = find(key)) return *known;
    const SlotPool::Lease compiling(compile_lock_, job_context.request());
    if (CompiledProgram* known = find(key)) return *known;
    Program program(precision_);
    record(program);
    CompiledProgram compiled = queue_.compile(program, arena_, job_context);
    const std::lock_guard lock(mutex_);
    return programs_.emplace(key, std::move(compiled)).first->second;
  }

 private:
  DeviceQueue& queue_;
  ScratchArena& arena_;
  const Precision precision_;
  SlotPool compile_lock_{1};  // Unlike a mutex, this can be waited for with a stop token and a priority.
  std::mutex mutex_;
  std::map<Key, CompiledProgram> programs_;
};

}  // namespace pinna
