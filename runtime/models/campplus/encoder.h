// Runs CAM++ on batches of clips, with a program for each padded shape.
#pragma once

#include "models/campplus/network.h"
#include "models/speaker_encoder.h"
#include "scheduling/program_cache.h"

namespace pinna::campplus {

class Encoder final : public SpeakerEncoder {
 public:
  static constexpr int64_t max_clip_frames = 6000;

  // Returns how many windows a device takes at once.
  static int64_t batch_for(const DeviceCapabilities& device) {
    return device.asynchronous ? 16 * device.encoder_batch : 4;
  }

  Encoder(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue, const JobContext& job_context);

  Embedding embed_clip(std::span<const float> clip, const JobContext& job_context) override;
  std::vector<WindowEmbeddings> embed_windows(std::span<const std::vector<float>> windows,
                                              const JobContext& job_context) override;

 private:
  struct Shape {
    int64_t clips = 1;
    int64_t frames = 0;
    int64_t parts = 0;  // Each clip also gives this many embeddings of its parts.

    int64_t segments() const { return std::max<int64_t>(frames / (subsampling * segment_frames), 1); }
    auto operator<=>(const Shape&) const = default;
  };

  Shape shape_for(int64_t parts, int64_t windows) const;
  CompiledProgram& program(const Shape& shape, const JobContext& job_context);
  std::vector<WindowEmbeddings> run(std::span<const std::span<const float>> clips, const Shape& shape,
                                    const JobContext& job_context);

  DeviceQueue& queue_;
  const Precision precision_;
  // Where a program is slow to compile and padding is cheap, all windows are padded to one of two shapes.
  const bool few_shapes_;
  const int64_t max_batch_;
  const NetworkWeights weights_;
  const Tensor features_;
  const Tensor lengths_;     // This holds the three columns of Clips, one after another.
  const Tensor embeddings_;  // The clips' embeddings come first, and then those of their parts.
  SlotPool tensors_lock_{1};
  ScratchArena arena_;
  ProgramCache<Shape> programs_;
};

}  // namespace pinna::campplus
