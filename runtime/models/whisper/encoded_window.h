// One window after Whisper's encoder: its language, its tokens after fallback, and its word times.
#pragma once

#include "models/whisper/segments.h"
#include "models/whisper/task.h"

namespace pinna::whisper {

// What all the windows of a job share.
struct JobSetup {
  const ModelParts& model;
  const TranscribeOptions& options;
  DecodingTask task;
  // These are null if the job boosts no phrases.
  std::shared_ptr<const TokenAutomaton> bias_for_beams;
  std::shared_ptr<const TokenAutomaton> bias_for_samples;
};

class EncodedWindow final : public EncodedChunk {
 public:
  // Runs the encoder on `mel`, which is the chunk's encoder input. The setup must outlive the window.
  EncodedWindow(const JobSetup& setup, const AudioChunk& chunk, std::vector<float> mel, JobContext job_context);

  std::vector<LanguageGuess> detect_language() override;
  ChunkResult decode(const DecodeRequest& request) override;
  void align_words(const DecodeRequest& request, std::span<Segment> segments) override;
  void estimate_words(const DecodeRequest& request, std::span<Segment> segments) override;
  // Does as `align_words` for text that the model did not write, and also gives each token its probability.
  void align_given_text(const DecodeRequest& request, Segment& segment);

 private:
  // Returns the probability of each text token.
  std::vector<float> align(const DecodeRequest& request, std::span<Segment> segments);
  SearchResult search(const DecodeRequest& request, const Attempt& attempt) const;
  FallbackResult decode_tokens(const DecodeRequest& request) const;
  void finish_as_reference(const DecodeRequest& request, Ending ending, ChunkResult& result);
  TokenIds text_tokens_of(std::span<const Segment> segments) const;
  void add_words(const DecodeRequest& request, std::span<const int64_t> token_starts_ms,
                 std::span<const float> probabilities, std::span<Segment> segments) const;

  const JobSetup& setup_;
  const JobContext job_context_;
  const FrameRange frames_;
  const int64_t speech_ms_;
  const std::shared_ptr<const CrossKvLease> encoded_;
};

}  // namespace pinna::whisper
