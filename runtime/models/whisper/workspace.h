// What the passes of a Session share: the model, its caches, and who holds which of their slots.
#pragma once

#include <algorithm>
#include <map>

#include "core/error.h"
#include "models/speech_model.h"
#include "models/whisper/network.h"

namespace pinna::whisper {

// Enough for each window's usual beams, and for one window's most beside a live stream's usual.
constexpr int text_slots_for(int windows) {
  return windows > 1 ? std::max(windows * default_beams, max_beams + default_beams) : max_beams;
}

// One window keeps a CPU busy, but leaves much of a large GPU idle.
constexpr int max_encoder_batch(DeviceKind kind, int windows) {
  return kind == DeviceKind::discrete_gpu ? std::min(windows, 4) : 1;
}

[[noreturn]] inline void fail_on_nonsense() {
  fail(ErrorCode::model_format, "the model's output is not a number: its weights are damaged, or overflow");
}

struct Workspace {
  Workspace(DeviceLock& device_lock, DeviceQueue& its_queue, const ModelWeights& its_weights, int its_windows);

  // While a live stream is open, other jobs leave it a window's worth of slots.
  SlotPool::Request slot_request(const JobContext& job_context, int count, int reserve) const {
    return job_context.request(count, live_streams > 0 && !job_context.live() ? reserve : 0);
  }

  DeviceQueue& queue;
  const ModelWeights& weights;
  const int windows;
  const Caches caches;
  SlotPool audio_slots;
  SlotPool text_slots;
  std::atomic<int> live_streams = 0;
};

// A stretch of audio that holds a slot of the cross-attention cache.
class Window {
 public:
  Window(Workspace& workspace, int positions, const JobContext& job_context)
      : lease_(workspace.audio_slots, workspace.slot_request(job_context, 1, 1)), positions_(positions) {}

  int slot() const { return lease_.slots().front(); }
  int positions() const { return positions_; }
  KvSlot last_place() const { return {slot(), positions_ - 1}; }

 private:
  SlotPool::Lease lease_;
  int positions_;
};

// Scratch for passes that yield midway, and so hold it for their whole length.
struct Lane {
  SlotPool lock{1};
  ScratchArena arena;
};

// A program for each size that has been needed.
template <class Key>
class ProgramCache {
 public:
  // `record(Program&, Network&)` is called the first time only.
  template <class Record>
  CompiledProgram& get(const Key& key, DeviceLock& device_lock, const Workspace& workspace, ScratchArena& arena,
                       Record record) {
    if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
    Program program(workspace.weights.precision);
    Network network(program, workspace.weights, device_lock.device());
    record(program, network);
    return programs_.emplace(key, workspace.queue.compile(program, arena, {})).first->second;
  }

 private:
  std::map<Key, CompiledProgram> programs_;
};

// The columns of `table`, whose rows are records, that hold a field at this offset.
template <class Field>
Tensor field_columns(const Tensor& table, size_t byte_offset) {
  return table.column_range(static_cast<int64_t>(byte_offset / sizeof(int32_t)), words_of<Field>);
}

}  // namespace pinna::whisper
