// What the encoder and prompt passes of a Session work with.
#pragma once

#include "core/error.h"
#include "models/weight_loading.h"
#include "models/whisper/network.h"

namespace pinna::whisper {

struct PassResources {
  DeviceQueue& queue;
  const ModelWeights& weights;
  KvCaches& caches;
  // These passes yield the device between slices, so each holds `scratch_lock` for its whole length to keep the scratch
  // arena to itself.
  SlotPool scratch_lock{1};
  ScratchArena arena;

  Network network(Program& program) const { return {program, weights, queue.device()}; }
};

}  // namespace pinna::whisper
