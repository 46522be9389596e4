// A Session is everything that running a model needs besides its weights: KV caches, scratch memory and compiled
// programs. One serves all the jobs of a loaded model, from their own threads. Its calls block, and fail as `cancelled`
// if their job is stopped.
#pragma once

#include "models/whisper/encoder_pass.h"
#include "models/whisper/prompt_pass.h"
#include "models/whisper/rules.h"

namespace pinna::whisper {

class Session {
 public:
  // Keeps KV cache slots free for live work while it exists. A job needs one before it calls with live priority.
  class LiveReservation {
   public:
    LiveReservation(Session& session, const JobContext& job_context);
    LiveReservation(const LiveReservation&) = delete;
    LiveReservation& operator=(const LiveReservation&) = delete;
    ~LiveReservation() { --caches_.live_streams; }

   private:
    KvCaches& caches_;
  };

  // The queue and the weights must outlive the session. It can work on up to `windows` windows at once.
  Session(DeviceQueue& queue, const ModelWeights& weights, const Checkpoint& checkpoint, const Tokenizer& tokenizer,
          int windows, const JobContext& job_context);

  DeviceQueue& queue() const { return queue_; }

  // Waits for a slot of the cross KV cache, and fills it by encoding `mel`, which is [2 * positions, mels].
  std::shared_ptr<const CrossKvLease> encode(std::vector<float> mel, const JobContext& job_context);
  void encode_frames(std::span<const float> mel, int layers, const FrameConsumer& consume,
                     const JobContext& job_context);

  // Returns what the model expects after the start-of-transcript token in `prompt`, or after that token alone.
  StartProbabilities probe(const CrossKvLease& encoded, const JobContext& job_context,
                           std::span<const int32_t> prompt = {});
  SearchResult search(const std::shared_ptr<const CrossKvLease>& encoded, const SearchOptions& options,
                      const JobContext& job_context);
  AlignmentOutput align(const CrossKvLease& encoded, std::span<const int32_t> tokens, const JobContext& job_context);

 private:
  // Live work has passes of its own, so that it never waits for a file's encoder to give up the scratch arena.
  struct Passes {
    Passes(Session& session, const JobContext& job_context);

    PassResources resources;
    EncoderPass encoder;
    PromptPass prompt;
  };

  Passes& passes_for(const JobContext& job_context) { return job_context.live() ? *live_passes_ : file_passes_; }

  DeviceQueue& queue_;
  const ModelWeights& weights_;
  const SpecialTokens special_;
  const std::vector<AlignmentHead> alignment_heads_;
  KvCaches caches_;
  StepRunner steps_;
  Passes file_passes_;
  SlotPool live_passes_lock_{1};
  std::unique_ptr<Passes> live_passes_;  // The first LiveReservation makes these.
};

}  // namespace pinna::whisper
