// The capability to turn a voice into an embedding. Every embedding has the model's width, and a length of 1.
#pragma once

#include <span>
#include <vector>

#include "scheduling/device_queue.h"

namespace pinna {

using Embedding = std::vector<float>;

// The embedding of a short window of speech tells who speaks. Those of its parts come from the same pass of the
// network, by pooling over fewer frames. They are far noisier, but tell where in the window the speaker changes.
struct WindowEmbeddings {
  static constexpr int64_t part_frames = 24;
  static constexpr int64_t max_parts = 6;

  Embedding whole;
  std::vector<Embedding> parts;
  bool is_narrowband = false;  // The window has nothing above 4 kHz, as on a telephone line.
};

// The inputs are the model's features, as [frames, width]. Calls block, and fail as `cancelled` if the job is stopped.
class SpeakerEncoder {
 public:
  virtual ~SpeakerEncoder() = default;

  // The clip must have a frame, and be no longer than the model's window.
  virtual Embedding embed_clip(std::span<const float> clip, const JobContext& job_context) = 0;

  // Each window must be a whole number of parts long, from 1 to `max_parts`. A GPU is quickest with dozens at once.
  virtual std::vector<WindowEmbeddings> embed_windows(std::span<const std::vector<float>> windows,
                                                      const JobContext& job_context) = 0;
};

// Scales a vector to a length of 1. One of zeros stays as it is.
void normalise(std::span<float> values);

}  // namespace pinna
