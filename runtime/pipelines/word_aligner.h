// Times a transcript's words with a second model, which has a CTC head. The job reads its audio once, with the features
// of both models side by side in each frame.
#pragma once

#include "models/speech_model.h"
#include "pipelines/chunk_transcriber.h"

namespace pinna {

// An aligner is immutable, so the threads of a job can share one.
class WordAligner final : public FeatureExtractor {
 public:
  // Fails as `unavailable` unless the model has a CTC head. Both arguments must outlive the aligner.
  WordAligner(const FeatureExtractor& recogniser_features, SpeechModel& model);

  int64_t width() const override { return recogniser_features_.width() + model_.features().width(); }
  int64_t reach() const override { return std::max(recogniser_features_.reach(), model_.features().reach()); }
  void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
               std::span<float> frames) const override;

  // These return the recogniser's share of frames that have the features of both models.
  std::vector<float> recogniser_part(std::span<const float> frames) const;
  AudioChunk recogniser_part(const AudioChunk& chunk) const;

  // Gives new times to the words, tokens and segments that were decoded from a chunk, and letters to the words. Returns
  // false, and changes nothing, if the model does not hear that text.
  bool align(const AudioChunk& chunk, ChunkText& text, const JobContext& job_context) const;

 private:
  const FeatureExtractor& recogniser_features_;
  SpeechModel& model_;
};

}  // namespace pinna
