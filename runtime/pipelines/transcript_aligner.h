// Aligns a script with a model that has no CTC head, in two passes over each chunk. The first transcribes it, and the
// script is aligned with the transcript's letters, which tells which words the chunk holds. In the second, the model
// aligns those words itself, if it can.
#pragma once

#include <deque>

#include "decoding/long_alignment.h"
#include "pipelines/chunk_transcriber.h"

namespace pinna {

class TranscriptAligner {
 public:
  // The aligner's script is spelt in `alphabet`, which comes from `alphabet_of`. The options must ask for word times.
  // All the arguments must outlive this object.
  TranscriptAligner(const ChunkRecogniser& recogniser, const TranscribeOptions& options,
                    const LabelVocabulary& alphabet, LongAligner& aligner, const JobContext& job_context);

  // Takes the next chunk, or a first part of it, and returns the frame from which the audio is to go on.
  int64_t push(const AudioChunk& chunk);
  void finish();

  // Returns the results that have become final since the last call, in order.
  std::vector<AlignedWord> take() { return std::exchange(results_, {}); }

  const std::optional<LanguageGuess>& language() const { return languages_.current(); }

 private:
  struct HeardChunk {
    AudioChunk audio;
    std::string language;
  };

  void push_word(const Word& word);
  void push_unknown_speech(int64_t from_ms, int64_t to_ms, int64_t frames);
  void push_frame(std::span<const float> logprobs, int64_t to_ms);
  void collect();
  void end_chunk();
  void align_run(const HeardChunk& chunk, FrameRange range, std::span<Word* const> words) const;

  const ChunkRecogniser& recogniser_;
  const LabelVocabulary& alphabet_;
  LongAligner& aligner_;
  const JobContext& job_context_;
  const ChunkTranscriber transcriber_;
  LanguageTracker languages_;
  int64_t pushed_ms_ = 0;
  std::deque<HeardChunk> chunks_;   // These wait for their words.
  std::vector<AlignedWord> words_;  // These belong to the first of the chunks.
  std::vector<AlignedWord> results_;
};

}  // namespace pinna
