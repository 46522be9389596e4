// Scores given texts against an utterance with a transducer's forward algorithm, which sums over all their alignments.
#pragma once

#include "decoding/transducer.h"

namespace pinna {

// A scorer has device memory of its own, and takes one caller at a time.
class TransducerScorer {
 public:
  // The queue and the weights must outlive the scorer.
  TransducerScorer(DeviceQueue& queue, const TransducerWeights& weights, int64_t max_frames);

  // Takes the utterance's part of the joint network's input, which is [frames, its width].
  void set_frames(std::vector<float> frames, const JobContext& job_context);

  // Returns the log-probability that the utterance is any one of the spellings. Each prefix of theirs takes a pass of
  // the joint network over all frames, so a prefix whose log-probability is below `hopeless` is given up.
  float score(std::vector<TokenIds> spellings, float hopeless, const JobContext& job_context);

 private:
  // The tokens so far, as the prediction network's state before the last of them, and that token.
  struct Prefix {
    size_t length = 0;
    std::vector<float> state;
    int32_t token = 0;
    // This is the probability of arriving at each frame by the last token. An extra entry stands for the end.
    std::vector<double> arrivals;
  };

  // What one pass says of a prefix.
  struct Step {
    std::vector<float> state;
    std::vector<float> logprobs;  // This is [frames, the ids that were asked for and then the durations].
  };

  void record(Program& program, int64_t rows) const;
  Step run(const Prefix& prefix, const TokenIds& ids, const JobContext& job_context);
  void spread(const Step& step, int64_t frame, int64_t column, double probability, std::vector<double>& to) const;
  double sum_over(std::span<const TokenIds> sorted, const Prefix& prefix, double hopeless,
                  const JobContext& job_context);

  DeviceQueue& queue_;
  const TransducerWeights& weights_;
  const Tensor frames_;
  const Tensor token_;  // This holds the token, and then a 1 that marks the row as active.
  const Tensor state_;
  const Tensor ids_;
  const Tensor logprobs_;
  int64_t frame_count_ = 0;
  ScratchArena arena_;
  ProgramCache<int64_t> programs_;
};

}  // namespace pinna
