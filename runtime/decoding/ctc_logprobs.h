// The output of a CTC head for one chunk of audio.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pinna {

struct CtcLogprobs {
  int64_t frames() const { return labels > 0 ? std::ssize(values) / labels : 0; }
  std::span<const float> frame(int64_t index) const { return std::span(values).subspan(index * labels, labels); }
  // Returns when a frame starts. It lasts until the next one does.
  int64_t ms_at(int64_t index) const { return from_ms + index * step_ms; }

  int64_t labels = 0;
  int64_t from_ms = 0;  // This is on the chunk's timeline.
  int64_t step_ms = 0;
  std::vector<float> values;  // This is [frames, labels], after a log-softmax.
};

}  // namespace pinna
