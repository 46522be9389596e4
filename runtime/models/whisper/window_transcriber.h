// From an excerpt of up to 30 s to its segments, and to where the next excerpt starts.
#pragma once

#include "models/whisper/segments.h"
#include "models/whisper/transcription.h"
#include "models/whisper/window_decoder.h"

namespace pinna::whisper {

// What passes from one window to the next.
struct Cursor {
  int64_t seek = 0;
  std::optional<LanguageGuess> language;  // none until it is settled
  TokenIds history;
  int64_t last_word_end_ms = 0;
};

// Once it is set up, the chunks of a batch share one.
class WindowTranscriber {
 public:
  // All the arguments outlive it.
  WindowTranscriber(const ModelParts& model, const TranscribeOptions& options, const JobContext& job_context)
      : model_(model),
        options_(options),
        job_context_(job_context),
        decoder_(model.session, model.tokenizer, options, job_context) {}

  Cursor start() const { return {.language = decoder_.fixed_language(), .history = decoder_.initial_history()}; }

  // As the reference does. Otherwise each window is floored against its own maximum.
  void floor_against(float file_maximum) { file_maximum_ = file_maximum; }

  LanguageGuess detect_language(const Excerpt& excerpt) const { return decoder_.detect_language(*encode(excerpt)); }

  // Moves the cursor on. Without a `language`, it is detected here.
  std::vector<Segment> transcribe(Excerpt excerpt, std::optional<LanguageGuess> language, Cursor& cursor) const;

 private:
  // An excerpt as the model heard it.
  struct Hearing {
    std::shared_ptr<const Window> window;
    LanguageGuess language;
    Decoded decoded;
    std::optional<WindowText> text;  // none if it is not speech
  };

  std::shared_ptr<const Window> encode(const Excerpt& excerpt) const;
  Hearing hear(const Excerpt& excerpt, std::optional<LanguageGuess> language, const TokenIds& history) const;
  bool too_much_at_once(const Hearing& hearing) const;
  // Both decide which segments stand, what their times are, and where the next excerpt starts.
  void settle_as_reference(const Excerpt& excerpt, Hearing& hearing, Cursor& cursor) const;
  void settle(const Excerpt& excerpt, Hearing& hearing, Cursor& cursor) const;
  void add_words(const Excerpt& excerpt, Hearing& hearing, Cursor& cursor) const;
  void remember(const Hearing& hearing, TokenIds& history) const;

  const ModelParts& model_;
  const TranscribeOptions& options_;
  const JobContext& job_context_;
  const WindowDecoder decoder_;
  std::optional<float> file_maximum_;
};

}  // namespace pinna::whisper
