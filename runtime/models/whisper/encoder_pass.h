// Runs the encoder, for several jobs' windows at once where that gains.
#pragma once

#include "models/speech_model.h"
#include "models/whisper/workspace.h"
#include "scheduling/batcher.h"

namespace pinna::whisper {

class EncoderPass {
 public:
  // Compiles the program for one full window, which makes the lane's scratch large enough for most others.
  EncoderPass(Workspace& workspace, Lane& lane, DeviceLock& device_lock);

  // Fills the window's cache slot. `mel` is [2 * window's positions, mels].
  void encode(const std::shared_ptr<const Window>& window, std::vector<float> mel, const JobContext& job_context);

  void encode_frames(std::span<const float> mel, const FrameConsumer& consume, const JobContext& job_context);

 private:
  struct Request {
    std::shared_ptr<const Window> window;
    std::vector<float> mel;
    bool encoded = false;

    bool goes_with(const Request& other) const { return window->positions() == other.window->positions(); }
    bool finished() const { return encoded; }
  };

  CompiledProgram& cache_program(int windows, int positions, DeviceLock& device_lock);
  void run(const Batcher<Request>::Batch& batch, DeviceLock& device_lock);

  Workspace& workspace_;
  Lane& lane_;
  const int max_batch_;
  Tensor mel_;
  Tensor places_;
  Tensor frames_;  // allocated when first asked for
  ProgramCache<std::pair<int, int>> cache_programs_;
  ProgramCache<int> frame_programs_;
  Batcher<Request> batcher_;
};

}  // namespace pinna::whisper
