// Runs the model on whole clips. On a device that one clip does not fill, it batches the clips of several callers.
#pragma once

#include "models/capabilities.h"
#include "models/parakeet/network.h"
#include "scheduling/batcher.h"

namespace pinna::parakeet {

// A clip, what is wanted of it, and then the results.
struct Clip {
  std::vector<float> features;  // These are [any, mels], as the encoder takes them. There is at least one frame.
  int64_t prompt = 0;

  bool decodes = false;                             // The transducer is to give `emissions`.
  std::shared_ptr<const TokenAutomaton> automaton;  // This is optional, and biases them.
  bool keeps_head_output = false;
  // If this is set, it gets the frames after `layers` layers, and the head does not run. The clip is then not batched.
  FrameConsumer consume;
  int64_t layers = 0;

  std::vector<Emission> emissions;
  std::vector<float> head_output;  // This is [frames, Config::head_width].
  bool met_nan = false;
  bool done = false;

  bool batches_with(const Clip& other) const;
  bool finished() const { return done; }
};

class ClipPass {
 public:
  using Batch = Batcher<Clip>::Batch;

  // The queue and the weights must outlive the pass. No clip may have more than `max_frames` encoder frames.
  ClipPass(DeviceQueue& queue, const ModelWeights& weights, int64_t max_clips, int64_t max_frames,
           const JobContext& job_context);

  // Waits until the clip has been run. Any number of threads may call this at once.
  void run(const std::shared_ptr<Clip>& clip, const JobContext& job_context);

  // Runs exactly these clips in one pass. The caller must have the ClipPass to itself.
  void run_batch(const Batch& batch, const JobContext& job_context);

 private:
  struct Shape {
    int64_t clips = 0;
    int64_t frames = 0;
    std::optional<int64_t> layers;  // If this is set, the program stops after so many.

    auto operator<=>(const Shape&) const = default;
  };

  int64_t frames_of(const Clip& clip) const;
  Shape shape_of(const Batch& batch) const;
  CompiledProgram& compile(const Shape& shape, const JobContext& job_context);
  void upload(const Batch& batch, const Shape& shape, Device& device) const;
  void decode(const Batch& batch, const Shape& shape, DeviceLock& device_lock);

  DeviceQueue& queue_;
  const ModelWeights& weights_;
  const Config& config_;
  const int64_t max_clips_;
  const int64_t max_frames_;
  const Tensor features_;
  const SequenceTable table_;
  const Tensor sinusoids_;  // Only a pass for clips that are longer than the window has these.
  const Tensor head_output_;
  const Tensor frames_;
  std::optional<TransducerDecoder> decoder_;
  ScratchArena arena_;
  ProgramCache<Shape> programs_;
  Batcher<Clip> batcher_;
};

}  // namespace pinna::parakeet
