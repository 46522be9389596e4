// The decoder's two KV caches, and the pools from which jobs lease their slots.
#pragma once

#include <algorithm>

#include "models/transcribe_options.h"
#include "models/whisper/weights.h"

namespace pinna::whisper {

// Returns how many self KV slots a model needs: enough for each window's default beams, and for one window's widest
// search beside a live stream's default.
constexpr int self_slots_for(int windows) {
  return windows > 1 ? std::max(windows * default_beams, max_beams + default_beams) : max_beams;
}

// The self-attention cache has a slot for each hypothesis. A step reads little of it, so 8 bits would gain nothing.
inline KvCacheShape self_cache_shape(const Dimensions& dimensions, Precision precision, int windows) {
  return {dimensions.decoder_layers, self_slots_for(windows), text_positions, dimensions.heads,
          std::min(precision, Precision::balanced)};
}

// The cross-attention cache has a slot for each window.
inline KvCacheShape cross_cache_shape(const Dimensions& dimensions, Precision precision, int windows) {
  return {dimensions.decoder_layers, windows, audio_positions, dimensions.heads, precision};
}

struct KvCaches {
  KvCaches(DeviceQueue& queue, const ModelWeights& weights, int windows, const JobContext& job_context)
      : self_slots(self_slots_for(windows)), cross_slots(windows) {
    const DeviceLock device_lock(queue, job_context);
    self = device_lock.device().allocate_cache(self_cache_shape(weights.dimensions, weights.precision, windows));
    cross = device_lock.device().allocate_cache(cross_cache_shape(weights.dimensions, weights.precision, windows));
  }

  // While a live stream is open, the requests of other jobs leave it the slots of one window.
  SlotPool::Request self_request(const JobContext& job_context, int count) const {
    return job_context.request(count, must_leave_room(job_context) ? default_beams : 0);
  }
  SlotPool::Request cross_request(const JobContext& job_context) const {
    return job_context.request(1, must_leave_room(job_context) ? 1 : 0);
  }
  bool must_leave_room(const JobContext& job_context) const { return live_streams > 0 && !job_context.live(); }

  std::shared_ptr<KvCache> self;
  std::shared_ptr<KvCache> cross;
  SlotPool self_slots;
  SlotPool cross_slots;
  std::atomic<int> live_streams = 0;
};

}  // namespace pinna::whisper
