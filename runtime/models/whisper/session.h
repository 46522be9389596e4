// Everything that running a model needs besides its weights. One Session serves all the jobs of a loaded model, from
// their own threads; its calls block, and fail as `cancelled` when their caller is stopped.
#pragma once

#include "models/whisper/encoder_pass.h"
#include "models/whisper/prompt_pass.h"
#include "models/whisper/step_pass.h"

namespace pinna::whisper {

struct SearchResult {
  std::vector<Hypothesis> hypotheses;  // best first, and never empty
  float no_speech_probability = 0;
};

class Session {
 public:
  // Keeps slots free for live work while it exists.
  class LiveReservation {
   public:
    LiveReservation(Session& session, const JobContext& job_context);
    LiveReservation(const LiveReservation&) = delete;
    LiveReservation& operator=(const LiveReservation&) = delete;
    ~LiveReservation() { --workspace_.live_streams; }

   private:
    Workspace& workspace_;
  };

  // The queue and the weights outlive it. Up to `windows` can be worked on at once.
  Session(DeviceQueue& queue, const ModelWeights& weights, const Checkpoint& checkpoint, const Tokenizer& tokenizer,
          int windows, const JobContext& job_context);

  ThreadPool& helpers() { return workspace_.queue.helpers(); }

  // Waits for a slot, and fills it from `mel`, which is [2 * positions, mels].
  std::shared_ptr<const Window> encode(std::vector<float> mel, const JobContext& job_context);
  void encode_frames(std::span<const float> mel, const FrameConsumer& consume, const JobContext& job_context);

  // What the model expects after the start_of_transcript in `prompt`, or with no prompt at all.
  Opening probe(const Window& window, const JobContext& job_context, std::span<const int32_t> prompt = {});
  SearchResult search(const std::shared_ptr<const Window>& window, const SearchOptions& options,
                      const JobContext& job_context);
  Alignment align(const Window& window, std::span<const int32_t> tokens, const JobContext& job_context);

 private:
  // Live work has passes of its own, so that it never waits for a file's encoder to give up the scratch.
  struct Passes {
    Passes(Session& session, DeviceLock& device_lock);

    Lane lane;
    EncoderPass encoder;
    PromptPass prompt;
  };

  Session(DeviceLock&& device_lock, DeviceQueue& queue, const ModelWeights& weights, const Checkpoint& checkpoint,
          const Tokenizer& tokenizer, int windows);

  Passes& passes_for(const JobContext& job_context) { return job_context.live() ? *live_passes_ : file_passes_; }

  const SpecialTokens special_;
  const std::vector<AlignmentHead> alignment_heads_;
  Workspace workspace_;
  StepPass steps_;
  Passes file_passes_;
  std::unique_ptr<Passes> live_passes_;  // made by the first LiveReservation, in a turn
};

}  // namespace pinna::whisper
