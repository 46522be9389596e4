// Runs the network on one chunk at a time, for all the jobs of a loaded model. A chunk's length is rounded up to one of
// a few buckets, each of which has a compiled program. Its calls block, and fail as `cancelled` if their job is
// stopped.
#pragma once

#include "models/wav2vec2/weights.h"

namespace pinna::wav2vec2 {

class Session final : public FrameEncoder, public FrameClassifier {
 public:
  // The queue, the config and the weights must outlive the session.
  Session(DeviceQueue& queue, const Config& config, const ModelWeights& weights, const JobContext& job_context);
  ~Session() override;

  // A job calls this before it calls with live priority. Live work has tensors of its own, so that it never waits for
  // a file's chunk.
  void prepare_for_live_work(const JobContext& job_context);

  void encode_frames(const AudioChunk& chunk, const EncodeOptions& options, const FrameConsumer& consume,
                     const JobContext& job_context) override;

  const LabelVocabulary& vocabulary() const override { return vocabulary_; }
  CtcLogprobs logprobs(const AudioChunk& chunk, const JobContext& job_context) override;
  // Returns [frames, labels] before the log-softmax, for comparisons with other implementations.
  std::vector<float> logits(const AudioChunk& chunk, const JobContext& job_context);

 private:
  class Pass;
  struct Output;

  void run(const AudioChunk& chunk, int64_t frames, Output output, const FrameConsumer& consume,
           const JobContext& job_context);
  std::vector<float> download(const AudioChunk& chunk, Output output, const JobContext& job_context);

  DeviceQueue& queue_;
  const Config& config_;
  const ModelWeights& weights_;
  const LabelVocabulary vocabulary_;
  std::unique_ptr<Pass> file_pass_;
  SlotPool live_pass_lock_{1};
  std::unique_ptr<Pass> live_pass_;
};

}  // namespace pinna::wav2vec2
