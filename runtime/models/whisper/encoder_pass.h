// Runs the encoder. On a device that one window does not fill, it batches the windows of several jobs.
#pragma once

#include "models/capabilities.h"
#include "models/whisper/pass_resources.h"

namespace pinna::whisper {

class EncoderPass {
 public:
  // Compiles the program for one full window, which makes the scratch arena large enough for most other programs.
  EncoderPass(PassResources& resources, const JobContext& job_context);

  // Fills the lease's slot of the cross KV cache. `mel` is [2 * the lease's positions, mels].
  void encode(const std::shared_ptr<const CrossKvLease>& lease, std::vector<float> mel, const JobContext& job_context);

  // Encodes one window, and gives `consume` its frames after so many layers.
  void encode_frames(std::span<const float> mel, int layers, const FrameConsumer& consume,
                     const JobContext& job_context);

 private:
  struct Request {
    std::shared_ptr<const CrossKvLease> lease;
    std::vector<float> mel;
    bool encoded = false;

    bool batches_with(const Request& other) const { return lease->positions() == other.lease->positions(); }
    bool finished() const { return encoded; }
  };
  using Batch = Batcher<Request>::Batch;

  void compile_cache_program(int windows, int positions, const JobContext& job_context);
  void run(const Batch& batch, CompiledProgram& program, DeviceLock& device_lock);

  PassResources& resources_;
  const int max_batch_;
  Tensor mel_;
  Tensor slot_mapping_;
  Tensor frames_;                                     // This is allocated when it is first needed.
  ProgramCache<std::pair<int, int>> cache_programs_;  // The key is the number of windows, and their positions.
  ProgramCache<std::pair<int, int>> frame_programs_;  // The key is the number of layers, and the positions.
  Batcher<Request> batcher_;
};

}  // namespace pinna::whisper
