// Turns one chunk into text that accounts for all its speech. Every range that the VAD calls speech ends up covered by
// words, or is decoded again by itself, without history or prompt. What still gives no text is returned as
// untranscribed.
#pragma once

#include "pipelines/language_tracker.h"

namespace pinna {

// One decoding of a chunk, with the encoder's output that it came from.
struct DecodedChunk {
  std::unique_ptr<EncodedChunk> encoded;
  DecodeRequest request;
  LanguageGuess language;
  ChunkResult result;  // This has no segments if the chunk was judged not to be speech.
};

struct ChunkText {
  std::vector<Segment> segments;          // These are in order, and do not overlap.
  std::vector<FrameRange> untranscribed;  // These are in order too.
  int64_t end = 0;                        // The text accounts for the audio up to this frame.
  LanguageGuess language;
  bool resets_history = false;
};

// Returns the tokens of the job's prompt, spelt as text that the audio follows.
TokenIds prompt_tokens(const ChunkRecogniser& recogniser, const TranscribeOptions& options);

// A transcriber is immutable, so the threads of a job can share one.
class ChunkTranscriber {
 public:
  // All the arguments must outlive the transcriber.
  ChunkTranscriber(const ChunkRecogniser& recogniser, const TranscribeOptions& options, const JobContext& job_context)
      : recogniser_(recogniser), options_(options), job_context_(job_context) {}

  // Transcribes the chunk, or a first part of it. This fills in the request's language. The segments have words if the
  // options ask for word times, and have the same text and times either way.
  ChunkText transcribe(AudioChunk chunk, const DecodeRequest& request, const LanguageTracker& languages) const;

  // Encodes the chunk, chooses its language, decodes it once, and judges whether it is speech.
  DecodedChunk decode(const AudioChunk& chunk, DecodeRequest request, WindowSize size,
                      const LanguageTracker& languages) const;

  // Aligns the words of a decoded chunk, frees the encoder's output, and returns the text with its gaps as
  // `untranscribed`.
  static ChunkText align(const AudioChunk& chunk, DecodedChunk& decoded);

  // Decodes the gaps of the text that `request` gave, and merges the results in. Afterwards `untranscribed` has the
  // utterances that still gave no text.
  void recover(const AudioChunk& chunk, ChunkText& text, const DecodeRequest& request,
               const LanguageTracker& languages) const;

 private:
  void decode_gaps(const AudioChunk& chunk, ChunkText& text, const TokenIds& prompt, LanguageTracker languages,
                   int depth) const;
  bool is_speech(const AudioChunk& chunk, const DecodedChunk& decoded) const;
  ChunkText first_pass(AudioChunk& chunk, const DecodeRequest& request, const LanguageTracker& languages) const;
  ChunkText place_timed_text(const AudioChunk& chunk, DecodedChunk& decoded) const;

  const ChunkRecogniser& recogniser_;
  const TranscribeOptions& options_;
  const JobContext& job_context_;
};

}  // namespace pinna
